"""Commands that need nothing but the study."""

from collections.abc import Callable

from ares_core.canonical import sha256
from ares_core.ledger.state import State
from ares_core.literature import commands, listing, screening, views
from ares_core.literature.bibliography import decide_bib, omissions
from ares_core.literature.events import BibWritten, KeysGiven, Split
from ares_core.literature.files import card_path
from ares_core.literature.gates import ScreenGate
from ares_core.literature.library import Library
from ares_core.literature.rounds import coverage
from ares_core.literature.scoping import decide_scope
from ares_core.literature.tally import BIB, SCOPE, Tally
from ares_core.records import StudyFile
from ares_executor.folder.files import read_if_present
from ares_executor.operations.literature.gates import commit_in_scope, scope_gate
from ares_executor.session import Session


def set_scope(session: Session, command: commands.SetScope) -> views.ScopeResult:
    events = session.commit(
        lambda state: decide_scope(state, command.scope, session.read_text(SCOPE))
    )
    text = session.state[Tally].scope or ""
    restore(session, SCOPE, lambda tally: tally.scope)
    return views.ScopeResult(
        scope=command.scope.as_json(),
        sha256=sha256(text),
        changed=bool(events),
        gate=scope_gate(session).view(session.state),
    )


def restore(session: Session, path: str, recorded: Callable[[Tally], str | None]) -> None:
    """Setting what the ledger already has makes no event, and so publishes nothing."""
    file = StudyFile(path, lambda state: (recorded(state[Tally]) or "").encode(), editable=True)
    if read_if_present(session.root / path) != file.render(session.state):
        session.republish(file)


def list_candidates(session: Session, command: commands.ListCandidates) -> views.CandidatePage:
    return listing.list_candidates(session.state, command)


def show(session: Session, command: commands.ShowCandidate) -> views.CandidateDetail:
    return listing.detail(session.state, command.id)


def screen(session: Session, command: commands.ScreenCandidates) -> views.ScreenResult:
    commit_in_scope(session, lambda state: screening.decide_screen(state, command))
    return views.ScreenResult(
        decision=command.decision,
        ids=tuple(each.id for each in session.state[Library].require_all(command.ids)),
        gate=ScreenGate().view(session.state),
    )


def set_card(session: Session, command: commands.SetCard) -> views.CardResult:
    commit_in_scope(session, lambda state: screening.decide_card(state, command))
    id = session.state[Library].require(command.id).id
    return views.CardResult(id=id, path=card_path(id))


def merge(session: Session, command: commands.MergeCandidates) -> views.Regrouped:
    session.commit(lambda state: screening.decide_merge(state, command))
    return _regrouped(session.state, command.ids)


def split(session: Session, command: commands.SplitCandidates) -> views.Regrouped:
    events = session.commit(lambda state: screening.decide_split(state, command))
    parted = (id for each in events if isinstance(each, Split) for id in (each.id, each.into))
    return _regrouped(session.state, (*parted, *command.ids))


def _regrouped(state: State, names: tuple[str, ...]) -> views.Regrouped:
    return views.Regrouped(
        candidates=tuple(map(listing.summary, state[Library].require_all(names)))
    )


def acknowledge(session: Session, command: commands.AcknowledgeRetraction) -> views.CandidateDetail:
    session.commit(lambda state: screening.decide_acknowledge(state, command))
    return listing.detail(session.state, command.id)


def vouch(session: Session, command: commands.VouchForWork) -> views.CandidateDetail:
    session.commit(lambda state: screening.decide_vouch(state, command, session.actor))
    return listing.detail(session.state, command.id)


def write_bib(session: Session, command: commands.WriteBib) -> views.BibResult:
    events = session.commit(decide_bib)
    state = session.state
    written = state.entry_at(state[Tally].bib_offset).event(BibWritten)
    return views.BibResult(
        path=BIB,
        entries=written.entries,
        sha256=written.sha256,
        new_keys=sum(len(each.keys) for each in events if isinstance(each, KeysGiven)),
        not_in_bib=omissions(state),
    )


def show_coverage(session: Session, command: commands.ShowCoverage) -> views.Coverage:
    return coverage(session.state)
