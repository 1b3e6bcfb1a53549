from ares_core.results import comparing
from ares_core.results.commands import CompareResults
from ares_core.results.table import MAX_TABLE_BYTES, read_table
from ares_core.results.views import Comparisons
from ares_executor.inputs import read_up_to
from ares_executor.session import Caller


def compare(caller: Caller, command: CompareResults) -> Comparisons:
    table = read_table(read_up_to(command.file, MAX_TABLE_BYTES), str(command.file), command)
    return comparing.compare(table, command)
