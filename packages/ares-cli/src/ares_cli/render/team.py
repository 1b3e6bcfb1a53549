from collections.abc import Iterator

from ares_cli.terminal import bold, command, dim, moment, table
from ares_core.team.commands import Brief, DecisionList
from ares_core.team.state import Decision, Question


def brief(answer: Brief) -> Iterator[str]:
    for line in answer.brief.splitlines():
        yield bold(line) if line.startswith("#") else line


def asked(answer: Question) -> Iterator[str]:
    yield f"The question {bold(answer.id)} is open: {answer.question}"
    yield f"Answer it with {command(f'ares decision record TEXT --resolves {answer.id}')}"


def recorded(answer: Decision) -> Iterator[str]:
    answers = f", which answers {answer.resolves}" if answer.resolves else ""
    yield f"Recorded the decision {bold(answer.id)}{answers}."


def decisions(answer: DecisionList) -> Iterator[str]:
    if answer.open:
        rows = [(each.id, moment(each.at), each.actor, each.question) for each in answer.open]
        yield from table(("open", "since", "from", "question"), rows)
    else:
        yield "No question is open."
    questions = {each.id: each.question for each in answer.answered}
    for each in answer.decisions:
        who = f"{each.by}, according to {each.actor}" if each.by else each.actor
        yield ""
        yield f"{bold(each.id)}  {dim(f'{moment(each.at)}, {who}')}"
        if each.resolves:
            yield dim(f"{each.resolves}: {questions[each.resolves]}")
        yield each.decision


RENDERERS = {
    "brief": brief,
    "decision pending": asked,
    "decision record": recorded,
    "decision list": decisions,
}
