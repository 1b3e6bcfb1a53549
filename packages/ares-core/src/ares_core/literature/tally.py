"""The counts and bindings of the literature, which stay cheap however many candidates there are."""

from binascii import b2a_base64
from zlib import crc32

import msgspec

from ares_core.canonical import sha256, utf16_order
from ares_core.ledger.entries import Entry
from ares_core.ledger.state import Projection
from ares_core.ledger.table import Table
from ares_core.literature.events import (
    Added,
    BibWritten,
    CardSet,
    Checked,
    Expanded,
    Imported,
    Lapsed,
    Merged,
    RetractionAcknowledged,
    Round,
    ScopeSet,
    Screened,
    Searched,
    Split,
    Vouched,
    WatchSet,
)
from ares_core.records import Event

SCOPE = "scope.json"
WATCH = "literature/watch.json"
BIB = "refs/references.bib"
ROUNDS = (Searched, Imported, Added, Expanded)


def short_hash(name: str) -> str:
    """In base 64, so that a `Table` has 4,096 groups, and a look-up decodes few long rows."""
    return b2a_base64(crc32(name.encode()).to_bytes(4))[:6].decode()


def slot(name: str) -> str:
    """A key for a `Table`, which needs its keys to start with a hash."""
    return short_hash(name)[:2] + name


class Tally(Projection):
    reads = (
        *ROUNDS,
        *(ScopeSet, WatchSet, Merged, Split, Screened, Checked, Lapsed),
        *(RetractionAcknowledged, Vouched, CardSet, BibWritten),
    )

    scope: str | None = None
    watch: str | None = None
    rounds: int = 0
    found: int = 0
    dropped: int = 0
    candidates: int = 0
    included: dict[str, bool] = {}
    """An ordered set, so that two replays give the same cache."""
    excluded: Table[bool] = msgspec.field(default_factory=Table)
    excluded_count: int = 0
    checks: dict[str, tuple[bool, bool, bool]] = {}
    """Whether each checked candidate is sound, is retracted, and awaits an answer."""
    cards: dict[str, int] = {}
    """The offset of each candidate's latest card."""
    bib_sha256: str | None = None
    bib_offset: int = 0
    bib_is_current: bool = False

    def evolve(self, event: Event, entry: Entry) -> None:
        match event:
            case ScopeSet():
                self.scope = event.text
            case WatchSet():
                self.watch = event.text
            case Round():
                self.rounds = max(self.rounds, event.round)
                self.found += event.added + event.merged + event.dropped
                self.dropped += event.dropped
                self.candidates += event.added
            case Merged():
                self.candidates -= 1
                self._unscreen(event.id)
                self.checks.pop(event.id, None)
                self.cards.pop(event.id, None)
            case Split():
                self.candidates += 1
            case Screened():
                self._screen(event)
            case Checked():
                for id, each in event.results.items():
                    self._check(
                        id, (each.is_sound, each.retraction is not None, each.awaits_answer)
                    )
            case Lapsed():
                for id in event.ids:
                    self._check(id, None)
            case RetractionAcknowledged() | Vouched():
                self.bib_is_current = False
            case CardSet():
                self.cards[event.id] = entry.offset
            case BibWritten():
                self.bib_sha256, self.bib_offset = event.sha256, entry.offset
                self.bib_is_current = True

    def screen_binding(self) -> str | None:
        return sha256("\n".join(sorted(self.included, key=utf16_order))) if self.included else None

    def _screen(self, event: Screened) -> None:
        for id in event.ids:
            self._unscreen(id)
            if event.decision == "include":
                self.included[id] = True
                self.bib_is_current = False
            else:
                self.excluded[slot(id)] = True
                self.excluded_count += 1

    def _unscreen(self, id: str) -> None:
        self.excluded_count -= self.excluded.pop(slot(id), False)
        if self.included.pop(id, False):
            self.bib_is_current = False

    def _check(self, id: str, outcome: tuple[bool, bool, bool] | None) -> None:
        if self.checks.pop(id, None) != outcome and id in self.included:
            self.bib_is_current = False
        if outcome:
            self.checks[id] = outcome
