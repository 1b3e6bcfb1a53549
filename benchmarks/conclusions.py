"""`investigate show` over 100,000 attempts of 1,000 commits, beside Optuna's `best-trial`."""

from functools import partial

from harness import ARES, print_header, side_by_side, time_once

from ledger import best_trial, report, study_of

COUNT = 100_000

if __name__ == "__main__":
    print_header("Work", "ares", "Peer", "Faster by", "Goal", "ares memory")
    forms = ([], ["--json"])
    command = [ARES, "investigate", "show", study_of(COUNT)]
    ours = (partial(time_once, [*command, *form]) for form in forms)
    peer, *timings = side_by_side(best_trial(COUNT), *ours)
    for form, timing in zip(forms, timings, strict=True):
        words = " ".join(["investigate show", *form])
        report(f"`{words}`, {COUNT:,} attempts", timing, peer, "10x")
