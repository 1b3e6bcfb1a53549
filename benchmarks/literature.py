"""Importing and de-duplicating, beside BibDedupe, and what commands cost in a large study.

Usage: python benchmarks/literature.py [--no-peer] [--rounds N]. The records are synthetic, and a
quarter of them are respelt copies. No service is asked. The large imports are timed once.
"""

import argparse
import csv
import random
import shutil
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import accumulate
from pathlib import Path

from harness import ARES, peers, print_header, print_row, side_by_side, time_once

PEER = """
import sys, pandas
from bib_dedupe.bib_dedupe import merge
merge(pandas.read_csv(sys.argv[1], dtype=str), verbosity_level=0).to_csv(sys.argv[2])
"""


def records(count):
    chance = random.Random(count)

    def word():
        syllables = range(chance.randint(2, 4))
        return "".join(chance.choice("bcdfgklmnprstv") + chance.choice("aeiou") for _ in syllables)

    vocabulary = [word() for _ in range(20_000)]
    frequencies = list(accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))
    names, journals = vocabulary[-5000:], vocabulary[:300]

    def text(length):
        return " ".join(chance.choices(vocabulary, cum_weights=frequencies, k=length))

    originals = []
    for number in range(count):
        if number % 4 == 3:
            copy = chance.choice(originals)
            yield copy | {"ID": f"k{number}", "title": f"{copy['title'].upper()}. [Review]"}
            continue
        page = chance.randint(1, 900)
        authors = chance.sample(names, chance.randint(1, 6))
        originals.append(
            {
                "ID": f"k{number}",
                "ENTRYTYPE": "article",
                "title": text(chance.randint(6, 14)).capitalize(),
                "author": " and ".join(f"{name.title()}, {word().title()}" for name in authors),
                "year": chance.randint(1995, 2025),
                "journal": f"Journal of {chance.choice(journals).title()}",
                "volume": chance.randint(1, 80),
                "pages": f"{page}--{page + chance.randint(1, 20)}",
                "abstract": text(120),
            }
        )
        yield originals[-1]


def write_files(folder, count):
    """In another process, since a child's peak memory starts at its parent's."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(write_here, folder, count).result()


def write_here(folder, count):
    bib, table = folder / f"{count}.bib", folder / f"{count}.csv"
    with bib.open("w") as entries, table.open("w", newline="") as rows:
        writer = None
        for record in records(count):
            if writer is None:
                writer = csv.DictWriter(rows, record)
                writer.writeheader()
            writer.writerow(record)
            fields = "".join(f",\n  {name} = {{{record[name]}}}" for name in list(record)[2:])
            entries.write(f"@article{{{record['ID']}{fields}\n}}\n\n")
    return bib, table


def ares(*words):
    subprocess.run([ARES, *map(str, words)], check=True, stdout=subprocess.DEVNULL)


def import_anew(study, bib):
    shutil.rmtree(study, ignore_errors=True)
    ares("init", study, "--question", "How fast?", "--autonomy", "auto")
    return time_once([ARES, "lit", "import", study, bib])


def row(name, timing, note=""):
    print_row(name, f"{timing.seconds:.2f}", f"{timing.peak_mb:.0f}", note)


def main(folder, *, with_peer, rounds):
    study = folder / "study"
    print_header("What", "Seconds", "Peak MB", "Ratio")
    bib, table = write_files(folder, 2000)
    if with_peer:
        python = peers("bib-dedupe==0.11.0") / "python"
        peer = partial(time_once, [python, "-c", PEER, table, folder / "merged.csv"])
        ours, theirs = side_by_side(partial(import_anew, study, bib), peer, rounds=rounds)
        row("Import 2,000", ours)
        row("BibDedupe, 2,000", theirs, f"{theirs.seconds / ours.seconds:.1f}x ares")
    small, large = (import_anew(study, write_files(folder, n)[0]) for n in (5000, 50_000))
    row("Import 5,000", small)
    row("Import 50,000", large, f"{large.seconds / small.seconds:.1f}x 5,000")

    row("Import 133,000 as 100,000", import_anew(study, write_files(folder, 133_000)[0]))
    (folder / "scope.json").write_text('{"question": "How fast?"}')
    (folder / "one.bib").write_text("@book{one, title = {One more book}}")
    ares("scope", study, "--file", folder / "scope.json")
    for words in ("lit screen k1 --include", "status", "lit list", "lit list --rank"):
        (timing,) = side_by_side(
            partial(time_once, [ARES, *words.split()], cwd=study), rounds=rounds
        )
        row(f"`{words}` at 100,000", timing)
    row("Import 1 at 100,000", time_once([ARES, "lit", "import", study, folder / "one.bib"]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), with_peer=not options.no_peer, rounds=options.rounds)
