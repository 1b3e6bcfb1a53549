from ares_core.study.autonomy import (
    AutonomyView,
    SetAutonomy,
    ShowAutonomy,
    autonomy_view,
    decide_autonomy,
)
from ares_executor.session import Session


def show(session: Session, command: ShowAutonomy) -> AutonomyView:
    return autonomy_view(session.state)


def change(session: Session, command: SetAutonomy) -> AutonomyView:
    events = session.commit(lambda state: decide_autonomy(state, command, session.actor))
    return autonomy_view(session.state, changed=bool(events))
