from typing import Any

from ares_core.ledger.chain import Position
from ares_core.records import Actor, Record, Result


class LogLine(Record, frozen=True, kw_only=True):
    line: int
    at: str
    actor: Actor
    type: str
    summary: str
    data: dict[str, Any] | None
    """Null for a very large event. Its line of the ledger holds it."""


class Log(Record, frozen=True, kw_only=True):
    events: tuple[LogLine, ...]
    """The newest matches, oldest first."""
    offset: int
    limit: int
    more: bool


class Difference(Record, frozen=True, kw_only=True):
    path: str
    problem: str
    repaired: bool
    moved_to: str | None = None


class Signatures(Record, frozen=True, kw_only=True):
    commits: int
    first_line: int
    """Earlier lines are vouched for only as they stood when signing began."""
    unsigned_by_reader: int
    """Lines that cloning and reproducing added."""


class Verification(Result, frozen=True, kw_only=True):
    ok: bool
    head: Position
    files: int
    blobs: int
    caches: int
    differences: tuple[Difference, ...]
    notes: tuple[str, ...]
    """What is no fault but worth knowing, such as an input document with an unapproved edit."""
    signatures: Signatures | None = None

    def failed(self) -> bool:
        return not self.ok
