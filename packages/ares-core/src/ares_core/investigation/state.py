from collections.abc import Iterable, Iterator

from ares_core.attempts.conditions import Basis
from ares_core.attempts.state import Attempts
from ares_core.canonical import digest
from ares_core.design.events import SelectionSet
from ares_core.ideas.state import Ideas
from ares_core.investigation.closed import Closed, Closure
from ares_core.investigation.events import (
    CandidateDropped,
    CandidateReinstated,
    ClosedInFull,
    InvestigationClosed,
)
from ares_core.investigation.parts import in_parts, result_file
from ares_core.investigation.rules import Metric, Terms, terms_of
from ares_core.investigation.views import Drop, Investigation, Outcome, Winner
from ares_core.ledger.entries import Entry
from ares_core.ledger.state import Projection, State
from ares_core.records import Event, StudyFile
from ares_core.refusal import Refusal


class Finding(Closure, frozen=True, kw_only=True):
    """Enough of a closed investigation for `status` and the later phases."""

    metric: Metric
    winner: Winner | None
    reason: str | None
    commits: tuple[str, ...]
    candidates_tried: int
    confidence: float
    sandboxed: bool


class Investigations(Projection):
    reads = (InvestigationClosed, CandidateDropped, CandidateReinstated, SelectionSet)

    latest: Finding | None = None
    drops: dict[str, dict[str, Drop]] = {}
    """By the hash of a basis, and then by commit."""
    race_revision: str = ""

    def evolve(self, event: Event, entry: Entry) -> None:
        match event:
            case InvestigationClosed():
                self.latest = _finding(event, entry)
                return
            case CandidateDropped():
                self.drops.setdefault(event.basis_sha256, {})[event.commit] = event.drop
            case CandidateReinstated():
                del self.drops[event.basis_sha256][event.commit]
            case SelectionSet():
                self.drops = {}
        self.race_revision = entry.hash

    def drops_under(self, basis: Basis | None) -> dict[str, Drop]:
        return self.drops.get(digest(basis), {})


def inputs_sha256(state: State, terms: Terms, commits: Iterable[str]) -> str:
    """An idea is an input only if it owns one of `commits`, which are those in the result."""
    owners = state[Ideas].owners
    return terms.inputs_sha256(
        state[Attempts].run(terms.rule.run).revision,
        state[Investigations].race_revision,
        sorted((commit, owners[commit]) for commit in owners.keys() & commits),
    )


def is_current(state: State, result: Outcome) -> bool:
    return result.inputs_sha256 == inputs_sha256(state, terms_of(state), _commits(result))


def closed_investigation(state: State) -> Closed[Investigation] | None:
    finding = state[Investigations].latest
    if finding is None:
        return None
    return Closed(
        finding,
        state.view(_present_inputs),
        lambda: state.entry_at(finding.offset).event(ClosedInFull).result,
    )


def _present_inputs(state: State) -> str:
    finding = state[Investigations].latest
    assert finding
    return inputs_sha256(state, terms_of(state), finding.commits)


def require_finding(state: State) -> Finding:
    """The closed investigation, which must be current."""
    terms_of(state)
    finding, closed = state[Investigations].latest, closed_investigation(state)
    if finding is None or closed is None:
        raise Refusal(
            "investigation_open",
            "The investigation has not been closed, so there is no winner yet.",
            "Review it with `ares investigate show`, then run `ares investigate close`.",
        )
    if not closed.current:
        raise Refusal(
            "investigation_stale",
            "The attempts, ideas or design behind the closed investigation have changed.",
            "Run `ares investigate close` again.",
        )
    return finding


def require_winner(state: State) -> tuple[Finding, Winner]:
    finding = require_finding(state)
    if finding.winner is None:
        raise Refusal(
            "no_winner",
            f"The investigation closed without a winner ({finding.reason}).",
            "Try more candidates with `ares investigate run --commit REV`, and close it again.",
        )
    return finding, finding.winner


def files(entry: Entry) -> Iterator[StudyFile]:
    event = entry.event(InvestigationClosed)
    yield StudyFile(_path(event), lambda _: result_file(*in_parts(entry)), sha256=event.sha256)


def _path(event: InvestigationClosed) -> str:
    return f"runs/{event.run}/investigate.json"


def _commits(result: Outcome) -> tuple[str, ...]:
    return tuple(each.commit for each in (result.baseline, *result.candidates))


def _finding(event: InvestigationClosed, entry: Entry) -> Finding:
    result = event.result
    return Finding(
        path=_path(event),
        sha256=event.sha256,
        inputs_sha256=result.inputs_sha256,
        offset=entry.offset,
        metric=result.metric,
        winner=result.winner,
        reason=result.reason,
        commits=_commits(result),
        candidates_tried=result.candidates_tried,
        confidence=result.confidence,
        sandboxed=result.sandboxed,
    )
