"""From the attempts' scores to the closed results, and from those to the paper's text."""

import gc
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict

from ares_core.ablation.decisions import ablation_of
from ares_core.ablation.events import AblationClosed
from ares_core.ablation.state import Ablations
from ares_core.attempts.state import Attempts
from ares_core.design.selection import FINAL
from ares_core.final.events import FinalClosed
from ares_core.final.state import Finals, changes_since
from ares_core.final.verdict import judge
from ares_core.investigation.closing import investigation_of
from ares_core.investigation.counting import evidence_of
from ares_core.investigation.events import InvestigationClosed
from ares_core.investigation.state import Investigations
from ares_core.ledger.chain import Position
from ares_core.ledger.state import State
from ares_core.paper.check import Paper
from ares_core.paper.recomputing import fields_of, recompute, same_evidence, same_numbers
from ares_core.paper.state import Builds


class Recomputed(NamedTuple):
    differences: list[str]
    evidence_sha256: str | None = None
    numbers: int = 0
    exhibits: int = 0
    notes: tuple[str, ...] = ()


class _Counted(msgspec.Struct):
    """As much of a paper's evidence file as is counted here."""

    placeholders: list[dict[str, Any]] = []
    exhibits: list[msgspec.Raw] = []


def recompute_paper(state: State, read_blob: Callable[[str], bytes]) -> Recomputed:
    """Of the latest build. Without one, only the closed results are worked out again."""
    build = state[Builds].latest
    if build is None:
        return Recomputed(list(_result_differences(state)), notes=("No paper has been built.",))
    if differences := recompute(state, build, read_blob):
        return Recomputed(differences)
    # Each past state holds every attempt, so it must go before the next is folded. A paper's facts
    # refer to each other, and would keep theirs alive.
    gc.collect()
    differences = list(_result_differences(State(state.source, build.ledger)))
    stored = read_blob(build.evidence_sha256)
    evidence = msgspec.json.decode(stored, type=_Counted)
    inputs = {path: read_blob(digest) for path, digest in build.inputs.items()}
    today = Paper.of(state, build.manuscript, inputs.get)
    is_behind = bool(today.findings) or not same_evidence(stored, today.evidence_file)
    return Recomputed(
        differences,
        build.evidence_sha256,
        sum(each["kind"] == "number" for each in evidence.placeholders),
        len(evidence.exhibits),
        ("The study has changed since the paper was built, in ways that the paper would show.",)
        * is_behind,
    )


def _result_differences(state: State) -> Iterator[str]:
    phases = (
        (state[Investigations].latest, InvestigationClosed, investigation_of),
        (state[Ablations].latest, AblationClosed, ablation_of),
        (state[Finals].latest, FinalClosed, _verdict_of),
    )
    for closure, kind, work_out in phases:
        if closure:
            fresh = work_out(State(state.source, Position(closure.offset, 0, "")))
            stored = asdict(state.entry_at(closure.offset).event(kind))["result"]
            if not _agrees(fields_of(stored), fields_of(fresh)):
                yield f"{closure.path} is not what its attempts' scores give."
            del fresh, stored


def _verdict_of(state: State) -> object:
    stakes = state[Finals].stakes
    rows = evidence_of(state[Attempts], FINAL).rows
    return judge(stakes, rows, changes_since(state, stakes)) if stakes else {}


def _agrees(stored: dict[str, Any], fresh: dict[str, Any]) -> bool:
    # An adopted final was judged without a test, and is labelled so.
    is_untested = not stored.get("tested") and fresh.get("reason") == "not-significant"
    return (
        (is_untested or stored.get("status") == fresh.get("status"))
        and _winner_of(stored) == _winner_of(fresh)
        and same_numbers(stored, fresh)
    )


def _winner_of(result: dict[str, Any]) -> object:
    winner = fields_of(result.get("winner"))
    return winner["commit"] if isinstance(winner, dict) else winner
