"""One question, asked one way everywhere: is the candidate better than the baseline?

The test is one-sided at level `alpha`. Its interval is the two-sided one at 1 - 2 alpha, which is
the one that matches: its lower end is above zero exactly when p is below alpha.
"""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from ares_core.statistics import student
from ares_core.statistics.samples import deviation, finite, mean

Direction = Literal["max", "min"]

DEFAULT_ALPHA = 0.05
_ROUNDING_ULPS = 4


class Gain(NamedTuple):
    """How much better the candidate is. Positive is better, whatever the metric's direction.

    With too few values, or no spread among them, there is nothing to test, and all but `delta`
    are None.
    """

    delta: float
    error: float | None = None
    """The standard error of `delta`."""
    freedom: float | None = None

    @property
    def p(self) -> float | None:
        """The chance of a gain this large when the candidate is no better."""
        if self.error is None or self.freedom is None:
            return None
        return student.survival(self.delta / self.error, self.freedom)

    def interval(self, alpha: float = DEFAULT_ALPHA) -> tuple[float, float] | None:
        if self.error is None or self.freedom is None:
            return None
        reach = student.critical(alpha, self.freedom) * self.error
        return finite(self.delta - reach), finite(self.delta + reach)


def confidence(alpha: float) -> float:
    """The coverage of the interval that matches a test at `alpha`."""
    return round(1 - 2 * alpha, 12)


def advantage(candidate: float, baseline: float, direction: Direction) -> float:
    return finite(candidate - baseline if direction == "max" else baseline - candidate)


def paired(candidate: Sequence[float], baseline: Sequence[float], direction: Direction) -> Gain:
    """The paired t-test. The two sequences hold one value for each seed, in the same order."""
    delta = advantage(mean(candidate), mean(baseline), direction)
    differences = [ours - theirs for ours, theirs in zip(candidate, baseline, strict=True)]
    if any(map(math.isinf, differences)):
        differences = list(map(finite, differences))
    if _is_constant(differences, rounding := _rounding(candidate, baseline)):
        return Gain(delta if abs(delta) > rounding else 0.0)
    count = len(differences)
    return Gain(delta, deviation(differences) / math.sqrt(count), count - 1)


def welch(candidate: Sequence[float], baseline: Sequence[float], direction: Direction) -> Gain:
    """Welch's t-test, for runs that share no seeds. Neither sequence may be empty."""
    delta = advantage(mean(candidate), mean(baseline), direction)
    samples, rounding = (candidate, baseline), _rounding(candidate, baseline)
    if min(map(len, samples)) < 2 or all(_is_constant(each, rounding) for each in samples):
        return Gain(delta if abs(delta) > rounding else 0.0)
    errors = [deviation(each) / math.sqrt(len(each)) for each in samples]
    error = finite(math.hypot(*errors))
    shares = zip(errors, samples, strict=True)
    return Gain(delta, error, 1 / sum((own / error) ** 4 / (len(each) - 1) for own, each in shares))


def _rounding(candidate: Sequence[float], baseline: Sequence[float]) -> float:
    """0.9 - 0.8 and 0.8 - 0.7 differ as floats. That is no spread, and must not pass a test."""
    largest = max(max(candidate), max(baseline), -min(candidate), -min(baseline))
    return max(_ROUNDING_ULPS * math.ulp(largest), 1e-300)


def _is_constant(values: Sequence[float], rounding: float) -> bool:
    return max(values) - min(values) <= rounding
