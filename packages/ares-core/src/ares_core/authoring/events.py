from collections.abc import Iterable

from ares_core.records import Event


class PaperWritten(Event, frozen=True, kw_only=True):
    """A model's revision became the manuscript."""

    tag = "paper.written"

    call: int
    manuscript: str
    sha256: str
    replaced: str
    """These two are blobs."""

    def describe(self) -> str:
        return f"{self.manuscript}, from call {self.call}"

    def blobs(self) -> Iterable[str]:
        return (self.sha256, self.replaced)
