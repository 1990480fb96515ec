"""What Snakemake runs again after an edit. The edits go to a copy of the package."""

import shutil
from contextlib import contextmanager

import pytest

from scripted import ScriptedModel
from study_folder import ROOT, StudyFolder

pytestmark = [pytest.mark.full, pytest.mark.xdist_group("reruns")]

DRAWING = {"draw_figures": 1, "write_report": 1}
SCORING = {"score_answers": 1, "analyse_scores": 1, "write_manifest": 1, **DRAWING}
RUNNING = {"gather_records": 1, "check_protocol": 1, "replay_tools": 1, **SCORING}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A finished study whose server has gone."""
    folder = tmp_path_factory.mktemp("reruns")
    shutil.copytree(ROOT / "workflow", folder / "workflow")
    with ScriptedModel() as model:
        study = StudyFolder(folder / "study", model.url).set(designs=["retrieval", "react", "supervisor"])
        study.env["PYTHONPATH"] = str(folder / "workflow")
        study.output = study.snakemake()
    return study


@contextmanager
def edited(study, name):
    path = study.folder.parent / "workflow" / "bakeoff" / name
    original = path.read_text()
    path.write_text(original + "\n# edited\n")
    try:
        yield
    finally:
        path.write_text(original)


def test_a_run_shows_progress_and_a_second_run_does_nothing(finished):
    assert "/18 episodes" in finished.output
    assert finished.output.endswith("results/report.html\n")
    assert "Nothing to be done" in finished.snakemake()


@pytest.mark.parametrize(
    ("file", "jobs"),
    [
        ("scoring/scorers.py", SCORING),
        ("tasks/statutes/grading.py", SCORING),
        ("tasks/panels.py", {"write_report": 1}),
        ("report/figures.py", DRAWING),
        ("designs/supervisor.py", {"run_design": 1, **RUNNING}),
        ("designs/supervisor.writer.md", {"run_design": 1, **RUNNING}),
        ("designs/loop.py", {"run_design": 2, **RUNNING}),
    ],
)
def test_an_edit_reruns_only_what_depends_on_it(finished, file, jobs):
    with edited(finished, file):
        assert finished.would_run() == jobs


def test_an_edit_is_seen_even_where_snakemakes_own_records_are_gone(finished):
    records = finished.folder / ".snakemake"
    records.rename(finished.folder / "aside")
    assert finished.would_run() == {}
    with edited(finished, "designs/supervisor.py"):
        assert finished.would_run() == {"run_design": 1, **RUNNING}
    shutil.rmtree(records)
    (finished.folder / "aside").rename(records)


def test_slots_and_the_address_rerun_nothing(finished):
    before = finished.config["model"]
    assert finished.set(model={"slots": 7, "url": "http://127.0.0.1:1"}).would_run() == {}
    finished.set(model=before)


def test_an_edit_to_the_reader_rescores_without_a_server_and_the_report_says_so(finished):
    results = finished.folder / "results"
    before = {name: (results / f"{name}.parquet").stat().st_mtime_ns for name in ("episodes", "scores")}
    assert "older citation reader" not in (results / "report.html").read_text()
    with edited(finished, "tasks/statutes/citations/text.py"):
        finished.snakemake()
    assert (results / "episodes.parquet").stat().st_mtime_ns == before["episodes"]
    assert (results / "scores.parquet").stat().st_mtime_ns > before["scores"]
    assert "older citation reader" in (results / "report.html").read_text()
