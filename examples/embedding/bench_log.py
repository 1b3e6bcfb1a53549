"""A tool of its own that keeps its records in a study's ledger: instrument calibrations.

    python bench_log.py STUDY INSTRUMENT OFFSET

Its events share the study's hash chain, lock and order. ares keeps them, lists them in `ares log`
and checks them in `ares verify`, without knowing what they mean.
"""

import sys

from ares_core import Refusal
from ares_core.ledger.entries import Entry
from ares_core.ledger.state import Projection, State
from ares_core.records import Event
from ares_executor import Study

LARGEST_DRIFT = 0.5


class Calibrated(Event, frozen=True, kw_only=True):
    # A tag is stored for ever. Starting it with the tool's name keeps it apart from those of ares.
    tag = "bench.calibrated"

    instrument: str
    offset: float


class Calibrations(Projection):
    reads = (Calibrated,)

    offsets: dict[str, float] = {}

    def evolve(self, event: Calibrated, entry: Entry) -> None:
        self.offsets[event.instrument] = event.offset


def decide_calibrate(state: State, instrument: str, offset: float) -> list[Event]:
    """A pure decision. It runs under the ledger's lock, and so sees every other writer's events."""
    last = state[Calibrations].offsets.get(instrument, 0.0)
    if not abs(offset - last) <= LARGEST_DRIFT:
        raise Refusal("drifted", f"{instrument} moved from {last} to {offset}.", "Service it.")
    return [Calibrated(instrument=instrument, offset=offset)]


def main(folder: str, instrument: str, offset: str) -> None:
    with Study.open(folder).session() as session:
        session.commit(lambda state: decide_calibrate(state, instrument, float(offset)))
        print(session.state[Calibrations].offsets)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    try:
        main(*sys.argv[1:])
    except Refusal as refusal:
        sys.exit(str(refusal))
