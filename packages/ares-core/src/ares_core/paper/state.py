"""The builds of a study's paper."""

from collections.abc import Callable, Iterator
from functools import partial

from ares_core.ledger.entries import Entry
from ares_core.ledger.state import Projection, State
from ares_core.paper.events import PaperBuilt
from ares_core.records import Blob, StudyFile

FOLDER = "paper/"
BUILD = "paper/build/"
PDF = "manuscript.pdf"
EVIDENCE = "evidence.json"

Reader = Callable[[str], bytes | None]
"""The content of a file in the study, if it is there."""


def is_latex(path: str) -> bool:
    return path.lower().endswith(".tex")


class Builds(Projection):
    reads = (PaperBuilt,)

    latest: PaperBuilt | None = None
    offsets: list[int] = []

    def evolve(self, event: PaperBuilt, entry: Entry) -> None:
        self.latest = event
        self.offsets.append(entry.offset)


def files(entry: Entry) -> Iterator[StudyFile]:
    event = entry.event(PaperBuilt)
    for name in (*event.files, *event.withdrawn):
        yield StudyFile(BUILD + name, partial(_output, name))


def _output(name: str, state: State) -> Blob | None:
    build = state[Builds].latest
    return Blob(build.files[name]) if build and name in build.files else None
