import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

from scripted import ScriptedModel
from study_folder import ROOT, StudyFolder

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

# The libraries hold a million objects, and by default the collector walks them for a fifth of the time to import them.
gc.set_threshold(50_000, 20, 100)

pytest_plugins = ["real"]

# Ollama and its models, Slurm, the browser, the extras such as PyTorch, and BFCL's download.
FULL_FIXTURES = {"real_ollama", "real_weights", "granite", "cluster", "browser", "extra", "wheel"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """It runs first, so that `-m` and the workers' groups see the marks that follow from a test's fixtures."""
    for item in items:
        if FULL_FIXTURES.intersection(item.fixturenames) or item.get_closest_marker("generates"):
            item.add_marker(pytest.mark.full)
        # Or every worker would start a browser of its own, and build the file's reports again.
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
    # These wait for minutes, which costs nothing while other tests are left to run beside them.
    items.sort(key=lambda item: "cluster" not in item.fixturenames)


@pytest.fixture(scope="session")
def shared():
    """Reference data that is kept outside the project."""
    folder = Path(os.environ.get("BAKEOFF_REFERENCE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no reference data: set BAKEOFF_REFERENCE_DATA to its folder")
    return folder


@pytest.fixture
def no_figures(monkeypatch):
    """`compare` leaves out the figures, which take half of its time."""
    monkeypatch.setattr("bakeoff.api.compare.draw_all", lambda out: None)


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
def study(tmp_path, model):
    """ReAct on six test questions over the quickstart's statutes, against the scripted model."""
    return StudyFolder(tmp_path / "study", model.url)
