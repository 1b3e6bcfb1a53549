from ares_core.loop.contract import CONTRACT
from ares_core.loop.gate import LoopGate
from ares_core.loop.state import Loop
from ares_executor.session import Session


def loop_gate(session: Session) -> LoopGate:
    return LoopGate(session.read_text(CONTRACT))


def declared(session: Session) -> list[LoopGate]:
    """A study has this gate once it has a loop."""
    return [loop_gate(session)] if session.state[Loop].text else []
