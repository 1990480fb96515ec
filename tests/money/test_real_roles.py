"""Two real models on the one Ollama that the pipeline starts."""

import json

import httpx
import pytest

from bakeoff.gateway.managed.server import ensure_server, stop_server
from real import SMALL_MODEL
from study_folder import StudyFolder, one_episode

pytestmark = [pytest.mark.generates, pytest.mark.usefixtures("real_ollama", "real_weights")]


def test_granite_plans_and_smollm2_solves_in_one_episode(tmp_path, granite):
    small = {"context": 1024, "max_output": 32}
    study = StudyFolder(tmp_path / "study", None).write("q.csv", "question,answer\nWhat is 17 times 23?,391\n")
    study.config["model"] = {"name": SMALL_MODEL, "slots": 1, **small}
    study.own_task("qa", questions={"path": "q.csv"}, prices={"input": 1, "output": 2})
    study.set(models={"big": {"name": granite, "slots": 2, "prices": {"input": 10, "output": 20}, **small}})
    try:
        episode = one_episode(study, designs=[{"use": "rewoo", "roles": {"planner": "big"}}])
        loaded = httpx.get(f"{ensure_server(study.folder, 1)}/api/ps", trust_env=False).json()["models"]
    finally:
        stop_server(study.folder)
    planner, solver = study.table("model_calls").iter_rows(named=True)
    assert [(call["node"], call["model"]) for call in (planner, solver)] == [
        ("planner", granite),
        ("solver", SMALL_MODEL),
    ]
    for call, price in ((planner, 10), (solver, 1)):
        assert call["reply"].strip()
        assert call["money"] == pytest.approx(price * (call["tokens_in"] + 2 * call["tokens_out"]) / 1e6)
    assert episode["status"] == "answered"
    pinned = {json.loads(pin.read_text())["model"]["digest"] for pin in study.folder.glob("journal/models/*")}
    assert len(pinned) == 2
    assert {model["digest"] for model in loaded} == pinned
    (log,) = study.folder.glob("results/logs/ollama-*.log")
    assert log.read_text().count("OLLAMA_NUM_PARALLEL:2") == 1
