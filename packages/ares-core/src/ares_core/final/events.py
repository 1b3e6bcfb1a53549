from ares_core.final.views import FinalResult, Outcome, Stakes
from ares_core.records import Event


class FinalFrozen(Event, frozen=True, kw_only=True):
    """The final's first attempts were admitted. This binds once any of them has been launched."""

    tag = "final.frozen"

    stakes: Stakes

    def describe(self) -> str:
        stakes = self.stakes
        seeds = ", ".join(map(str, stakes.seeds))
        return f"{stakes.winner[:12]} against {stakes.rule.baseline[:12]} on seeds {seeds}"


class FinalClosed(Event, frozen=True, kw_only=True):
    tag = "final.closed"

    sha256: str
    status: Outcome
    investigate_sha256: str
    result: FinalResult

    def describe(self) -> str:
        return self.result.verdict + (f" ({self.result.reason})" if self.result.reason else "")
