"""The scope gate binds scope.json as it is in the folder. The screen gate binds the included.

`ares status` loads this module, so the scope's class is imported only when the file is parsed.
"""

from typing import TYPE_CHECKING

from ares_core.canonical import sha256
from ares_core.gates.decisions import Gate
from ares_core.gates.documents import document_change
from ares_core.gates.state import Change
from ares_core.ledger.state import State
from ares_core.literature.events import ScopeSet
from ares_core.literature.tally import SCOPE, Tally
from ares_core.records import Event
from ares_core.refusal import Refusal

if TYPE_CHECKING:
    from ares_core.literature.documents import Scope


class ScopeGate(Gate):
    name = "scope"
    prerequisite = "Set a scope first: `ares scope --file FILE`."

    def __init__(self, text: str | None) -> None:
        self.text = text

    @property
    def scope(self) -> "Scope":
        from ares_core.inputs.documents import read_document
        from ares_core.literature.documents import Scope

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
        _ = self.scope  # Refuses a file that is no scope.
        return record_scope(state, self.text or "")

    def changes(self, state: State) -> list[Change]:
        change = document_change(SCOPE, state[Tally].scope, self.text)
        return [change] if change else []


class ScreenGate(Gate):
    name = "screen"
    prerequisite = "Include a paper first: `ares lit screen ID --include`."

    def binding(self, state: State) -> str | None:
        return state[Tally].screen_binding()


def record_scope(state: State, text: str) -> list[Event]:
    return [] if text == state[Tally].scope else [ScopeSet(sha256=sha256(text), text=text)]
