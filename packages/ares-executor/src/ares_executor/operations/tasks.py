"""The task board. It works whether or not `ares run` is alive."""

from collections.abc import Callable, Iterator

from ares_core.ledger.state import State
from ares_core.plan import tasks
from ares_core.plan.board import claim_view, task_board, task_view
from ares_core.plan.commands import (
    ClaimTask,
    FailTask,
    FinishTask,
    HandOffTask,
    Held,
    ListTasks,
    RenewTask,
)
from ares_core.plan.definition import PLAN
from ares_core.plan.editing import require_unedited
from ares_core.plan.events import TaskClaimed
from ares_core.plan.scheduling import decide_approvals, decide_expiries
from ares_core.plan.state import Plan
from ares_core.plan.views import Claim, TaskBoard, TaskView
from ares_core.records import AUTO, Event
from ares_core.refusal import Refusal
from ares_executor.folder.store import now
from ares_executor.session import Session

MAX_EVIDENCE_BYTES = 256 * 2**20


def list_tasks(session: Session, command: ListTasks) -> TaskBoard:
    """A lapsed lease is shown as what the next claim will find."""
    return task_board(session.state.after(decide_expiries(session.state, now())), command)


def claim(session: Session, command: ClaimTask) -> Claim:
    def decide(state: State) -> list[Event]:
        require_unedited(state, session.read_text(PLAN))
        return tasks.decide_claim(state, command, session.actor, now())

    # What `ares run` would have recorded by now, whoever asks and whatever they are told.
    require_unedited(session.state, session.read_text(PLAN))
    session.store.commit(lambda state: decide_expiries(state, now()), AUTO)
    while session.store.commit(decide_approvals, AUTO):
        pass
    asked_at = now()
    for event in session.commit(decide):
        if isinstance(event, TaskClaimed):
            # A repeated claim may have lapsed since, and must not show the next holder's lease.
            tasks.leased(session.state, Held(id=event.node, lease=event.dispatch_id), asked_at)
            return claim_view(session.state, event.node, command.role)
    return claim_view(session.state, None, command.role)


def renew(session: Session, command: RenewTask) -> TaskView:
    return _as_holder(session, command, lambda state: tasks.decide_renew(state, command, now()))


def finish(session: Session, command: FinishTask) -> TaskView:
    files = dict(_staged_files(session, command.id))
    return _as_holder(
        session, command, lambda state: tasks.decide_done(state, command, files, now())
    )


def fail(session: Session, command: FailTask) -> TaskView:
    return _as_holder(session, command, lambda state: tasks.decide_fail(state, command, now()))


def hand_off(session: Session, command: HandOffTask) -> TaskView:
    return _as_holder(session, command, lambda state: tasks.decide_handoff(state, command, now()))


def _as_holder(session: Session, command: Held, decide: Callable[[State], list[Event]]) -> TaskView:
    tasks.require_own_lease(session.state, command, session.actor)
    session.commit(decide)
    return task_view(session.state, command.id)


def _staged_files(session: Session, task: str) -> Iterator[tuple[str, str]]:
    acceptance = tasks.task_spec(session.state[Plan].node(task)).acceptance
    for name in {criterion.file for criterion in acceptance if criterion.file}:
        path = (session.root / name).resolve()
        if not path.is_file() or not (size := path.stat().st_size):
            continue
        if not path.is_relative_to(session.root) or size > MAX_EVIDENCE_BYTES:
            raise Refusal(
                "bad_evidence",
                f"{name} leads out of the study, or is over {MAX_EVIDENCE_BYTES // 2**20} MiB.",
                "Put a plain file of at most that size in its place.",
            )
        with path.open("rb") as file:
            yield name, session.blobs.stage_stream(file)
