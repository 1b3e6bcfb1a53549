from typing import Literal

from ares_core.records import Event, Record

Choice = Literal["accept", "reject", "withdraw"]
StoreName = Literal["amem", "builtin"]


class Procedure(Record, frozen=True, kw_only=True):
    name: str
    summary: str
    steps: tuple[str, ...]
    evidence: tuple[str, ...]


class SkillProposed(Event, frozen=True, kw_only=True):
    tag = "skill.proposed"

    skill_proposal: Literal[1]
    proposal: Procedure
    sha256: str
    """Of its Markdown file."""

    def describe(self) -> str:
        return self.proposal.name


class SkillDecided(Event, frozen=True, kw_only=True):
    tag = "skill.decided"

    skill_proposal: Literal[1]
    name: str
    decision: Choice
    reason: str
    pr: str | None = None

    def describe(self) -> str:
        return f"{self.decision} {self.name}: {self.reason}"


class Receipt(Record, frozen=True, kw_only=True):
    sha256: str
    id: str


class ArchiveExported(Event, frozen=True, kw_only=True):
    tag = "archive.exported"

    fingerprint: str
    notes: tuple[Receipt, ...]
    store: StoreName = "amem"

    def describe(self) -> str:
        return f"{len(self.notes)} to {self.store}"
