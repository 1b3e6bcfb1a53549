import os
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[3] / "shared" / "data"


@pytest.fixture
def seed_scores():
    """The folder of published scores, which is not part of the repository."""
    folder = SHARED / "seed-scores"
    if not SHARED.is_dir() or not (folder.is_dir() or os.environ.get("CI")):
        pytest.skip(f"{folder} is absent")
    return folder
