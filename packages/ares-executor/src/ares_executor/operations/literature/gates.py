from collections.abc import Sequence

from ares_core.gates.decisions import pass_gate
from ares_core.ledger.state import State
from ares_core.literature.gates import ScopeGate, ScreenGate
from ares_core.literature.tally import SCOPE
from ares_core.records import Event
from ares_executor.folder.store import Decide
from ares_executor.session import Session


def scope_gate(session: Session, *, approving: bool = False) -> ScopeGate:
    return ScopeGate(session.read_text(SCOPE))


def screen_gate(session: Session, *, approving: bool = False) -> ScreenGate:
    return ScreenGate()


def admitted(session: Session) -> ScopeGate:
    """Refuse now what the gate would refuse at the commit, before any service is asked."""
    gate = scope_gate(session)
    pass_gate(session.state, gate)
    return gate


def commit_in_scope(session: Session, decide: Decide) -> Sequence[Event]:
    from ares_core.literature.library import Library

    gate = scope_gate(session)
    session.state.fold(Library)  # In a large study this takes a while, so not under the lock.

    def behind_gate(state: State) -> list[Event]:
        approval, events = pass_gate(state, gate), decide(state)
        return [*approval, *events] if events else []

    return session.commit(behind_gate)
