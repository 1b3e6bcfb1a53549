from pathlib import Path
from typing import Literal

import attrs

from ares_core.inputs.fields import Command, field
from ares_core.inputs.rules import NAME, Range, Text
from ares_core.results.scores import Decimal
from ares_core.results.views import Comparisons, Export, Imported

Format = Literal["csv", "tsv", "jsonl"]


@attrs.frozen(kw_only=True, slots=False)
class TableOptions:
    """How to read a table of scores."""

    method_column: str = field("The column that names the method.", Text(200), default="method")
    seed_column: str = field("The column of seeds.", Text(200), default="seed")
    value_column: str | None = field(
        "The column of scores, if not `value`.", Text(200), default=None
    )
    task_column: str | None = field(
        "The column that names the task, if not `task`.", Text(200), default=None
    )
    decimal: Decimal | None = field(
        "The decimal mark, where the scores leave it open, as 1,234 does.", default=None
    )


@attrs.frozen(kw_only=True)
class CompareResults(TableOptions, Command[Comparisons]):
    file: Path = field("A table of method, seed, value and perhaps task.", positional=True)
    baseline: str = field("The method to beat.", Text(500), metavar="METHOD")
    direction: Literal["max", "min"] = field("Whether more or less is better.")
    paired: bool = field(
        "Pair runs that share a seed. Without it, Welch's test is used.", default=False
    )
    alpha: float = field("The level of the one-sided test.", Range(0.000001, 0.49), default=0.05)
    min_delta: float = field("The smallest gain that counts.", Range(0), default=0.0)


@attrs.frozen(kw_only=True)
class ImportResults(TableOptions, Command[Imported]):
    file: Path = field(
        "A table of method, seed and value, or autoresearch's results.tsv.", positional=True
    )
    name: str | None = field(
        "What a paper calls it. By default, the file's name.", NAME, default=None
    )


@attrs.frozen(kw_only=True)
class ListImports(Command[list[Imported]]):
    pass


@attrs.frozen(kw_only=True)
class ExportResults(Command[Export]):
    format: Format | None = field("By default, as `--out` ends, or else csv.", default=None)
    out: Path | None = field("The file to write, in place of printing.", default=None)
    overwrite: bool = field("Replace that file if it exists.", default=False)
    run: str | None = field("Only this run.", NAME, default=None)
