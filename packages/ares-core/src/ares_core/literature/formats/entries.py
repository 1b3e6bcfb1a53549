"""What every reader of a bibliography yields."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ares_core.literature.works import Work
from ares_core.records import Record


class Entry(NamedTuple):
    key: str | None
    work: Work
    line: int

    @property
    def name(self) -> str:
        return self.key or f"line {self.line}"


class Broken(Record, frozen=True, kw_only=True):
    file: str = ""
    line: int
    problem: str

    def __str__(self) -> str:
        return f"{self.file} line {self.line} ({self.problem})"


def year_in(*dates: object) -> int | None:
    years = (re.search(r"(?<!\d)(1\d{3}|20\d\d)(?:\d{4})?(?!\d)", str(date)) for date in dates)
    return next((int(found[1]) for found in years if found), None)


def joined(values: Iterable[str], separator: str = "; ") -> str:
    """The values of a repeated field."""
    return separator.join(dict.fromkeys(filter(None, values)))
