"""The pages are a layer above this one, so they are found and never imported."""

from importlib.metadata import distribution
from typing import Any

from ares_core.console.commands import ServeConsole, WriteReport
from ares_core.console.views import Written
from ares_executor.outputs import output_file
from ares_executor.session import Caller, Session


def serve(caller: Caller, command: ServeConsole) -> None:
    _pages().serve(command, caller.actor)


def report(session: Session, command: WriteReport) -> Written:
    path = command.out.expanduser().absolute()
    with output_file(path, overwrite=command.overwrite) as file:
        size = file.write(_pages().report(session.root, session.actor, logs=command.logs).encode())
    return Written(path=str(path), bytes=size)


def _pages() -> Any:
    return distribution("ares-research").entry_points.select(group="ares.servers")["console"].load()
