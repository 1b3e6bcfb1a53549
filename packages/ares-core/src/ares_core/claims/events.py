from collections.abc import Iterable

from ares_core.records import Event


class TextAttached(Event, frozen=True, kw_only=True):
    """A paper's full text. Its two blobs are someone else's work, and are not for publishing."""

    tag = "fulltext.attached"

    work: str
    """The candidate's id."""
    name: str
    """Of the file that was read."""
    sha256: str
    pages_sha256: str
    """The blob that lists each page's text."""
    pages: int
    has_title: bool
    """Whether the paper's title is in the text, which shows that it is the right file."""

    def describe(self) -> str:
        return f"{self.name} for {self.work}, pages: {self.pages}"

    def blobs(self) -> Iterable[str]:
        return (self.sha256, self.pages_sha256)


class ClaimRecorded(Event, frozen=True, kw_only=True):
    tag = "claim.recorded"

    id: str
    work: str
    key: str
    """The work's citation key then, or its id."""
    text: str
    passage: str
    pages: tuple[int, ...]
    """Each page of the file on which the passage starts, counted from one."""
    before: str
    after: str
    """The words around the passage, since a quotation can leave out a `not`."""
    source_sha256: str
    has_title: bool

    def describe(self) -> str:
        return f"{self.id} on {self.key}, page {self.pages[0]}"
