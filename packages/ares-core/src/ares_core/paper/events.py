from collections.abc import Iterable

from ares_core.ledger.chain import Position
from ares_core.records import Event


class PaperBuilt(Event, frozen=True, kw_only=True):
    """A manuscript passed the check. The build supersedes the one before, which stays stored."""

    tag = "paper.built"

    manuscript_sha256: str
    """Of the rendered manuscript."""
    evidence_sha256: str
    source_manuscript_sha256: str
    manuscript: str
    inputs: dict[str, str]
    """The blob of each file that the check read, by its path in the study."""
    files: dict[str, str]
    """The blob of each output, by its path in paper/build/."""
    drawings: dict[str, str] = {}
    """For each figure's file, a hash of all that it was drawn from."""
    ledger: Position
    """The ledger that the numbers were read from."""
    design: str | None = None
    """The design gate's binding then."""
    supersedes: str | None = None
    withdrawn: tuple[str, ...] = ()
    """Outputs of the build before that this one does not have."""

    def describe(self) -> str:
        earlier = f", superseding {self.supersedes[:12]}" if self.supersedes else ""
        return f"evidence {self.evidence_sha256[:12]}{earlier}"

    def blobs(self) -> Iterable[str]:
        return (*self.inputs.values(), *self.files.values())
