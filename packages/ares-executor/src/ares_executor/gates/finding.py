"""Finding a study's gates through the catalog."""

from collections.abc import Callable

from ares_core.gates.decisions import Gate
from ares_core.gates.state import GateState
from ares_core.inputs.fields import Invalid
from ares_core.refusal import listing
from ares_core.study.declared import Declared
from ares_core.study.state import study_info
from ares_executor import catalog
from ares_executor.catalog.declarations import GateFamily, load
from ares_executor.session import Session


def gate_states(session: Session) -> list[GateState]:
    kinds = catalog.gate_kinds(study_info(session.state).mode)
    declared = _declared_gates(
        session, lambda family: family.event in session.state[Declared].kinds
    )
    gates = [*(gate_named(session, kind.name) for kind in kinds), *declared.values()]
    return [gate.view(session.state) for gate in gates]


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
