from pathlib import Path

from ares_core.ablation.state import Ablations
from ares_core.attempts.state import Attempts
from ares_core.design.state import Design
from ares_core.final.gate import FinalGate
from ares_core.final.state import Finals
from ares_core.gates.commands import ListGates
from ares_core.gates.state import Gates
from ares_core.ideas.state import Ideas
from ares_core.investigation.state import Investigations
from ares_core.ledger.state import Projection, State
from ares_core.literature.tally import Tally
from ares_core.paper.state import Builds
from ares_core.study.state import Identity
from ares_core.study.status import ShowStatus, Status, status_of
from ares_core.study.steps import Surroundings
from ares_executor.folder.manuscripts import manuscript_path, paper_reader
from ares_executor.operations.design import design_gate
from ares_executor.operations.gates import list_gates
from ares_executor.session import Session


def status(session: Session, command: ShowStatus) -> Status:
    state, root = session.state, session.root
    fold_conclusions(state, Tally, Builds)
    around = Surroundings(
        gates={gate.gate: gate for gate in list_gates(session, ListGates())},
        place=_place(root),
        has_manuscript=(root / manuscript_path(root, state)).is_file(),
        is_built=bool(state[Builds].latest and _is_current_build(session)),
    )
    return status_of(state, str(root), around)


def final_gate(session: Session, *, approving: bool = False) -> FinalGate:
    return FinalGate(design_gate(session, approving=approving))


def fold_conclusions(state: State, *others: type[Projection]) -> None:
    """Without caches, each projection would otherwise read the whole ledger by itself."""
    state.fold(Identity, Gates, Design, Attempts, Ideas, Investigations, Ablations, Finals, *others)


def _is_current_build(session: Session) -> bool:
    from ares_core.paper.currency import current_build

    return bool(current_build(session.state, paper_reader(session.root), design_gate(session)))


def _place(root: Path) -> str | None:
    """The shortest way to name the study from the current folder."""
    try:
        here = Path.cwd()
    except FileNotFoundError:
        return str(root)
    if here.is_relative_to(root):
        return None
    name = str(root.relative_to(here) if root.is_relative_to(here) else root)
    return f"./{name}" if name.startswith(("-", "~")) else name
