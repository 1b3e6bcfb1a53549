import json
import os
import shutil
import sys
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def no_real_amem(monkeypatch):
    folders = [each for each in os.get_exec_path() if not shutil.which("amem", path=each)]
    monkeypatch.setenv("PATH", os.pathsep.join(folders))


class StandIn:
    def __init__(self, home):
        self.home = home

    def answers(self, **script):
        (self.home / "script.json").write_text(json.dumps(script))

    def calls(self):
        return [json.loads(line) for line in (self.home / "calls.jsonl").read_text().splitlines()]


@pytest.fixture
def amem(tmp_path_factory, monkeypatch, no_real_amem):
    home = tmp_path_factory.mktemp("amem")
    source = Path(__file__).with_name("amem_stand_in.py").read_text()
    (home / "amem").write_text(f"#!{sys.executable} -S\n{source}")
    (home / "amem").chmod(0o755)
    monkeypatch.setenv("PATH", str(home), prepend=os.pathsep)
    monkeypatch.setenv("AMEM_HOME", str(home))
    stand_in = StandIn(home)
    stand_in.answers()
    return stand_in
