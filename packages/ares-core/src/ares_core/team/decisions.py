"""A question stays open until a decision names it. A change of mind is a new decision."""

from ares_core.ledger.state import State
from ares_core.records import Event
from ares_core.refusal import Refusal
from ares_core.team.commands import DecisionList, RaiseQuestion, RecordDecision
from ares_core.team.events import DecisionRecorded, QuestionRaised
from ares_core.team.state import Decisions, Question


def open_twin(state: State, question: str) -> Question | None:
    """An agent that starts afresh may well ask again what is still open."""
    return next((each for each in state[Decisions].open() if each.question == question), None)


def decide_question(state: State, command: RaiseQuestion) -> list[Event]:
    if open_twin(state, command.question):
        return []
    id = f"q{len(state[Decisions].questions) + 1}"
    return [QuestionRaised(id=id, question=command.question)]


def decide_record(state: State, command: RecordDecision) -> list[Event]:
    decisions = state[Decisions]
    if command.resolves:
        _require_open(decisions, command.resolves)
    id = f"d{len(decisions.made) + 1}"
    return [
        DecisionRecorded(id=id, decision=command.decision, resolves=command.resolves, by=command.by)
    ]


def list_decisions(state: State) -> DecisionList:
    decisions = state[Decisions]
    return DecisionList(
        open=tuple(decisions.open()),
        answered=tuple(each for each in decisions.questions.values() if each.resolved_by),
        decisions=tuple(decisions.made.values()),
    )


def _require_open(decisions: Decisions, id: str) -> None:
    if id not in decisions.questions:
        raise Refusal(
            "question_not_found",
            f"There is no question {id!r}.",
            "Run `ares decision list` for the ids.",
        )
    if answer := decisions.questions[id].resolved_by:
        raise Refusal(
            "question_answered",
            f"The question {id} was answered by {answer}: {decisions.made[answer].decision}",
            "To change that, record a new decision without `--resolves`.",
        )
