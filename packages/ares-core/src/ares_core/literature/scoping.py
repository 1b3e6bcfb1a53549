"""Setting the scope, which never overwrites a hand edit that says something else."""

from ares_core.canonical import pretty
from ares_core.gates.documents import require_no_hand_edit
from ares_core.ledger.state import State
from ares_core.literature.documents import Scope
from ares_core.literature.gates import ScopeGate, record_scope
from ares_core.literature.tally import SCOPE, Tally
from ares_core.records import Event
from ares_core.refusal import Refusal


def decide_scope(state: State, scope: Scope, on_disk: str | None) -> list[Event]:
    text = pretty(scope.as_json()).decode()
    if not _says(on_disk, scope):
        recorded = state[Tally].scope
        require_no_hand_edit(SCOPE, "scope", recorded=recorded, on_disk=on_disk, wanted=text)
    return record_scope(state, text)


def _says(text: str | None, scope: Scope) -> bool:
    """Whether a hand-written file is this very scope, though it leaves the defaults out."""
    try:
        return ScopeGate(text).scope == scope
    except Refusal:
        return False
