"""Put the centres on a grid, shake them, and give each circle the room that it has."""

import math
import os
import random
from pathlib import Path

COUNT = 26
COLUMNS = 6
SHAKES = 0
STEP = 0.05
MARGIN = 1e-12


def radii_of(centres):
    """Half way to the nearest centre, and then as far as the others have left."""
    gaps = [[math.dist(one, other) for other in centres] for one in centres]
    walls = [min(x, y, 1 - x, 1 - y) for x, y in centres]
    radii = [min(walls[at], sorted(row)[1] / 2) for at, row in enumerate(gaps)]
    for at, row in enumerate(gaps):
        radii[at] = min(
            walls[at], *(row[other] - radii[other] for other in range(COUNT) if other != at)
        )
    return [radius - MARGIN for radius in radii]


def pack():
    rows = math.ceil(COUNT / COLUMNS)
    centres = [
        ((at % COLUMNS + 0.5) / COLUMNS, (at // COLUMNS + 0.5) / rows) for at in range(COUNT)
    ]
    radii, generator = radii_of(centres), random.Random(0)
    for _ in range(SHAKES):
        moved, at = list(centres), generator.randrange(COUNT)
        moved[at] = tuple(each + generator.gauss(0, STEP) for each in moved[at])
        grown = radii_of(moved)
        if min(grown) > 0 and sum(grown) > sum(radii):
            centres, radii = moved, grown
    return [(x, y, radii[at]) for at, (x, y) in enumerate(centres)]


if __name__ == "__main__":
    lines = (f"{x!r} {y!r} {radius!r}\n" for x, y, radius in pack())
    Path(os.environ["ARES_OUT"], "circles.txt").write_text("".join(lines))
