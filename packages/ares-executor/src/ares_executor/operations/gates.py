from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from ares_core.gates import authorization
from ares_core.gates.commands import ApproveGate, CheckGate, ListGates, RejectGate, SetPolicy
from ares_core.gates.decisions import Gate, decide_approve, decide_reject
from ares_core.gates.state import GateState
from ares_core.gates.views import Authorization, GatePolicy
from ares_core.inputs.documents import MAX_DOCUMENT_BYTES
from ares_core.inputs.fields import Invalid
from ares_core.refusal import listing
from ares_core.study.state import study_info
from ares_executor import catalog
from ares_executor.catalog.declarations import GateFamily, load
from ares_executor.inputs import read_up_to
from ares_executor.session import Session


def list_gates(session: Session, command: ListGates) -> list[GateState]:
    declared = _declared_gates(session, lambda family: (session.root / family.file).exists())
    return [*built_in_gates(session), *(gate.view(session.state) for gate in declared.values())]


def built_in_gates(session: Session) -> list[GateState]:
    kinds = catalog.gate_kinds(study_info(session.state).mode)
    return [gate_named(session, kind.name).view(session.state) for kind in kinds]


def approve(session: Session, command: ApproveGate) -> GateState:
    gate = gate_named(session, command.gate, approving=True)
    changes = tuple(gate.changes(session.state))
    session.commit(lambda state: decide_approve(state, command, gate, session.actor))
    return replace(gate.view(session.state), changes=changes)


def reject(session: Session, command: RejectGate) -> GateState:
    gate = gate_named(session, command.gate)
    session.commit(lambda state: decide_reject(state, command, gate))
    return gate.view(session.state)


def set_policy(session: Session, command: SetPolicy) -> GatePolicy:
    if command.gate:
        gate_named(session, command.gate)
    fingerprint = _fingerprint(command.fingerprint)
    events = session.commit(
        lambda state: authorization.decide_policy(state, command, fingerprint, session.actor)
    )
    return authorization.policy_view(session.state, command.gate, changed=bool(events))


def check(session: Session, command: CheckGate) -> Authorization:
    gate, observed = gate_named(session, command.gate), _fingerprint(command.fingerprint)
    if observed is not None:
        session.commit(lambda state: authorization.decide_observation(state, gate, observed))
    return authorization.authorize(session.state, gate, observed)


def _fingerprint(path: Path | None) -> dict[str, str] | None:
    if path is None:
        return None
    return authorization.read_fingerprint(read_up_to(path, MAX_DOCUMENT_BYTES), str(path))


def gate_named(session: Session, name: str, *, approving: bool = False) -> Gate:
    mode = study_info(session.state).mode
    kinds = {kind.name: kind for kind in catalog.gate_kinds(mode)}
    declared = _declared_gates(session, lambda family: name.startswith(family.prefix))
    if name in declared:
        return declared[name]
    if name not in kinds:
        fault = f"must be a gate of this {mode}, not {name!r}"
        raise Invalid("gate", fault, f"Use one of: {listing([*declared, *kinds])}.")
    gate: Gate = load(kinds[name].gather)(session, approving=approving)
    return gate


def _declared_gates(session: Session, wanted: Callable[[GateFamily], bool]) -> dict[str, Gate]:
    families = (each for section in catalog.sections() for each in section.gate_families)
    return {
        gate.name: gate for each in filter(wanted, families) for gate in load(each.gather)(session)
    }
