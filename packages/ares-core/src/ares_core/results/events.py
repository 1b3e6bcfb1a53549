from collections.abc import Iterable

from ares_core.records import Event, Record


class MethodSummary(Record, frozen=True, kw_only=True):
    task: str | None = None
    method: str
    n: int
    failures: int
    mean: float | None = None
    deviation: float | None = None


class ResultsImported(Event, frozen=True, kw_only=True):
    """Scores that ares did not observe. They are no attempts, so no rule can count them."""

    tag = "results.imported"

    name: str
    source: str
    """The name of the file that was read."""
    sha256: str
    """The blob that holds that file."""
    format: str
    metric: str
    methods: tuple[MethodSummary, ...]

    @property
    def failed(self) -> int:
        return sum(each.failures for each in self.methods)

    @property
    def rows(self) -> int:
        return sum(each.n for each in self.methods) + self.failed

    def describe(self) -> str:
        return f"{self.name}: {self.rows} rows of {self.source}, {self.failed} failed"

    def blobs(self) -> Iterable[str]:
        return (self.sha256,)
