from typing import Any

from ares_core.records import Event, Record


class Effect(Record, frozen=True, kw_only=True):
    """An event that a draft would record."""

    type: str
    data: dict[str, Any]


class DraftProposed(Event, frozen=True, kw_only=True):
    tag = "draft.proposed"

    id: str
    operation: str
    arguments: dict[str, Any]
    effects: tuple[Effect, ...]
    summary: str

    def describe(self) -> str:
        return f"{self.id} ({self.operation}): {self.summary}"


class DraftAccepted(Event, frozen=True, kw_only=True):
    """It shares a commit with the draft's effects."""

    tag = "draft.accepted"

    id: str

    def describe(self) -> str:
        return self.id


class DraftRejected(Event, frozen=True, kw_only=True):
    tag = "draft.rejected"

    id: str
    reason: str

    def describe(self) -> str:
        return f"{self.id}: {self.reason}"
