"""What each stage is given. This is the seal: a stage sees its own mounts and nothing else."""

import math
from typing import NamedTuple

from ares_core.attempts.conditions import Conditions
from ares_core.attempts.receipts import Stage
from ares_core.attempts.state import Attempts, Row, Snapshots
from ares_core.attempts.views import Paths
from ares_core.design.protocol import Limits
from ares_core.ledger.state import State
from ares_core.records import Record
from ares_core.study.state import study_info


class Mount(Record, frozen=True, kw_only=True):
    variable: str
    """Names the folder to the stage. Without a sandbox, it is the only way to find it."""
    source: str
    target: str
    read_only: bool


class StagePlan(NamedTuple):
    study_id: str
    attempt: str
    stage: Stage
    folder: str
    """The attempt's folder on the executor."""
    image: str | None
    argv: tuple[str, ...]
    env: dict[str, str]
    mounts: tuple[Mount, ...]
    """The first is the working directory, and the last is the only writable one."""
    limits: Limits
    seconds: float
    gpus: tuple[str, ...]


def paths_of(state: State, row: Row) -> Paths:
    conditions = state[Attempts].conditions[row.conditions]
    home = f"{conditions.executor.workdir}/{study_info(state).id}"
    # Two copies of a study can queue the same id. Their ledgers' hashes keep them apart.
    folder = f"{home}/{row.id}/{state.entry_at(row.order).hash[:8]}"
    return Paths(
        snapshot=f"{home}/trees/{state[Snapshots].commits[row.commit].sha256[:32]}",
        output=f"{folder}/output",
        evaluator=f"{home}/trees/{conditions.basis.evaluator_tree[:32]}",
        result=f"{folder}/result",
        attempt=folder,
    )


def mounts_of(stage: Stage, paths: Paths) -> tuple[Mount, ...]:
    if stage == "candidate":
        layout = [
            ("ARES_WORKSPACE", paths.snapshot, "/workspace"),
            ("ARES_OUT", paths.output, "/out"),
        ]
    else:
        layout = [
            ("ARES_EVAL", paths.evaluator, "/eval"),
            ("ARES_CANDIDATE", paths.output, "/candidate"),
            ("ARES_RESULT", paths.result, "/result"),
        ]
    return tuple(
        Mount(variable=variable, source=source, target=target, read_only=target != layout[-1][2])
        for variable, source, target in layout
    )


def plan_stage(state: State, row: Row) -> StagePlan:
    """The stage that a running attempt is at."""
    attempts = state[Attempts]
    active, conditions = attempts.running[row.id], attempts.conditions[row.conditions]
    protocol, paths = conditions.protocol, paths_of(state, row)
    program = protocol.program(row.stage)
    allowed = math.inf if active.allowance is None else active.allowance - row.seconds
    return StagePlan(
        study_id=study_info(state).id,
        attempt=row.id,
        stage=row.stage,
        folder=paths.attempt,
        image=program.image,
        argv=program.command,
        env=_variables(conditions, row),
        mounts=mounts_of(row.stage, paths),
        limits=protocol.limits,
        seconds=max(0.0, min(protocol.limits.wall_seconds, allowed)),
        gpus=active.gpus,
    )


def _variables(conditions: Conditions, row: Row) -> dict[str, str]:
    protocol = conditions.protocol
    # Numeric libraries size their pools by the machine's cores, not by the stage's share of them.
    threads = {"OMP_NUM_THREADS": str(math.ceil(protocol.limits.cpus))}
    own = protocol.candidate.env if row.stage == "candidate" else None
    return threads | (own or {}) | {"ARES_SEED": str(row.seed)}


def log_path(folder: str, stage: str, stream: str) -> str:
    return f"{folder}/logs/{stage}.{stream}.log"
