"""Looking at attempts. None of this reaches the executor."""

from msgspec.structs import replace

from ares_core.attempts.commands import ListAttempts, ShowAttempt
from ares_core.attempts.listing import list_attempts
from ares_core.attempts.state import Attempts
from ares_core.attempts.views import AttemptPage, AttemptRecord
from ares_core.study.state import require_experiment
from ares_executor.session import Session


def list_page(session: Session, command: ListAttempts) -> AttemptPage:
    return list_attempts(session.state, command)


def show(session: Session, command: ShowAttempt) -> AttemptRecord:
    require_experiment(session.state)
    return record_of(session, command.id)


def record_of(session: Session, attempt: str) -> AttemptRecord:
    from ares_core.attempts.record import attempt_record

    record = attempt_record(session.state, session.state[Attempts].require(attempt))
    tail = record.stderr_tail_sha256
    if tail and session.blobs.has(tail):
        return replace(record, stderr_tail=session.blobs.read(tail).decode(errors="replace"))
    return record
