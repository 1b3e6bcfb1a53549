"""The file that lists the console's studies. ares never searches the disk for them."""

from collections.abc import Callable
from pathlib import Path

from ares_core.canonical import pretty
from ares_core.clients.settings import Unusable
from ares_core.console.commands import AddStudy, ListStudies, Registry, RemoveStudy
from ares_core.console.registry import damaged, read_registry, with_study, without_study
from ares_core.inputs.fields import checked
from ares_core.study.state import study_info
from ares_executor.clients.files import read_own, write_own
from ares_executor.folder.files import taking_turns
from ares_executor.home import research_home
from ares_executor.session import Caller
from ares_executor.study import Study


def registry_path() -> Path:
    return research_home() / "studies.json"


def add(caller: Caller, command: AddStudy) -> Registry:
    study = Study.open(command.dir, caller.actor)
    with study.session() as session:
        study_info(session.state)
    path = checked("dir", str(study.root), str)
    return _edit(lambda registry: with_study(registry, path))


def remove(caller: Caller, command: RemoveStudy) -> Registry:
    folder = command.dir.expanduser()
    names = str(folder.absolute()), str(folder.resolve())
    return _edit(lambda registry: without_study(registry, *names))


def list_all(caller: Caller, command: ListStudies) -> Registry:
    return _read()


def _read() -> Registry:
    path = registry_path()
    try:
        return read_registry(read_own(path), str(path))
    except Unusable as fault:
        raise damaged(str(path), str(fault)) from None


def _edit(change: Callable[[Registry], Registry]) -> Registry:
    if change(registry := _read()) == registry:
        return registry
    # agent-research takes the mere presence of studies.json.lock for a held lock.
    lock = registry_path().with_name("studies.lock")
    with taking_turns(lock):
        registry = change(_read())
        write_own(registry_path(), pretty(registry).decode())
    return registry
