"""From a contract to a bundle, with a scripted proposer, writer and reviewers."""

import json
from pathlib import Path

from ares_core.gates.commands import CheckGate
from ares_core.loop.pipeline import RunAuto
from ares_core.study.autonomy import SetAutonomy
from support.loops import OPINION, scripted_agent, set_loop, turns, with_baseline


def test_it_waits_at_each_gate_and_ends_with_a_reviewed_paper_and_a_bundle(lab):
    scripted_agent(with_baseline(lab), turns("echo 1 > knobs/b", "echo 2 > knobs/c"))
    set_loop(lab, 2, approve=False)
    for name in ("first", "second"):
        scripted_agent(lab, f"echo '{json.dumps(OPINION)}'", name)
    scripted_agent(lab, "exit 1", "writer")
    auto = RunAuto(writer="writer", reviewer=("first", "second"), rubric="workshop", wait=False)

    for gate in ("loop", "final", "review"):
        waiting = lab.send(auto)
        assert (waiting.status, f"The {gate} gate" in waiting.cause) == ("WAITING", True)
        lab.approve(gate)
    done = lab.send(auto)

    assert (done.status, done.kept, done.final.status) == ("DONE", 2, "qualified")
    assert (done.skipped, done.review) == (("auto-paper-write",), ())
    assert done.final.ablate_sha256
    assert Path(done.bundle).is_file()


def test_a_search_that_found_nothing_ends_in_a_paper_that_says_so(lab):
    scripted_agent(with_baseline(lab), "echo 1 > knobs/a")
    set_loop(lab, 1, approve=False)
    lab.send(SetAutonomy(autonomy="auto"))

    done = lab.send(RunAuto())

    assert (done.status, done.final) == ("DONE", None)
    assert "chose none of them" in (lab.root / "paper/build/manuscript.md").read_text().lower()
    assert not lab.send(CheckGate(gate="review")).passed
