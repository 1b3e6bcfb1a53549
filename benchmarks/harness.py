"""Timing whole processes side by side, with peers in an environment of their own."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
DATA = HERE / ".data"
ARES = str(Path(sys.executable).with_name("ares"))


class Timing(NamedTuple):
    seconds: float
    peak_mb: float


def peers(*requirements):
    """The bin folder of an environment that holds these pinned packages."""
    folder = HERE / ".peers" / "+".join(requirements)
    if not (folder / ".ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *requirements], check=True)
        (folder / ".ready").touch()
    return folder / "bin"


def time_once(command, **options):
    began = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, **options)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Timing(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def side_by_side(*contestants, rounds=5):
    """Take turns, so that drift hits all alike. Each is a function that returns a `Timing`.

    Returns each one's median time and highest memory. A first round warms up and is not counted.
    """
    results = [[run() for run in contestants] for _ in range(rounds + 1)][1:]
    return [
        Timing(
            statistics.median(each.seconds for each in column), max(each.peak_mb for each in column)
        )
        for column in zip(*results, strict=True)
    ]


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles):
    print_row(*titles)
    print_row(*["---"] * len(titles))
