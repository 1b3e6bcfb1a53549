"""Drafts on the command path: `hold_proposals` in a commit, and `keep_draft` around a command."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import attrs

from ares_core.drafts import decisions
from ares_core.drafts.decisions import Drafted, NeedsPerson, is_proposal
from ares_core.drafts.state import Drafts
from ares_core.inputs.fields import unstructure
from ares_core.ledger.state import State
from ares_core.records import Event
from ares_core.refusal import Refusal
from ares_executor import catalog
from ares_executor.catalog.declarations import Operation
from ares_executor.folder.store import Decide
from ares_executor.session import Session


def hold_proposals(state: State, decide: Decide) -> Sequence[Event]:
    """Decide for an agent in a `copilot` study. A proposal may build on the pending drafts."""
    try:
        events = decide(state)
    except Refusal:
        events = _after_pending(state, decide)
        if not is_proposal(events):
            raise
    if is_proposal(events):
        raise NeedsPerson(events)
    return events


def _after_pending(state: State, decide: Decide) -> Sequence[Event]:
    if state[Drafts].pending:
        with suppress(Refusal):  # The refusal by the study as it stands is the one to give.
            return decide(decisions.after_pending(state, catalog.event_kinds()))
    return ()


def keep_draft(session: Session, operation: Operation, command: Any, refusal: Refusal) -> NoReturn:
    """Turn a held proposal into a draft. Any other refusal goes on its way."""
    # Accepting runs the whole command again, which must then do no more than the draft shows.
    if not isinstance(refusal, NeedsPerson) or operation.reaches_out or session.has_committed:
        raise refusal
    paths = {
        name: value.expanduser().absolute()
        for name, value in attrs.asdict(command, recurse=False).items()
        if isinstance(value, Path)
    }
    arguments, events = unstructure(attrs.evolve(command, **paths)), refusal.events
    # This commit does not take the command's id, since the command has yet to be carried out.
    session.store.commit(
        lambda state: decisions.decide_propose(state, operation.name, arguments, events),
        session.actor,
    )
    draft = decisions.pending_twin(session.state, events)
    assert draft
    raise Drafted(draft) from None
