"""A study from the bytes of its ledger, for a notebook or any tool without the study folder."""

import msgspec

from ares_core.ablation.state import closed_ablation
from ares_core.ablation.views import AblationResult
from ares_core.attempts.listing import summary
from ares_core.attempts.record import attempt_record
from ares_core.attempts.state import Attempts, Snapshots
from ares_core.attempts.views import AttemptRecord, AttemptSummary
from ares_core.design.state import Design
from ares_core.final.state import closed_final
from ares_core.final.views import FinalResult
from ares_core.gates.state import Gates
from ares_core.ideas.state import Idea, Ideas
from ares_core.investigation.closed import Closed
from ares_core.investigation.closing import investigation_of
from ares_core.investigation.state import closed_investigation
from ares_core.investigation.views import Investigation
from ares_core.ledger import chain
from ares_core.ledger.chain import Position
from ares_core.ledger.entries import InMemory
from ares_core.ledger.state import State
from ares_core.refusal import Refusal
from ares_core.study.state import Identity, StudyInfo, study_info


class Replay:
    """`state` gives every projection, as in `study.state[Design]`."""

    def __init__(self, state: State) -> None:
        self.state = state

    @property
    def info(self) -> StudyInfo:
        return study_info(self.state)

    @property
    def head(self) -> Position:
        return self.state.position

    def attempts(self, run: str | None = None) -> list[AttemptSummary]:
        """In the order in which they were queued."""
        attempts = self.state[Attempts]
        runs = attempts.runs.values() if run is None else [attempts.run(run)]
        rows = sorted(
            (row for each in runs for row in each.rows.rows()), key=lambda row: row.offsets
        )
        return [summary(attempts, row) for row in rows]

    def attempt(self, id: str) -> AttemptRecord:
        return attempt_record(self.state, self.state[Attempts].require(id))

    def ideas(self) -> list[Idea]:
        return self.state[Ideas].all()

    def standings(self) -> Investigation:
        """The investigation as it stands, closed or not."""
        return investigation_of(self.state)

    @property
    def investigation(self) -> Closed[Investigation] | None:
        """The closed result, as `.result`. `.current` says whether its inputs are unchanged."""
        return closed_investigation(self.state)

    @property
    def ablation(self) -> Closed[AblationResult] | None:
        return closed_ablation(self.state)

    @property
    def final(self) -> Closed[FinalResult] | None:
        return closed_final(self.state)


def replay(ledger: bytes, head: bytes | Position | None = None) -> Replay:
    """Check the hash chain and fold the events.

    With `head`, the content of ledger.head, a ledger whose end was cut off is refused too.
    """
    source = InMemory(ledger)
    end = chain.check(source, len(ledger))
    if head is not None:
        chain.require_head(source, end, _position(head))
    state = State(source, end)
    state.fold(Identity, Gates, Design, Snapshots, Attempts)
    study_info(state)
    return Replay(state)


def _position(head: bytes | Position) -> Position:
    try:
        return head if isinstance(head, Position) else msgspec.json.decode(head, type=Position)
    except msgspec.DecodeError as fault:
        raise Refusal(
            "head_missing", f"`head` is not a head: {fault}.", "Pass the bytes of ledger.head."
        ) from None
