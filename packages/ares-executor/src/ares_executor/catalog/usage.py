"""How a command's fields appear on the command line."""

from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin

import attrs

from ares_core.inputs.fields import spec_of, without_none
from ares_executor.catalog.declarations import Operation


class Parameter(NamedTuple):
    name: str
    flag: str | None
    """None for a positional argument."""
    kind: Any
    """The type of one value."""
    many: bool
    required: bool
    default: object
    help: str
    metavar: str
    choice_flags: tuple[str, ...] = ()
    """The choices that are each a flag. `flag` then spells them all."""

    @property
    def is_document(self) -> bool:
        return attrs.has(self.kind)


def parameters_of(operation: Operation) -> list[Parameter]:
    return [_parameter(attribute) for attribute in attrs.fields(operation.command_type)]


def _parameter(attribute: "attrs.Attribute[Any]") -> Parameter:
    spec, kind = spec_of(attribute), without_none(attribute.type)
    many = get_origin(kind) is tuple
    kind = get_args(kind)[0] if many else kind
    flag = spec.flag or ("file" if attrs.has(kind) else attribute.name.replace("_", "-"))
    if get_origin(kind) is Literal:
        metavar = "|".join(map(str, get_args(kind)))
    elif spec.positional:
        metavar = attribute.name.upper()
    else:
        metavar = {int: "N", float: "X", str: "TEXT", bool: "", Path: "PATH"}.get(kind, "PATH|-")
    choices = get_args(kind) if spec.as_flags else ()
    return Parameter(
        name=attribute.name,
        flag=None if spec.positional else "|".join(f"--{each}" for each in choices or [flag]),
        kind=kind,
        many=many,
        required=attribute.default is attrs.NOTHING,
        default=attribute.default,
        help=spec.help,
        metavar="" if choices else spec.metavar or metavar,
        choice_flags=choices,
    )


def arguments_of(operation: Operation) -> list[str]:
    positional = [_spelled(each) for each in parameters_of(operation) if each.flag is None]
    return ["[DIR]"] * operation.needs_study + positional


def usage_of(operation: Operation) -> str:
    options = [_spelled(each) for each in parameters_of(operation) if each.flag]
    return " ".join([operation.name, *arguments_of(operation), *options, "[--json]"])


def _spelled(parameter: Parameter) -> str:
    words = f"{parameter.flag or ''} {parameter.metavar}".strip()
    return (words if parameter.required else f"[{words}]") + "..." * parameter.many
