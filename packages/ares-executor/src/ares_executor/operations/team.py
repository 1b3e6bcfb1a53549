from ares_core.plan.commands import ListTasks
from ares_core.study.status import ShowStatus
from ares_core.team import decisions
from ares_core.team.brief import brief_of
from ares_core.team.commands import (
    Brief,
    DecisionList,
    ListDecisions,
    RaiseQuestion,
    RecordDecision,
    ShowBrief,
)
from ares_core.team.state import Decision, Decisions, Question
from ares_executor.operations.status import status
from ares_executor.operations.tasks import list_tasks
from ares_executor.session import Session


def brief(session: Session, command: ShowBrief) -> Brief:
    standing, board = status(session, ShowStatus()), list_tasks(session, ListTasks())
    return brief_of(session.state, standing, board, command.bytes)


def ask(session: Session, command: RaiseQuestion) -> Question:
    session.commit(lambda state: decisions.decide_question(state, command))
    asked = reversed(session.state[Decisions].questions.values())
    return next(each for each in asked if each.question == command.question)


def record(session: Session, command: RecordDecision) -> Decision:
    session.commit(lambda state: decisions.decide_record(state, command))
    made = reversed(session.state[Decisions].made.values())
    return next(each for each in made if each.decision == command.decision)


def list_decisions(session: Session, command: ListDecisions) -> DecisionList:
    return decisions.list_decisions(session.state)
