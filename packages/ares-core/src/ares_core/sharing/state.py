from collections.abc import Iterator

from ares_core.ledger.entries import Entry
from ares_core.ledger.state import Projection, State
from ares_core.records import StudyFile
from ares_core.sharing import PUBLIC_KEY
from ares_core.sharing.events import SigningStarted, StudyCloned


class Signing(Projection):
    reads = (SigningStarted, StudyCloned)

    started: SigningStarted | None = None

    def evolve(self, event: SigningStarted | StudyCloned, entry: Entry) -> None:
        self.started = event if isinstance(event, SigningStarted) else None


def files(entry: Entry) -> Iterator[StudyFile]:
    def render(state: State) -> bytes | None:
        started = state[Signing].started
        return started.public_key.encode() if started else None

    yield StudyFile(PUBLIC_KEY, render)
