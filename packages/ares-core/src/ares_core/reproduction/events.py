from ares_core.records import Event
from ares_core.reproduction.views import Check, Verdict


class ReproductionRecorded(Event, frozen=True, kw_only=True):
    tag = "reproduction.recorded"

    request: str
    """A hash of the attempts, the tolerances and the executor."""
    target: str
    verdict: Verdict
    checks: tuple[Check, ...]
    notes: tuple[str, ...] = ()

    def describe(self) -> str:
        return f"{self.target}: {self.verdict}, over {len(self.checks)} values"
