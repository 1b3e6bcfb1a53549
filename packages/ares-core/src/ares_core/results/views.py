from typing import Literal

from ares_core.records import Record
from ares_core.results.events import MethodSummary

Reason = Literal["failed-runs", "too-few-runs", "no-spread", "below-margin", "not-significant"]


class Comparison(Record, frozen=True, kw_only=True):
    task: str | None
    method: str
    n: int
    """The method's scores that were used. When paired, the pairs."""
    failures: int
    delta: float | None
    """Positive is better, whatever the direction."""
    interval: tuple[float, float] | None
    p: float | None
    p_adjusted: float | None
    verdict: Literal["better", "not-shown"]
    reason: Reason | None
    mean: float | None
    baseline_mean: float | None
    baseline_n: int
    baseline_failures: int
    unpaired: int
    """Seeds that only one of the two has, which a paired test leaves out."""


class Comparisons(Record, frozen=True, kw_only=True):
    comparisons: tuple[Comparison, ...]
    baseline: str
    direction: Literal["max", "min"]
    test: Literal["paired", "welch"]
    alpha: float
    confidence: float
    """Of each interval taken alone. Only `pAdjusted` allows for the other methods."""
    tasks_without_baseline: tuple[str, ...]


class Imported(Record, frozen=True, kw_only=True):
    name: str
    label: Literal["imported"]
    file: str
    """The study's copy."""
    sha256: str
    format: str
    metric: str
    rows: int
    failed: int
    methods: tuple[MethodSummary, ...]


class Export(Record, frozen=True, kw_only=True):
    format: str
    rows: int
    path: str | None = None
    lines: tuple[str, ...] = ()
    """The table itself, when it was not written to a file."""
