from ares_core.ablation.views import Ablation, AblationResult
from ares_core.records import Event


class AblationAdded(Event, frozen=True, kw_only=True):
    tag = "ablation.added"

    ablation: Ablation

    def describe(self) -> str:
        return f"{self.ablation.id} removes {self.ablation.removes}"


class AblationClosed(Event, frozen=True, kw_only=True):
    tag = "ablate.closed"

    sha256: str
    investigate_sha256: str
    result: AblationResult

    def describe(self) -> str:
        return f"{len(self.result.ablations)} against {self.result.reference.commit[:12]}"
