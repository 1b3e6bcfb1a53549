from collections import Counter

from faults.simulation import HAZARDS, Simulation


def test_crashes_torn_writes_a_full_disk_and_lost_replies_break_no_promise(tmp_path):
    tally = Counter()
    for seed in range(10):
        print("seed", seed)
        tally += Simulation(tmp_path / str(seed), seed, HAZARDS if seed >= 6 else ()).run()

    reached = ("crash", "full", "lost", "overlap", "gate_rejected", "budget_exhausted")
    assert not [each for each in (*reached, "final.frozen") if not tally[each]]


def test_a_seed_fixes_the_whole_run(tmp_path):
    first, second = (Simulation(tmp_path / name, seed=1).run(steps=30) for name in "ab")

    assert first == second
