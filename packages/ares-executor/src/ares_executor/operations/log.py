from ares_core.ledger.commands import ShowLog
from ares_core.ledger.log import read_log
from ares_core.ledger.views import Log
from ares_executor import catalog
from ares_executor.session import Session


def log(session: Session, command: ShowLog) -> Log:
    return read_log(session.state, command, catalog.event_kinds())
