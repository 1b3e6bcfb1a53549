"""The scope gate binds scope.json as it is in the folder. The screen gate binds the included."""

from ares_core.canonical import pretty, sha256
from ares_core.gates.decisions import Gate
from ares_core.gates.documents import document_change, require_no_hand_edit
from ares_core.gates.state import Change
from ares_core.inputs.documents import read_document
from ares_core.ledger.state import State
from ares_core.literature.documents import Scope
from ares_core.literature.events import ScopeSet
from ares_core.literature.tally import SCOPE, Tally
from ares_core.records import Event
from ares_core.refusal import Refusal


class ScopeGate(Gate):
    name = "scope"
    prerequisite = "Set a scope first: `ares scope --file FILE`."

    def __init__(self, text: str | None) -> None:
        self.text = text

    @property
    def scope(self) -> Scope:
        if self.text is None:
            raise Refusal(
                "document_missing",
                f"{SCOPE} was deleted.",
                "Restore it with `ares verify --repair`, or set a new one.",
            )
        return read_document(self.text.encode(), SCOPE, Scope)

    def binding(self, state: State) -> str | None:
        if self.text is None and state[Tally].scope is None:
            return None
        return sha256(self.text or "")

    def before_approval(self, state: State) -> list[Event]:
        assert self.scope
        return _recorded(state, self.text or "")

    def changes(self, state: State) -> list[Change]:
        change = document_change(SCOPE, state[Tally].scope, self.text)
        return [change] if change else []


class ScreenGate(Gate):
    name = "screen"
    prerequisite = "Include a paper first: `ares lit screen ID --include`."

    def binding(self, state: State) -> str | None:
        return state[Tally].screen_binding()


def decide_scope(state: State, scope: Scope, on_disk: str | None) -> list[Event]:
    text = pretty(scope.as_json()).decode()
    if not _says(on_disk, scope):
        recorded = state[Tally].scope
        require_no_hand_edit(SCOPE, "scope", recorded=recorded, on_disk=on_disk, wanted=text)
    return _recorded(state, text)


def _says(text: str | None, scope: Scope) -> bool:
    """Whether a hand-written file is this very scope, though it leaves the defaults out."""
    try:
        return ScopeGate(text).scope == scope
    except Refusal:
        return False


def _recorded(state: State, text: str) -> list[Event]:
    return [] if text == state[Tally].scope else [ScopeSet(sha256=sha256(text), text=text)]
