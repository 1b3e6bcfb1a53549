from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from ares_core.canonical import digest
from ares_core.paper.views import Source, Value

EXPLORATORY, IMPORTED, UNTESTED, UNSANDBOXED = "exploratory", "imported", "untested", "unsandboxed"
ADOPTED, SELF_REPORTED = "adopted", "self-reported"


class Fact(NamedTuple):
    value: Value | None
    meaning: str
    source: Callable[[], Source]
    """Hashed only for the facts that a paper cites."""
    labels: tuple[str, ...] = ()
    """Printed with the value, wherever it appears."""
    unit: str | None = None


Family = Iterator[tuple[str, Fact]]


def from_file(path: str, sha256: str) -> Callable[[], Source]:
    return lambda: Source(file=path, sha256=sha256)


def from_ledger(basis: object) -> Callable[[], Source]:
    """For a fact that no one file holds. The ledger's own hash would change with every review."""
    return cache(lambda: Source(file="ledger.jsonl", sha256=digest(basis)))


def measurement_labels(sandboxed: bool, self_reported: bool) -> tuple[str, ...]:
    return (SELF_REPORTED,) * self_reported + (UNSANDBOXED,) * (not sandboxed)
