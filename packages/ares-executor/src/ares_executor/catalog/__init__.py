"""The catalog declares each operation once.

The CLI, the MCP tools, the manifest and the command reference are generated from it. Every module
in `subjects/` adds one `SECTION`.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib import import_module
from typing import TypeVar

from ares_core.ledger.entries import Entry
from ares_core.ledger.state import Projection
from ares_core.records import Event, StudyFile
from ares_executor.catalog.declarations import GateKind, Operation, Section, load

T = TypeVar("T")


@cache
def _by_subject() -> dict[str, Section]:
    files = sorted(os.listdir(os.path.join(__path__[0], "subjects")))
    names = [
        file.removesuffix(".py") for file in files if file.endswith(".py") and file[0].isalpha()
    ]
    return {name: import_module(f"{__name__}.subjects.{name}").SECTION for name in names}


def sections() -> list[Section]:
    return sorted(_by_subject().values(), key=lambda section: section.order)


def subject_of(operation: Operation) -> str:
    return next(name for name, section in _by_subject().items() if operation in section.operations)


@cache
def operations() -> dict[str, Operation]:
    return {each.name: each for section in sections() for each in section.operations}


def operation_for(command: object) -> Operation:
    name = f"{type(command).__module__}:{type(command).__name__}"
    for operation in operations().values():
        if operation.command == name:
            return operation
    raise TypeError(f"{name} is not a command of the catalog")


def gate_kinds(mode: str) -> list[GateKind]:
    return [gate for section in sections() for gate in section.gates if mode in gate.modes]


@cache
def publisher_of(kind: str) -> Callable[[Entry], Iterable[StudyFile]] | None:
    for section in sections():
        for key, publisher in section.publishers.items():
            if kind == key or (key.endswith(".") and kind.startswith(key)):
                function: Callable[[Entry], Iterable[StudyFile]] = load(publisher)
                return function
    return None


def event_kinds() -> dict[str, type[Event]]:
    return {cls.tag: cls for cls in _declared(Event) if "tag" in vars(cls)}


def projections() -> list[type[Projection]]:
    return list(_declared(Projection))


def _declared(base: type[T]) -> Iterator[type[T]]:
    for section in sections():
        for name in section.modules:
            for member in vars(import_module(name)).values():
                if (
                    isinstance(member, type)
                    and issubclass(member, base)
                    and member.__module__ == name
                ):
                    yield member
