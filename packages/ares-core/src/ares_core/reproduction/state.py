from ares_core.ledger.entries import Entry
from ares_core.ledger.state import Projection
from ares_core.reproduction.events import ReproductionRecorded


class Reproductions(Projection):
    reads = (ReproductionRecorded,)

    counts: dict[str, int] = {}
    """How often each request has been brought to a verdict."""

    def evolve(self, event: ReproductionRecorded, entry: Entry) -> None:
        self.counts[event.request] = self.counts.get(event.request, 0) + 1
