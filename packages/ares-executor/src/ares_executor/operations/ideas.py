from msgspec.structs import asdict

from ares_core.ideas.commands import AddedIdea, AddIdea, DecideIdea, IdeaList, ListIdeas, NewIdea
from ares_core.ideas.decisions import decide_add_idea, decide_idea
from ares_core.ideas.listing import list_ideas
from ares_core.ideas.state import Idea, Ideas
from ares_core.memory.views import DeadEnd
from ares_core.study.state import require_experiment, study_info
from ares_executor.session import Session
from ares_executor.sources.naming import full_commit


def add(session: Session, command: AddIdea) -> AddedIdea:
    require_experiment(session.state)
    idea = command.idea
    commit = idea.commit and full_commit(session, command.repo, idea.commit)
    dead_ends = _dead_ends_like(session, idea)
    session.commit(lambda state: decide_add_idea(state, idea, commit))
    return AddedIdea(**asdict(session.state[Ideas].by_id[idea.id]), similar_dead_ends=dead_ends)


def _dead_ends_like(session: Session, idea: NewIdea) -> tuple[DeadEnd, ...]:
    """amem is not asked, so that adding an idea stays local and quick."""
    from ares_core.memory.ranking import similar_dead_ends
    from ares_executor.memory.builtin import BuiltinMemory

    state, approach = session.state, f"{idea.title}\n{idea.hypothesis}"
    notes = [hit.note for hit in BuiltinMemory().search(approach, kind="fail") if hit.note]
    return similar_dead_ends(approach, study_info(state).id, state[Ideas].all(), notes)


def decide(session: Session, command: DecideIdea) -> Idea:
    require_experiment(session.state)
    commit = command.commit and full_commit(session, command.repo, command.commit)
    session.commit(lambda state: decide_idea(state, command, commit))
    return session.state[Ideas].by_id[command.id]


def list_all(session: Session, command: ListIdeas) -> IdeaList:
    return list_ideas(session.state)
