from pathlib import Path

from msgspec.structs import replace

from ares_core.gates import authorization
from ares_core.gates.commands import ApproveGate, CheckGate, ListGates, RejectGate, SetPolicy
from ares_core.gates.decisions import decide_approve, decide_reject
from ares_core.gates.state import GateState
from ares_core.gates.views import Authorization, GatePolicy
from ares_core.inputs.documents import MAX_DOCUMENT_BYTES
from ares_executor.gates.finding import gate_named, gate_states
from ares_executor.inputs import read_up_to
from ares_executor.session import Session


def list_gates(session: Session, command: ListGates) -> list[GateState]:
    return gate_states(session)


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
