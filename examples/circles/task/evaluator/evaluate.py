"""Score a packing in exact arithmetic."""

import json
import os
import re
from fractions import Fraction
from itertools import combinations
from pathlib import Path

COUNT = 26
# A bounded form, since a number such as 1e999999999 would take Fraction for ever.
NUMBER = re.compile(r"-?\d{1,3}(\.\d{1,40})?([eE][-+]?\d{1,2})?")


def read(text):
    rows = [line.split() for line in text.splitlines() if line.strip()]
    is_sound = all(len(row) == 3 and all(map(NUMBER.fullmatch, row)) for row in rows)
    if len(rows) != COUNT or not is_sound:
        raise SystemExit(f"circles.txt must have {COUNT} lines of three decimal numbers")
    return [tuple(map(Fraction, row)) for row in rows]


def violations(circles):
    outside = sum(not 0 < r <= min(x, y, 1 - x, 1 - y) for x, y, r in circles)
    pairs = combinations(circles, 2)
    return outside + sum(
        (x - u) ** 2 + (y - v) ** 2 < (r + s) ** 2 for (x, y, r), (u, v, s) in pairs
    )


def main():
    circles = read(Path(os.environ["ARES_CANDIDATE"], "circles.txt").read_text())
    faults = violations(circles)
    metrics = {"radii": 0 if faults else float(sum(r for _, _, r in circles)), "violations": faults}
    Path(os.environ["ARES_RESULT"], "metrics.json").write_text(json.dumps(metrics))


if __name__ == "__main__":
    main()
