"""Stored content that this copy of a study is known to lack. That is no damage."""

from ares_core.ledger.entries import Entry
from ares_core.ledger.state import Projection
from ares_core.records import Event


class BlobsAbsent(Event, frozen=True, kw_only=True):
    tag = "blobs.absent"

    hashes: tuple[str, ...]
    reason: str

    def describe(self) -> str:
        return f"{len(self.hashes)} {self.reason}"


class Absences(Projection):
    reads = (BlobsAbsent,)

    reasons: dict[str, str] = {}
    """By hash."""

    def evolve(self, event: BlobsAbsent, entry: Entry) -> None:
        self.reasons |= dict.fromkeys(event.hashes, event.reason)
