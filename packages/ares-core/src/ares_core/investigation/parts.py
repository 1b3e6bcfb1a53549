"""A closed investigation, read and written a candidate at a time. A whole one can take 100 MB."""

from collections.abc import Iterable, Iterator
from io import BytesIO

from msgspec import Raw
from msgspec.structs import replace

from ares_core.canonical import pretty
from ares_core.investigation.events import InvestigationClosed
from ares_core.investigation.views import Candidate, Investigation
from ares_core.ledger.entries import Entry, decoder_of

_KEY = b'\n  "candidates": ['


class _Undecoded(Investigation, frozen=True, kw_only=True):
    candidates: tuple[Raw, ...]  # type: ignore[assignment]


class _Closed(InvestigationClosed, frozen=True, kw_only=True):
    result: _Undecoded


def in_parts(entry: Entry) -> tuple[Investigation, Iterator[Candidate]]:
    """The result with no candidates, and those."""
    result = entry.event(_Closed).result
    return replace(result, candidates=()), map(decoder_of(Candidate).decode, result.candidates)


def result_file(result: Investigation, candidates: Iterable[Candidate]) -> bytes:
    """What `pretty` gives for `result` with these candidates."""
    before, after = pretty(replace(result, candidates=())).split(_KEY)
    file, comma = BytesIO(), b""
    file.write(before + _KEY)
    for candidate in candidates:
        file.write(comma + (b"\n" + pretty(candidate)[:-1]).replace(b"\n", b"\n    "))
        comma = b","
    file.write((b"\n  " if comma else b"") + after)
    return file.getvalue()
