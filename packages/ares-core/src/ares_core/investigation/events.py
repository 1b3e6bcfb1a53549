from ares_core.investigation.views import Drop, Investigation, Outcome
from ares_core.records import Event


class InvestigationClosed(Event, frozen=True, kw_only=True):
    tag = "investigate.closed"

    run: str
    sha256: str
    rule_sha256: str
    winner: str | None
    result: Outcome
    """Written whole. Only a reader that asks for `ClosedInFull` decodes the scores."""

    def describe(self) -> str:
        if winner := self.result.winner:
            return f"run {self.run}: {winner.label} ({winner.commit[:12]}) wins"
        return f"run {self.run}: no winner ({self.result.reason})"


class ClosedInFull(InvestigationClosed, frozen=True, kw_only=True):
    result: Investigation


class RaceEvent(Event, frozen=True, kw_only=True):
    """It holds for one selection rule and one basis. With new ones, the race starts afresh."""

    commit: str
    basis_sha256: str


class CandidateDropped(RaceEvent, frozen=True, kw_only=True):
    tag = "candidate.dropped"

    drop: Drop

    def describe(self) -> str:
        behind = f" {self.drop.behind[:12]}" if self.drop.behind else ""
        return f"{self.commit[:12]} at seed count {self.drop.seeds}: {self.drop.reason}{behind}"


class CandidateReinstated(RaceEvent, frozen=True, kw_only=True):
    """The candidate that it had fallen behind turned out to be unable to win."""

    tag = "candidate.reinstated"

    def describe(self) -> str:
        return self.commit[:12]
