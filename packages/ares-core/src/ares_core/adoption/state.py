from ares_core.adoption.events import StudyAdopted
from ares_core.attempts.events import SnapshotStored
from ares_core.attempts.state import Snapshots
from ares_core.ledger.entries import Entry
from ares_core.ledger.state import Projection, State
from ares_core.records import Event


class Adoption(Projection):
    reads = (StudyAdopted,)

    offset: int = 0
    """Attempts that were queued before this were not observed by ares."""

    def evolve(self, event: StudyAdopted, entry: Entry) -> None:
        self.offset = self.offset or entry.offset


def is_replaced_stand_in(state: State, event: Event) -> bool:
    """Whether it stood for a commit's files, which `adopt --repo` has since supplied."""
    if not isinstance(event, SnapshotStored) or event.repo:
        return False
    return bool(state[Snapshots].commits[event.commit].repo)
