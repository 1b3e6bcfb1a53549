"""What the phases after the investigation demand of a new attempt."""

from collections.abc import Sequence

from ares_core.attempts.events import AttemptQueued
from ares_core.design.gate import DesignGate
from ares_core.design.selection import PHASE_RUNS
from ares_core.ledger.state import State
from ares_core.records import Event
from ares_core.refusal import Refusal


def admit(state: State, queued: Sequence[AttemptQueued], design: DesignGate) -> list[Event]:
    """The events to commit for `queued`, or a refusal. `state` has the design and conditions."""
    for attempt in queued:
        if attempt.run in PHASE_RUNS:
            raise Refusal(
                "phase_not_open",
                f"The run {attempt.run} follows a closed investigation.",
                "Choose another `--run`.",
            )
    return list(queued)
