from msgspec.structs import asdict, replace

from ares_core.drafts.state import Drafts
from ares_core.ledger.entries import Entry
from ares_core.ledger.state import Projection, State
from ares_core.records import Actor, Record
from ares_core.team.events import DecisionRecorded, QuestionRaised

_MOST_IN_STATUS = 10


class Question(Record, frozen=True, kw_only=True):
    id: str
    question: str
    actor: Actor
    at: str
    resolved_by: str | None = None


class Decision(Record, frozen=True, kw_only=True):
    id: str
    decision: str
    resolves: str | None = None
    by: str | None = None
    """Who decided, in the words of `actor`, who recorded it."""
    actor: Actor
    at: str


class Decisions(Projection):
    reads = (QuestionRaised, DecisionRecorded)

    questions: dict[str, Question] = {}
    made: dict[str, Decision] = {}

    def evolve(self, event: QuestionRaised | DecisionRecorded, entry: Entry) -> None:
        if isinstance(event, QuestionRaised):
            self.questions[event.id] = Question(**asdict(event), actor=entry.actor, at=entry.at)
            return
        self.made[event.id] = Decision(**asdict(event), actor=entry.actor, at=entry.at)
        if event.resolves:
            answered = self.questions[event.resolves]
            self.questions[event.resolves] = replace(answered, resolved_by=event.id)

    def open(self) -> list[Question]:
        """Oldest first."""
        return [each for each in self.questions.values() if each.resolved_by is None]


class Waiting(Record, frozen=True, kw_only=True):
    """What waits for someone's word."""

    open_decisions: int
    oldest: tuple[Question, ...]
    drafts: int


def waiting(state: State) -> Waiting | None:
    questions, drafts = state[Decisions].open(), len(state[Drafts].pending)
    if not questions and not drafts:
        return None
    oldest = tuple(questions[:_MOST_IN_STATUS])
    return Waiting(open_decisions=len(questions), oldest=oldest, drafts=drafts)
