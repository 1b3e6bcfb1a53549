from pathlib import Path

from ares_core.results import comparing
from ares_core.results.commands import CompareResults
from ares_core.results.table import MAX_TABLE_BYTES, read_table
from ares_core.results.views import Comparisons
from ares_executor.session import Caller


def compare(caller: Caller, command: CompareResults) -> Comparisons:
    table = read_table(table_bytes(command.file), str(command.file), command)
    return comparing.compare(table, command)


def table_bytes(path: Path) -> bytes:
    """One byte past the limit is enough for the reader to refuse."""
    with path.expanduser().open("rb") as file:
        return file.read(MAX_TABLE_BYTES + 1)
