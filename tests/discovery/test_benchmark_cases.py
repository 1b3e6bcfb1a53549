import re
from pathlib import Path

from ares_executor import catalog

WALK = Path(__file__).parents[2] / "benchmarks/operations_walk.py"


def test_the_benchmark_has_a_case_for_every_operation_and_no_other():
    measured = re.findall(r'bench\.measure(?:_once)?\(\s*"([^"]+)"', WALK.read_text())

    assert set(measured) == catalog.operations().keys()
