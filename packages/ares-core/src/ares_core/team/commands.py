import attrs

from ares_core.inputs.fields import Command, field
from ares_core.inputs.rules import NAME, Range, Text
from ares_core.records import Record
from ares_core.team.state import Decision, Question


class DecisionList(Record, frozen=True, kw_only=True):
    open: tuple[Question, ...]
    answered: tuple[Question, ...]
    decisions: tuple[Decision, ...]


class Brief(Record, frozen=True, kw_only=True):
    brief: str
    """Markdown."""
    bytes: int
    truncated: bool


@attrs.frozen(kw_only=True)
class RaiseQuestion(Command[Question]):
    question: str = field("What needs deciding.", Text(2000), positional=True)


@attrs.frozen(kw_only=True)
class RecordDecision(Command[Decision]):
    decision: str = field("What was decided, and why.", Text(4000), positional=True)
    resolves: str | None = field("The question that it answers.", NAME, default=None, metavar="ID")
    by: str | None = field(
        "Who decided, if not whoever records it.", Text(128), default=None, metavar="NAME"
    )


@attrs.frozen(kw_only=True)
class ListDecisions(Command[DecisionList]):
    pass


@attrs.frozen(kw_only=True)
class ShowBrief(Command[Brief]):
    bytes: int = field("The most UTF-8 bytes to use.", Range(2000, 1_000_000), default=6000)
