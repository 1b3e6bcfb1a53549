"""Setting a plan. A hand edit of plan.json is never run, overwritten or ignored."""

from ares_core.canonical import digest
from ares_core.inputs.documents import read_document
from ares_core.ledger.state import State
from ares_core.plan.definition import GATE_PREFIX, PLAN, Definition, kind_of
from ares_core.plan.document import PlanInput, definition_of
from ares_core.plan.events import PlanSet
from ares_core.plan.graph import inverted, reachable
from ares_core.plan.state import Plan, plan_text
from ares_core.records import Actor, Event
from ares_core.refusal import Refusal, listing

HAND_EDITED = f"{PLAN} was edited by hand."
KEEP_OR_DROP = f"To keep the edit, run `ares plan set --file {PLAN}`. To drop it, delete the file."


def decide_set(state: State, document: PlanInput, on_disk: str | None, by: Actor) -> list[Event]:
    definition = definition_of(document, state[Plan].revision + 1)
    if not _says(on_disk, definition):
        require_unedited(state, on_disk)
    if by.kind != "person":
        _require_gates_kept(state[Plan], definition)
    return [PlanSet(revision=definition.revision, definition=definition, sha256=digest(definition))]


def is_edited(state: State, on_disk: str | None) -> bool:
    """Whether plan.json says something that the ledger does not. Its layout does not matter."""
    recorded = state[Plan].definition
    if on_disk is None or recorded is None:
        return on_disk is not None
    return on_disk.encode() != plan_text(state) and not _says(on_disk, recorded)


def require_unedited(state: State, on_disk: str | None) -> None:
    if is_edited(state, on_disk):
        raise Refusal("hand_edited", HAND_EDITED, KEEP_OR_DROP)


def _says(text: str | None, definition: Definition) -> bool:
    if text is None:
        return False
    try:
        document = read_document(text.encode(), PLAN, PlanInput)
    except Refusal:
        return False
    return definition_of(document, definition.revision) == definition


def _require_gates_kept(plan: Plan, new: Definition) -> None:
    children = inverted(new.parents())
    gates = {spec.id for spec in new.nodes if kind_of(spec) == "gate"}
    for gate in plan.nodes.by_id.values():
        if gate.kind != "gate" or gate.status == "done":
            continue
        held = reachable([gate.id], children.__getitem__) if gate.id in gates else set()
        below = (node.id for node in plan.nodes.below([gate.id]))
        if freed := [id for id in below if id in children and id not in held]:
            raise Refusal(
                "gate_bypassed",
                f"This edit would take {listing(freed)} out from behind "
                f"{GATE_PREFIX}{gate.id}, which is not passed.",
                "Keep the gate above them, or ask a person to set this plan.",
            )
