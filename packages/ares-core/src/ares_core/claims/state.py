from ares_core.claims.events import ClaimRecorded, TextAttached
from ares_core.ledger.entries import Entry
from ares_core.ledger.state import Projection


class Claims(Projection):
    reads = (TextAttached, ClaimRecorded)

    texts: dict[str, TextAttached] = {}
    """The latest for each work."""
    claims: dict[str, ClaimRecorded] = {}

    def evolve(self, event: TextAttached | ClaimRecorded, entry: Entry) -> None:
        if isinstance(event, TextAttached):
            self.texts[event.work] = event
        else:
            self.claims[event.id] = event
