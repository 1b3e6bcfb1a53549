import pytest

from ares_core.records import Actor
from ares_executor import Study


@pytest.fixture
def agent(lab):
    return Study.open(lab.root, Actor("agent", "ada"))
