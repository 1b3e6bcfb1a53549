from ares_core.review.gate import ReviewGate
from ares_executor.folder.manuscripts import paper_reader
from ares_executor.gates.design import design_gate
from ares_executor.session import Session


def review_gate(session: Session, *, approving: bool = False) -> ReviewGate:
    return ReviewGate(paper_reader(session.root), design_gate(session))
