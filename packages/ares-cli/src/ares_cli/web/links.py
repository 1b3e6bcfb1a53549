"""Where a link leads: to another address in the console, or to another part of a report."""

from collections import Counter, deque
from urllib.parse import urlencode

Query = dict[str, str]

# A report holds this many pages of each kind that takes an argument.
_MOST_IN_REPORT: dict[tuple[str, ...], int] = {
    ("attempt", "id"): 200,
    ("compare", "candidate"): 50,
    ("code", "candidate"): 50,
}


def _query(values: dict[str, object]) -> Query:
    return {name: str(value) for name, value in values.items() if value not in (None, "")}


class LiveLinks:
    def __init__(self, base: str, study: str | None) -> None:
        self._base, self._study = base, study

    def __call__(self, page: str, /, **values: object) -> str:
        query = urlencode(_query(values))
        return f"{self._base}{self._study}/{page}{'?' * bool(query)}{query}"

    def of(self, study: str) -> "LiveLinks":
        return LiveLinks(self._base, study)


class ReportLinks:
    """Asking for a link puts its page in the report, while there is room."""

    def __init__(self) -> None:
        self.unwritten: deque[tuple[str, str, Query]] = deque()
        self._anchors: set[str] = set()
        self._counts: Counter[tuple[str, ...]] = Counter()

    def __call__(self, page: str, /, **values: object) -> str | None:
        query = _query(values)
        anchor, kind = "-".join([page, *query.values()]), (page, *query)
        if anchor not in self._anchors:
            if query and self._counts[kind] >= _MOST_IN_REPORT.get(kind, 0):
                return None
            self._counts[kind] += 1
            self._anchors.add(anchor)
            self.unwritten.append((anchor, page, query))
        return f"#{anchor}"
