from ares_core.adoption.events import StudyAdopted
from ares_core.ledger.entries import Entry
from ares_core.ledger.state import Projection


class Adoption(Projection):
    reads = (StudyAdopted,)

    offset: int = 0
    """Attempts that were queued before this were not observed by ares."""

    def evolve(self, event: StudyAdopted, entry: Entry) -> None:
        self.offset = self.offset or entry.offset
