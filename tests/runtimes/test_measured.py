"""Metrics that ares measures itself."""

import pytest

from ares_core import Refusal
from ares_core.attempts.commands import ShowAttempt
from support.lab import Lab, answering


def measured(source, unit):
    return {"name": source, "unit": unit, "direction": "min", "source": source}


WALL = measured("wall-time", "ms")
SCORE = {"name": "score", "unit": "points", "direction": "max"}


def test_a_time_is_the_candidates_own_and_joins_the_evaluators_scores(tmp_path):
    record = Lab(tmp_path).designed(metrics=[WALL, SCORE]).run_script("sleep 0.2;" + answering(7))

    wall, score = (metric.value for metric in record.metrics)
    assert wall == pytest.approx(1000 * record.stages["candidate"].seconds)
    assert (wall >= 200, score) == (True, 7)
    assert record.basis.hardware


def test_a_fast_wrong_answer_gets_no_time(tmp_path):
    lab = Lab(tmp_path).designed('[ "$(cat "$ARES_CANDIDATE/answer")" = 7 ]', metrics=[WALL])

    right, wrong = lab.run_script(answering(7)), lab.run_script(answering(8))

    assert (right.status, wrong.reason, wrong.metrics) == ("succeeded", "evaluator-exit", ())


def test_the_evaluator_cannot_pass_on_a_time_that_the_candidate_reports(tmp_path):
    lab = Lab(tmp_path).designed(metrics=[WALL | {"name": "score"}])

    record = lab.run_script(answering(0))

    assert record.reason == "undeclared-metric"
    assert "ares measures itself" in record.error


def test_timed_attempts_run_alone_whatever_is_asked(tmp_path):
    lab = Lab(tmp_path).designed("true", metrics=[WALL])

    batch = lab.run_script("sleep 0.1", seed=[1, 2], parallel=2)

    first, second = (lab.send(ShowAttempt(id=each.id)) for each in batch.attempts)
    assert first.ended_at <= second.started_at


def test_a_unit_that_the_measurement_is_not_in_is_refused(lab):
    with pytest.raises(Refusal, match="MiB, GiB"):
        lab.set_protocol(metrics=[measured("peak-memory", "s")])
