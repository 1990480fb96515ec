import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

pytest_plugins = ["real"]

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def shared():
    """Reference data that is kept outside the project."""
    folder = Path(os.environ.get("BAKEOFF_REFERENCE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no reference data: set BAKEOFF_REFERENCE_DATA to its folder")
    return folder
