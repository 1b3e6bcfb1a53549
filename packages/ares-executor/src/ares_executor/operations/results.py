from pathlib import Path

from ares_core.results import importing
from ares_core.results.commands import ExportResults, Format, ImportResults, ListImports
from ares_core.results.exporting import exported, rows_of
from ares_core.results.state import imports
from ares_core.results.table import MAX_TABLE_BYTES, read_table
from ares_core.results.views import Export, Imported
from ares_core.study.state import require_experiment
from ares_executor.inputs import read_up_to
from ares_executor.outputs import output_file
from ares_executor.session import Session

_ENDINGS: dict[str, Format] = {".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl"}


def import_results(session: Session, command: ImportResults) -> Imported:
    content, source = read_up_to(command.file, MAX_TABLE_BYTES), command.file.name
    scores = read_table(content, str(command.file), command)
    table = importing.summarised(scores, source, session.blobs.stage(content))
    session.commit(lambda state: importing.decide_import(state, table, command.name))
    return importing.view_of(importing.named(session.state, table, command.name))


def list_imports(session: Session, command: ListImports) -> list[Imported]:
    return [importing.view_of(table) for table in imports(session.state)]


def export(session: Session, command: ExportResults) -> Export:
    require_experiment(session.state)
    format = command.format or _ENDINGS.get(Path(command.out or "").suffix.lower(), "csv")
    rows = rows_of(session.state, command.run)
    lines = exported(session.state, rows, format)
    if command.out is None:
        return Export(format=format, rows=len(rows), lines=tuple(lines))
    path = command.out.expanduser().resolve()
    with output_file(path, overwrite=command.overwrite) as file:
        file.writelines(f"{line}\n".encode() for line in lines)
    return Export(format=format, rows=len(rows), path=str(path))
