import json
from itertools import permutations

import pytest

from ares_core.records import Actor
from ares_core.refusal import Refusal
from ares_core.study.autonomy import SetAutonomy, ShowAutonomy
from ares_executor import Study
from support.lab import Lab

MODES = ("auto", "gates", "copilot", "step")
TIGHTER = {("auto", "gates")} | {(a, b) for a in ("auto", "gates") for b in ("copilot", "step")}


@pytest.mark.parametrize(("before", "after"), [*permutations(MODES, 2)])
def test_an_agent_may_only_tighten_and_a_person_may_do_anything(tmp_path, before, after):
    lab = Lab(tmp_path, autonomy=before)
    agent = Study.open(lab.root, Actor("agent", "a"))

    if (before, after) in TIGHTER:
        agent.send(SetAutonomy(autonomy=after))
    else:
        with pytest.raises(Refusal, match="only a person"):
            agent.send(SetAutonomy(autonomy=after))
        assert lab.send(SetAutonomy(autonomy=after)).changed

    assert lab.send(ShowAutonomy()).autonomy == after
    assert json.loads((lab.root / "study.json").read_text())["autonomy"] == after
    assert lab.send(SetAutonomy(autonomy=after)).changed is False
