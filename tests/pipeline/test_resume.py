"""A broken run, resumed, gives the tables of an unbroken one."""

import os
import signal
import time

import pytest

from scripted import ScriptedModel, diligent
from study_folder import StudyFolder

pytestmark = pytest.mark.full

SETTINGS = {"designs": ["react", "plan_execute"], "shards": 2, "model": {"slots": 2}}
TARGET = "results/scores.parquet"


@pytest.fixture
def unbroken(tmp_path):
    with ScriptedModel() as model:
        return StudyFolder(tmp_path / "unbroken", model.url).set(**SETTINGS).run().timeless(), len(model.requests)


def test_sigkill_at_several_points_repeats_only_the_calls_in_flight(study, model, unbroken):
    tables, calls = unbroken
    study.set(**SETTINGS)
    model.delay = 0.03
    results = study.folder / "results"
    points = [
        (results / "corpus.parquet").exists,
        lambda: len(model.requests) >= 5,
        lambda: len(model.requests) >= 30,
        (results / "model_calls.parquet").exists,
    ]
    for reached in points:
        study.kill_when(reached, TARGET).unlock()
    study.snakemake(TARGET)
    assert study.timeless() == tables
    assert calls <= len(model.requests) <= calls + 2 * 2
    assert model.most_in_flight == 2


def test_a_server_that_goes_away_fails_the_run_once_and_it_resumes(study, model, unbroken):
    tables, calls = unbroken

    def until_the_power_cut(request):
        if model.requests[10:11] == [request]:
            model.stop()
        return diligent(request)

    model.script = until_the_power_cut
    output = study.set(**SETTINGS).snakemake(TARGET, succeeds=False)
    assert output.count("Finished calls are kept in journal/") == 1
    model.script = diligent
    model.start()
    study.snakemake(TARGET)
    assert study.timeless() == tables
    assert calls <= len(model.requests) <= calls + 2


def test_ctrl_c_stops_the_jobs_at_once(study, model):
    model.delay = 0.3
    process = study.set(model={"slots": 1}).start(TARGET)
    while len(model.requests) < 2:
        assert process.poll() is None, process.communicate()[0]
        time.sleep(0.005)
    os.killpg(process.pid, signal.SIGINT)
    asked = len(model.requests)
    output = process.communicate(timeout=120)[0]
    assert "Traceback" not in output
    assert output.endswith("run the same command to go on.\n")
    assert len(model.requests) <= asked + 1 < 18
