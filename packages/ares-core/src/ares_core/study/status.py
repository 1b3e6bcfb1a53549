"""Where a study stands, and the one command that moves it on."""

from collections.abc import Sequence

import attrs

from ares_core.attempts.budget import Usage, usage
from ares_core.attempts.events import Status as AttemptStatus
from ares_core.attempts.state import Attempts
from ares_core.design.state import FINAL_SEEDS, SELECTION, Design
from ares_core.gates.state import GateState
from ares_core.inputs.fields import Command
from ares_core.ledger.state import State
from ares_core.records import Record
from ares_core.study.events import Autonomy, Mode
from ares_core.study.state import study_info


class Step(Record, frozen=True, kw_only=True):
    phase: str
    command: str
    why: str


class Status(Record, frozen=True, kw_only=True):
    study: str
    question: str
    mode: Mode
    autonomy: Autonomy
    gates: tuple[GateState, ...]
    events: int
    head: str
    attempts: dict[AttemptStatus, int] | None = None
    budget: Usage | None = None
    next: Step


@attrs.frozen(kw_only=True)
class ShowStatus(Command[Status]):
    pass


def status_of(state: State, path: str, gates: Sequence[GateState]) -> Status:
    info, protocol = study_info(state), state[Design].protocol
    return Status(
        study=path,
        question=info.question,
        mode=info.mode,
        autonomy=info.autonomy,
        gates=tuple(gates),
        events=state.position.lines,
        head=state.position.hash,
        attempts=state[Attempts].totals() if info.mode == "experiment" else None,
        budget=usage(state[Attempts], protocol.budget) if protocol else None,
        next=_design_step(state, gates),
    )


def _design_step(state: State, gates: Sequence[GateState]) -> Step:
    design = state[Design]
    approved = any(gate.gate == "design" and gate.state == "approved" for gate in gates)
    steps = (
        (design.protocol, "protocol --file protocol.toml", "Say what runs and what is measured."),
        (design.executor, "executor set --runtime process", "Say where attempts run."),
        (design.text(SELECTION), "selection --file selection.toml", "Say how a winner is chosen."),
        (design.text(FINAL_SEEDS), "final seeds --file final.toml", "Reserve five seeds."),
        (approved, "gate approve design", "Seal the design."),
        (False, "attempt run --commit REV --all-seeds", "Run the baseline and the candidates."),
    )
    command, why = next((command, why) for done, command, why in steps if not done)
    return Step(phase="design", command=f"ares {command}", why=why)
