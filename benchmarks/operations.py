"""Time and peak memory of every catalog operation, through the library, the CLI and MCP. On Linux.

One scripted walk through a study's life runs once for each interface and size, on a copy of a study
that holds that many attempts and the rest in proportion. Each case is timed once. The library and
the MCP server live through the walk, so their times include a subject's first import, and their
memory what earlier calls left. Every row goes to a TSV file.
"""

import argparse
import re
import sys
import tempfile
from pathlib import Path

from harness import DATA, HERE

INTERFACES = ("library", "cli", "mcp")


def main(options):
    # Worker processes import this module again, and their memory must not include the walk's.
    sys.path.insert(0, str(HERE.parent / "tests"))
    from operations_bench import walked
    from operations_report import print_summary, write_rows

    rows = []
    for size in sorted(options.sizes):
        with tempfile.TemporaryDirectory() as scratch:
            for found in walked(Path(scratch).resolve(), size, options):
                rows += found
                write_rows(rows, options.out)
    print_summary(rows)
    print(f"\nEvery row is in {options.out}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[100, 2000, 20_000], metavar="N")
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument(
        "--only",
        type=re.compile,
        default="",
        metavar="REGEX",
        help="time the operations whose names match; the others still run, through the library",
    )
    parser.add_argument("--out", type=lambda p: Path(p).resolve(), default=DATA / "operations.tsv")
    main(parser.parse_args())
