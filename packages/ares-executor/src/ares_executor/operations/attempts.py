"""Looking at attempts. None of this reaches the executor."""

from ares_core.attempts.commands import ListAttempts, ShowAttempt
from ares_core.attempts.listing import list_attempts
from ares_core.attempts.views import AttemptPage, AttemptRecord
from ares_core.study.state import require_experiment
from ares_executor.attempts.records import record_of
from ares_executor.session import Session


def list_page(session: Session, command: ListAttempts) -> AttemptPage:
    return list_attempts(session.state, command)


def show(session: Session, command: ShowAttempt) -> AttemptRecord:
    require_experiment(session.state)
    return record_of(session, command.id)
