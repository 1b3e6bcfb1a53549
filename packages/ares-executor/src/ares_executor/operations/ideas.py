from pathlib import Path

from ares_core.ideas.commands import AddIdea, DecideIdea, IdeaList, ListIdeas
from ares_core.ideas.decisions import decide_add_idea, decide_idea
from ares_core.ideas.listing import list_ideas
from ares_core.ideas.state import Idea, Ideas
from ares_core.inputs.rules import is_commit_id
from ares_core.study.state import require_experiment
from ares_executor.session import Session


def add(session: Session, command: AddIdea) -> Idea:
    require_experiment(session.state)
    idea = command.idea
    commit = idea.commit and full_commit(session, command.repo, idea.commit)
    session.commit(lambda state: decide_add_idea(state, idea, commit))
    return session.state[Ideas].by_id[idea.id]


def decide(session: Session, command: DecideIdea) -> Idea:
    require_experiment(session.state)
    commit = command.commit and full_commit(session, command.repo, command.commit)
    session.commit(lambda state: decide_idea(state, command, commit))
    return session.state[Ideas].by_id[command.id]


def list_all(session: Session, command: ListIdeas) -> IdeaList:
    return list_ideas(session.state)


def full_commit(session: Session, repo: Path | None, revision: str) -> str:
    """A full id may be named before its repository is at hand, and is then taken on trust."""
    if repo is None and is_commit_id(revision.lower()):
        return revision.lower()
    from ares_executor.sources import find_commits

    return find_commits(session, repo, [revision])[0].id
