"""From the attempts' scores to the closed results, and from those to the paper's text."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from msgspec import to_builtins

from ares_core.ablation.decisions import ablation_of
from ares_core.ablation.events import AblationClosed
from ares_core.ablation.state import Ablations
from ares_core.attempts.state import Attempts
from ares_core.final.events import FinalClosed
from ares_core.final.state import FINAL, Finals, changes_since
from ares_core.final.verdict import judge
from ares_core.investigation.closing import investigation_of
from ares_core.investigation.counting import evidence_of
from ares_core.investigation.events import InvestigationClosed
from ares_core.investigation.state import Investigations
from ares_core.ledger.chain import Position
from ares_core.ledger.state import State
from ares_core.paper.building import recompute
from ares_core.paper.check import Paper
from ares_core.paper.state import Builds


class Recomputed(NamedTuple):
    differences: list[str]
    evidence_sha256: str | None = None
    numbers: int = 0
    exhibits: int = 0
    notes: tuple[str, ...] = ()


def recompute_paper(state: State, read_blob: Callable[[str], bytes]) -> Recomputed:
    """Of the latest build. Without one, only the closed results are worked out again."""
    build = state[Builds].latest
    if build is None:
        return Recomputed(list(_result_differences(state)), notes=("No paper has been built.",))
    if differences := recompute(state, build, read_blob):
        return Recomputed(differences)
    then = State(state.source, build.ledger)
    inputs = {path: read_blob(digest) for path, digest in build.inputs.items()}
    paper, today = (Paper.of(each, build.manuscript, inputs.get) for each in (then, state))
    is_behind = bool(today.findings) or today.evidence_sha256 != build.evidence_sha256
    return Recomputed(
        list(_result_differences(then)),
        build.evidence_sha256,
        sum(each.kind == "number" for each in paper.evidence.placeholders),
        len(paper.evidence.exhibits),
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
            before = State(state.source, Position(closure.offset, 0, ""))
            stored = to_builtins(state.entry_at(closure.offset).event(kind))["result"]
            if not _agrees(stored, to_builtins(work_out(before))):
                yield f"{closure.path} is not what its attempts' scores give."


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
        and _same_numbers(stored, fresh)
    )


def _winner_of(result: dict[str, Any]) -> object:
    winner = result.get("winner")
    return winner["commit"] if isinstance(winner, dict) else winner


def _same_numbers(stored: object, fresh: object) -> bool:
    """To within rounding, which differs between machines. Wording may differ between releases."""
    if isinstance(stored, dict) and isinstance(fresh, dict):
        return all(_same_numbers(stored[key], fresh[key]) for key in stored.keys() & fresh.keys())
    if isinstance(stored, list | tuple) and isinstance(fresh, list | tuple):
        return len(stored) == len(fresh) and all(map(_same_numbers, stored, fresh))
    if isinstance(stored, bool | str | None):
        return True
    if isinstance(stored, int | float) and isinstance(fresh, int | float):
        return math.isclose(stored, fresh, rel_tol=1e-9)
    return False
