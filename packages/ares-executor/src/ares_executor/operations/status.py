from ares_core.gates.commands import ListGates
from ares_core.study.status import ShowStatus, Status, status_of
from ares_executor.operations.gates import list_gates
from ares_executor.session import Session


def status(session: Session, command: ShowStatus) -> Status:
    return status_of(session.state, str(session.root), list_gates(session, ListGates()))
