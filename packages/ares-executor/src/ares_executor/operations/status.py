from ares_core.ablation.state import Ablations
from ares_core.attempts.state import Attempts
from ares_core.design.state import Design
from ares_core.final.gate import FinalGate
from ares_core.final.state import Finals
from ares_core.gates.commands import ListGates
from ares_core.gates.state import Gates
from ares_core.ideas.state import Ideas
from ares_core.investigation.state import Investigations
from ares_core.ledger.state import State
from ares_core.study.state import Identity
from ares_core.study.status import ShowStatus, Status, status_of
from ares_executor.operations.design import design_gate
from ares_executor.operations.gates import list_gates
from ares_executor.session import Session


def status(session: Session, command: ShowStatus) -> Status:
    fold_conclusions(session.state)
    return status_of(session.state, str(session.root), list_gates(session, ListGates()))


def final_gate(session: Session, *, approving: bool = False) -> FinalGate:
    return FinalGate(design_gate(session, approving=approving))


def fold_conclusions(state: State) -> None:
    """Without caches, each projection would otherwise read the whole ledger by itself."""
    state.fold(Identity, Gates, Design, Attempts, Ideas, Investigations, Ablations, Finals)
