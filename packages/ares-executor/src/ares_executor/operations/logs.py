"""Logs stay on the executor. The study holds their hashes, and reading checks them."""

from ares_core.attempts.commands import ShowLogs
from ares_core.attempts.receipts import Stage
from ares_core.attempts.stages import log_path
from ares_core.attempts.views import AttemptLogs, AttemptRecord, LogTail
from ares_core.refusal import Refusal
from ares_core.study.state import require_experiment
from ares_executor.onsite import evidence
from ares_executor.operations.attempts import record_of
from ares_executor.runtimes.contract import Runtime
from ares_executor.runtimes.pool import with_runtime
from ares_executor.session import Session


def logs(session: Session, command: ShowLogs) -> AttemptLogs:
    require_experiment(session.state)
    record = record_of(session, command.id)
    wanted = [
        (stage, stream)
        for stage in record.stages
        for stream in ("stdout", "stderr")
        if command.stage in (None, stage) and command.stream in (None, stream)
    ]

    async def read(runtime: Runtime) -> tuple[LogTail, ...]:
        tails = [await _tail(runtime, record, *each, command.tail_bytes) for each in wanted]
        return tuple(tail for tail in tails if tail)

    if tails := with_runtime(session.root, record.executor, read):
        return AttemptLogs(id=record.id, logs=tails)
    raise Refusal(
        "no_logs",
        f"Attempt {record.id} has no such logs: it is {record.status}, at the {record.stage}.",
        f"See `ares attempt show {record.id}`.",
    )


async def _tail(
    runtime: Runtime, record: AttemptRecord, stage: Stage, stream: str, size: int
) -> LogTail | None:
    path, collected = log_path(record.paths.attempt, stage, stream), record.stages[stage].evidence
    recorded = collected.logs[stream] if collected else None
    found = await runtime.machine.call(evidence.log_tail, path, size, recorded is not None)
    if recorded and (found is None or found["sha256"] != recorded.sha256):
        raise Refusal(
            "log_changed",
            f"{path} {'is not the log that was recorded' if found else 'is gone'}.",
            "The attempt's result does not rest on it. Restore it, or ask for another stream.",
        )
    if found is None:
        return None
    return LogTail(
        stage=stage,
        stream=stream,
        path=path,
        sha256=found["sha256"],
        bytes=found["bytes"],
        truncated=bool(recorded and recorded.truncated),
        text=found["text"],
        tail_bytes=found["tailBytes"],
    )
