from ares_core.final.gate import FinalGate
from ares_executor.gates.design import design_gate
from ares_executor.session import Session


def final_gate(session: Session, *, approving: bool = False) -> FinalGate:
    return FinalGate(design_gate(session, approving=approving))
