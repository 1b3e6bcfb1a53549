"""Modes that talk to a person at a terminal, and send the study ordinary commands.

A catalog section may have a module of the same name here, whose `MODES` maps operation names to
modes. Each such operation gains `--interactive`.
"""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

from ares_executor import Study, catalog
from ares_executor.catalog.declarations import Operation


class Mode(NamedTuple):
    help: str
    run: Callable[[Study, dict[str, Any]], None]
    """Given the study, and those of the command's fields that were on the command line."""


def interactive_mode(operation: Operation) -> Mode | None:
    module = f"{__name__}.{catalog.subject_of(operation)}"
    modes: dict[str, Mode] = import_module(module).MODES if find_spec(module) else {}
    return modes.get(operation.name)
