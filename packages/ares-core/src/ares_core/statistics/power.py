"""How many seeds the paired test needs, when every run has noise of its own.

Noise that both sides of a pair share cancels, and then fewer seeds do. The noncentral t is taken
as a shifted central one, which is right to within a seed.
"""

import math
from bisect import bisect_left

from ares_core.statistics import student

POWER = 0.8
MOST_SEEDS = 1_000_000


def detectable_gain(deviation: float, seeds: int, alpha: float) -> float:
    """The true gain that passes the test with probability `POWER`."""
    reach = student.critical(alpha, seeds - 1) + student.quantile(POWER, seeds - 1)
    return reach * deviation * math.sqrt(2 / seeds)


def seeds_needed(gain: float, deviation: float, alpha: float) -> int | None:
    """None when even `MOST_SEEDS` would not do."""
    counts = range(2, MOST_SEEDS + 1)
    at = bisect_left(counts, True, key=lambda n: detectable_gain(deviation, n, alpha) <= gain)
    return counts[at] if at < len(counts) else None
