"""`ares compare` on tables of growing size. Linear growth keeps the time for each row level."""

import random
import tempfile
from functools import partial
from pathlib import Path

from harness import ARES, print_header, print_row, side_by_side, time_once

METHODS = 20


def write_table(path, rows):
    noise = random.Random(0)
    with path.open("w") as file:
        file.write("method,seed,value\n")
        for row in range(rows):
            file.write(f"m{row % METHODS},{row // METHODS},{noise.gauss(3.28, 0.001):.6f}\n")


def main():
    print_header("Rows", "Seconds", "Microseconds a row", "Peak MB")
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "scores.csv"
        command = [ARES, "compare", table, "--baseline", "m0", "--direction", "min", "--paired"]
        for rows in (10_000, 100_000, 1_000_000):
            write_table(table, rows)
            ((seconds, peak_mb),) = side_by_side(partial(time_once, command), rounds=3)
            print_row(f"{rows:,}", f"{seconds:.2f}", f"{seconds / rows * 1e6:.1f}", round(peak_mb))


if __name__ == "__main__":
    main()
