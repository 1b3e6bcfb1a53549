from typing import Literal

from ares_core.records import Event, Record

Choice = Literal["refine", "pivot"]


class Proposal(Record, frozen=True, kw_only=True):
    id: str
    title: str
    hypothesis: str
    parent: str | None = None
    commit: str | None = None


class IdeaAdded(Event, frozen=True, kw_only=True):
    tag = "idea.added"

    idea: Proposal

    def describe(self) -> str:
        return f"{self.idea.id}: {self.idea.title}"


class IdeaDecided(Event, frozen=True, kw_only=True):
    tag = "idea.decided"

    id: str
    decision: Choice
    reason: str
    cause: str | None = None
    retry_when: str | None = None
    attempts: tuple[str, ...]
    commit: str | None = None

    def describe(self) -> str:
        return f"{self.decision} {self.id}: {self.reason}"
