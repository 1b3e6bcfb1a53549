"""Showing and closing the investigation, the ablations and the final."""

from typing import TypeVar

from ares_core.ablation.commands import AddAblation, CloseAblation, ShowAblation
from ares_core.ablation.decisions import ablation_of, decide_add_ablation, decide_close_ablation
from ares_core.ablation.state import closed_ablation
from ares_core.ablation.views import Ablation, AblationResult
from ares_core.final.closing import decide_close_final, posthoc_of
from ares_core.final.commands import CloseFinal, ShowPosthoc
from ares_core.final.state import closed_final, fold_conclusions
from ares_core.final.views import FinalResult, Posthoc
from ares_core.investigation.closed import Closed
from ares_core.investigation.closing import decide_close_investigation, investigation_of
from ares_core.investigation.commands import CloseInvestigation, ShowInvestigation
from ares_core.investigation.rules import require_recorded
from ares_core.investigation.state import closed_investigation, require_winner
from ares_core.investigation.views import Investigation
from ares_core.refusal import Refusal
from ares_executor.gates.design import design_gate
from ares_executor.gates.final import final_gate
from ares_executor.session import Session

R = TypeVar("R")


def show_investigation(session: Session, command: ShowInvestigation) -> Investigation:
    prepare(session)
    return session.state.view(investigation_of)


def close_investigation(session: Session, command: CloseInvestigation) -> Investigation:
    prepare(session)
    # Ranking and writing out a large investigation takes seconds, so it is done before the lock.
    try:
        prepared = decide_close_investigation(session.state, hash_file=session.blobs.stage)
    except Refusal:  # The commit refuses for itself, unless it is a repeat of one that was made.
        prepared = ()
    session.commit(lambda state: decide_close_investigation(state, prepared))
    return _result(closed_investigation(session.state))


def add_ablation(session: Session, command: AddAblation) -> Ablation:
    from ares_executor.sources.naming import full_commit

    prepare(session)
    require_winner(session.state)
    new = command.ablation
    commit = full_commit(session, command.repo, new.commit)
    ablation = Ablation(id=new.id, commit=commit, removes=new.removes)
    session.commit(lambda state: decide_add_ablation(state, ablation))
    return ablation


def show_ablation(session: Session, command: ShowAblation) -> AblationResult:
    prepare(session)
    return session.state.view(ablation_of)


def close_ablation(session: Session, command: CloseAblation) -> AblationResult:
    prepare(session)
    session.commit(decide_close_ablation)
    return _result(closed_ablation(session.state))


def close_final(session: Session, command: CloseFinal) -> FinalResult:
    prepare(session)
    gate = final_gate(session)
    session.commit(lambda state: decide_close_final(state, gate))
    return _result(closed_final(session.state))


def show_posthoc(session: Session, command: ShowPosthoc) -> Posthoc:
    return posthoc_of(session.state)


def prepare(session: Session) -> None:
    fold_conclusions(session.state)
    require_recorded(session.state, design_gate(session))


def _result(closed: Closed[R] | None) -> R:
    assert closed
    return closed.result
