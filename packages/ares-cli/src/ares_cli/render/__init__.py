"""Answers as text.

A catalog section may have a module of the same name here, whose `RENDERERS` maps operation names to
functions from an answer to lines. Any other answer is shown as an outline of its JSON.
"""

from collections.abc import Iterable, Iterator
from importlib import import_module
from importlib.util import find_spec

import msgspec

from ares_cli.terminal import dim
from ares_executor import catalog
from ares_executor.catalog.declarations import Operation


def render(operation: Operation, answer: object) -> Iterable[str]:
    module = f"{__name__}.{catalog.subject_of(operation)}"
    renderer = import_module(module).RENDERERS.get(operation.name) if find_spec(module) else None
    return renderer(answer) if renderer else outline(msgspec.to_builtins(answer))


def outline(value: object, indent: str = "") -> Iterator[str]:
    if not isinstance(value, dict | list | tuple):
        yield f"{indent}{value}"
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value, start=1):
        if isinstance(item, dict | list | tuple) and item:
            yield f"{indent}{dim(key)}"
            yield from outline(item, indent + "  ")
        else:
            yield f"{indent}{dim(key)}  {item}"
