from typing import Literal

from ares_core.memory.events import Receipt, StoreName
from ares_core.records import Record

NoteKind = Literal["fail", "finding", "decision", "contract"]


class Note(Record, frozen=True, kw_only=True):
    kind: NoteKind
    title: str
    text: str
    evidence: tuple[str, ...]
    approach: str | None = None
    symptom: str | None = None
    cause: str | None = None
    retry_when: str | None = None


class Pending(Record, frozen=True, kw_only=True):
    sha256: str
    note: Note


class Archive(Record, frozen=True, kw_only=True):
    fingerprint: str
    store: StoreName
    notes: tuple[Pending, ...]
    """Those that the store lacked before this command."""
    written: tuple[Receipt, ...] | None = None
    remaining: int | None = None


class Lesson(Record, frozen=True, kw_only=True):
    id: str
    kind: NoteKind
    title: str | None
    age: float
    """In days."""
    relevance: float
    score: float
    rank: int
    note: Note | None = None
    """The whole note, from the built-in store."""


class MemoryBrief(Record, frozen=True, kw_only=True):
    brief: str
    bytes: int
    truncated: bool
    state: str


class Lessons(Record, frozen=True, kw_only=True):
    lessons: tuple[Lesson, ...]
    store: StoreName
    brief: MemoryBrief | None = None


class DeadEnd(Record, frozen=True, kw_only=True):
    title: str
    source: str
    """The idea of this study, or the other study's id and question."""
    reason: str | None
    cause: str | None
    retry_when: str | None
    similarity: float
