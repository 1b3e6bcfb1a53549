"""A command's fields as click options."""

from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click

from ares_executor.catalog.usage import Parameter


def name_of(flag: str) -> str:
    return flag.replace("-", "_")


def options_of(parameter: Parameter) -> list[click.Option]:
    return [
        click.Option([f"--{choice}"], is_flag=True, help=f"{choice.title()}. {parameter.help}")
        for choice in parameter.choice_flags
    ] or [_option(parameter)]


def _option(parameter: Parameter) -> click.Option:
    assert parameter.flag
    if parameter.kind is bool:
        flag = (
            f"{parameter.flag}/--no-{parameter.flag[2:]}" if parameter.default else parameter.flag
        )
        return click.Option(
            [flag, parameter.name], is_flag=True, default=parameter.default, help=parameter.help
        )
    has_default = isinstance(parameter.default, str | int | float)
    notes = " May be repeated." * parameter.many + f" Default: {parameter.default}." * has_default
    return click.Option(
        [parameter.flag, parameter.name],
        type=type_of(parameter),
        required=parameter.required,
        # click would keep only the last of a repeated option, and drop the others in silence.
        multiple=True,
        callback=None if parameter.many else _at_most_once,
        metavar=parameter.metavar,
        help=parameter.help + notes,
    )


def _at_most_once(context: click.Context, option: click.Parameter, values: tuple[Any, ...]) -> Any:
    if len(values) > 1:
        raise click.BadParameter("it may be given only once.")
    return values


def type_of(parameter: Parameter) -> Any:
    if get_origin(parameter.kind) is Literal:
        return click.Choice(get_args(parameter.kind))
    if parameter.kind is Path or parameter.is_document:
        return click.Path(readable=False)
    return {int: click.INT, float: click.FLOAT, str: click.STRING}[parameter.kind]
