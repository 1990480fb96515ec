import os
from pathlib import Path

import pytest
from hypothesis import settings

from scripted import ScriptedModel
from study_folder import ROOT, StudyFolder

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

pytest_plugins = ["real"]


@pytest.fixture(scope="session")
def shared():
    """Reference data that is kept outside the project."""
    folder = Path(os.environ.get("BAKEOFF_REFERENCE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no reference data: set BAKEOFF_REFERENCE_DATA to its folder")
    return folder


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
def study(tmp_path, model):
    """ReAct on six test questions over the quickstart's statutes, against the scripted model."""
    return StudyFolder(tmp_path / "study", model.url)
