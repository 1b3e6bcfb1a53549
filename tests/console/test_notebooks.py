import subprocess
import sys
from datetime import datetime
from pathlib import Path

import nbclient
import nbformat
import pandas
import polars

from ares_core import replay
from ares_core.ledger.commands import ShowLog, VerifyStudy
from support.desk import A, Desk, refusal

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_until_takes_a_line_or_a_time_and_still_checks_the_whole_chain(original):
    ledger, events = (original.root / "ledger.jsonl").read_bytes(), original.events()
    line = [event["type"] for event in events].index("final.closed") + 1
    at = events[line - 1]["at"]

    assert replay(ledger, until=line - 1).final is None
    for until in (line, at, datetime.fromisoformat(at)):
        assert replay(ledger, until=until).head.hash == events[line - 1]["hash"]
    for until in (0, len(events) + 1, "1999-01-01", "soon"):
        assert "`until`" in refusal(replay, ledger, until=until).message
    assert refusal(replay, ledger.replace(b"Overflow", b"Overflew"), until=line).code


def test_both_libraries_take_rows_whose_first_scores_come_late():
    desk = Desk()
    for number in range(105):
        desk.queue(f"{number + 1:040}", 1)
    desk.run(A, [2, 4])
    study = replay(desk.ledger.content)

    for library in (pandas, polars):
        attempts = library.DataFrame(study.attempt_rows())
        assert (len(attempts), attempts["score"].mean()) == (107, 3)
        assert len(library.DataFrame(study.candidate_rows())) == 107
        assert len(library.DataFrame(study.event_rows())) == study.head.lines
        assert "score" in library.DataFrame(study.attempt_rows("none")).columns


def test_views_display_as_tables_in_which_text_stays_text(original):
    study = replay((original.root / "ledger.jsonl").read_bytes())
    records = (study.ideas()[0], study.attempt(study.attempts()[0].id), study.final.result)
    views = (study, study.ideas(), study.attempts(), study.event_rows(), *records)

    for view in views:
        assert view._repr_html_().startswith("<table>")
        assert "<img" not in view._repr_html_()
    assert "&lt;img" in study.ideas()._repr_html_()


def test_the_example_notebook_runs(original, monkeypatch):
    monkeypatch.setenv("STUDY", str(original.root))
    notebook = nbformat.read(EXAMPLES / "notebook/explore.ipynb", as_version=4)

    nbclient.execute(notebook, shutdown_kernel="immediate")

    shown = [cell.outputs[-1].data["text/html"] for cell in notebook.cells if "outputs" in cell]
    assert "qualified" in shown[0]
    assert "doubled" in shown[1]
    assert "qualified" not in shown[4]


def test_another_tool_keeps_its_own_events_in_the_ledger(lab):
    def calibrate(offset):
        command = [sys.executable, EXAMPLES / "embedding/bench_log.py", lab.root, "scale", offset]
        return subprocess.run(command, capture_output=True, text=True)

    assert calibrate("0.25").stdout == "{'scale': 0.25}\n"
    assert "moved from 0.25 to 1.0" in calibrate("1").stderr

    assert len(lab.send(ShowLog(type="bench")).events) == 1
    assert lab.send(VerifyStudy()).ok
