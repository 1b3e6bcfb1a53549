"""Student's t distribution, for any positive degrees of freedom."""

import math
from functools import lru_cache
from itertools import count

_TOLERANCE = 1e-15


def survival(t: float, freedom: float) -> float:
    """P(T > t), to full relative precision far out in the tail."""
    if t < 0:
        return 1 - survival(-t, freedom)
    ratio = t * t / freedom
    if ratio == 0:
        return 0.5
    if math.isinf(ratio):
        return 0.0
    # The tail is half the regularised incomplete beta function I_x(a, 1/2).
    a, x, rest = freedom / 2, 1 / (1 + ratio), ratio / (1 + ratio)
    front = math.exp(math.log(rest) / 2 - a * math.log1p(ratio) - _log_beta(a))
    if x < (a + 1) / (a + 2.5):
        return front * _beta_fraction(a, 0.5, x) / freedom
    return 0.5 - front * _beta_fraction(0.5, a, rest)


def quantile(probability: float, freedom: float) -> float:
    return -critical(probability, freedom)


@lru_cache(maxsize=1024)
def critical(tail: float, freedom: float) -> float:
    """The t that is exceeded with probability `tail`."""
    if not 0 < tail < 1:
        raise ValueError(f"a probability must lie between 0 and 1, not {tail}")
    if tail > 0.5:
        return -critical(1 - tail, freedom)
    # The tail is convex, so Newton's steps from zero approach the root from below.
    t = 0.0
    while (step := (survival(t, freedom) - tail) / _density(t, freedom)) > 1e-13 * t:
        t += step
    return t


def _density(t: float, freedom: float) -> float:
    log_kernel = -(freedom + 1) / 2 * math.log1p(t * t / freedom)
    return math.exp(log_kernel - _log_beta(freedom / 2)) / math.sqrt(freedom)


def _log_beta(a: float) -> float:
    """log B(a, 1/2). For a large `a` the log-gammas would cancel, so their series is used."""
    if a < 1000:
        return math.lgamma(a) + math.lgamma(0.5) - math.lgamma(a + 0.5)
    return math.log(math.pi / a) / 2 + 1 / (8 * a) - 1 / (192 * a**3)


def _beta_fraction(a: float, b: float, x: float) -> float:
    """The continued fraction of DLMF 8.17.22, by Lentz's method."""
    value, upper, lower = 1.0, 1.0, 0.0
    for index in count(1):
        m = index // 2
        numerator = -(a + m) * (a + b + m) if index % 2 else m * (b - m)
        term = numerator * x / ((a + index - 1) * (a + index))
        lower = 1 / (1 + term * lower)
        upper = 1 + term / upper
        value *= upper * lower
        if index % 2 and abs(upper * lower - 1) < _TOLERANCE:
            break
    return 1 / value
