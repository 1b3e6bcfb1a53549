"""The rows of the operations benchmark, as a file and as a summary."""

import csv
import statistics
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from harness import print_header, print_row

# The clock ticks every 10 ms, and two timings of one case may differ by half.
LEAST_CPU_SECONDS = 0.02
NOISE = 1.5


class Row(NamedTuple):
    operation: str
    case: str
    interface: str
    attempts: int
    seconds: float | None = None
    cpu_seconds: float | None = None
    peak_mb: float | None = None
    untimed: str = ""
    """Why it was not timed."""

    @property
    def title(self):
        return f"`{self.operation}` {self.case}".strip()


def write_rows(rows, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(Row._fields)
        writer.writerows([round(v, 4) if isinstance(v, float) else v for v in row] for row in rows)


def print_summary(rows):
    timed = [row for row in rows if not row.untimed]
    print_header("Interface", "Attempts", "Cases", "Median ms", "Slowest", "Highest memory")
    for (interface, size), group in _grouped(timed, lambda r: (r.interface, r.attempts)).items():
        slowest, largest = max(group, key=_seconds), max(group, key=lambda row: row.peak_mb)
        print_row(
            *(interface, f"{size:,}", len(group)),
            f"{1000 * statistics.median(map(_seconds, group)):.0f}",
            f"{slowest.title}, {slowest.seconds:.1f} s",
            f"{largest.title}, {largest.peak_mb:.0f} MB",
        )

    print()
    print_header("Slowest", "Interface", "Attempts", "Seconds", "Peak MB")
    worst = [max(group, key=_seconds) for group in _grouped(timed, lambda r: r.operation).values()]
    for row in sorted(worst, key=_seconds, reverse=True)[:10]:
        print_row(
            row.title,
            row.interface,
            f"{row.attempts:,}",
            f"{row.seconds:.2f}",
            f"{row.peak_mb:.0f}",
        )

    print()
    if steps := list(superlinear(timed)):
        print_header("Grows faster than its input", "Interface", "Attempts", "CPU seconds")
    else:
        print(f"No case's CPU time grows more than {NOISE} times as fast as its input.")
    for small, large in steps:
        print_row(
            *(small.title, small.interface, f"{small.attempts:,} to {large.attempts:,}"),
            f"{small.cpu_seconds:.2f} to {large.cpu_seconds:.2f}",
        )

    for reason, group in _grouped(
        [row for row in rows if row.untimed], lambda r: r.untimed
    ).items():
        names = ", ".join(dict.fromkeys(f"`{row.operation}`" for row in group))
        print(f"\nNot timed everywhere, since {reason}: {names}.")


def superlinear(rows):
    for group in _grouped(rows, lambda row: (row.title, row.interface)).values():
        for small, large in pairwise(group):
            linear = max(small.cpu_seconds, LEAST_CPU_SECONDS) * large.attempts / small.attempts
            if large.cpu_seconds > NOISE * linear:
                yield small, large


def _seconds(row):
    return row.seconds


def _grouped(rows, key):
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups
