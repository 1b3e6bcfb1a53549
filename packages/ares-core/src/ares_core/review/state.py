"""Reviews by build. Those of a superseded build stay, and count for no other."""

from collections.abc import Iterator

import msgspec

from ares_core.ledger.entries import Entry
from ares_core.ledger.state import Projection, State
from ares_core.records import Actor, Record
from ares_core.review.events import FindingResolved, Report, ReviewAdded


class Resolution(Record, frozen=True, kw_only=True):
    reason: str
    actor: Actor
    at: str


class Review(Record, frozen=True, kw_only=True):
    id: str
    report: Report
    actor: Actor
    at: str
    resolutions: dict[str, Resolution]


class Round(msgspec.Struct):
    """All that was said about one build."""

    offsets: dict[str, int] = {}
    resolutions: dict[str, dict[str, Resolution]] = {}
    """By review, and then by finding."""
    added: list[str] = []
    resolved: list[str] = []
    """These two hold the ledger's hash at each event."""


class Reviews(Projection):
    reads = (ReviewAdded, FindingResolved)

    rounds: dict[str, Round] = {}

    def evolve(self, event: ReviewAdded | FindingResolved, entry: Entry) -> None:
        if isinstance(event, ReviewAdded):
            round = self.rounds.setdefault(event.review.build_sha256, Round())
            round.offsets[event.id] = entry.offset
            round.added.append(entry.hash)
        else:
            round = self.rounds.setdefault(event.build_sha256, Round())
            resolution = Resolution(reason=event.reason, actor=entry.actor, at=entry.at)
            round.resolutions.setdefault(event.review_id, {})[event.finding_id] = resolution
            round.resolved.append(entry.hash)

    def of(self, build: str) -> Round:
        return self.rounds.get(build) or Round()


def reviews_of(state: State, build: str) -> Iterator[Review]:
    round = state[Reviews].of(build)
    for id, offset in round.offsets.items():
        entry = state.entry_at(offset)
        yield Review(
            id=id,
            report=entry.event(ReviewAdded).review,
            actor=entry.actor,
            at=entry.at,
            resolutions=dict(round.resolutions.get(id, {})),
        )
