"""The pipeline on the real Ollama, which it starts itself, with the real small model."""

import json
import os
import signal
import time

import psutil
import pytest
import yaml

from bakeoff.gateway.managed.models import provide_model
from bakeoff.gateway.managed.server import ensure_server, stop_server
from real import SMALL_MODEL
from study_folder import ROOT, StudyFolder, one_episode

pytestmark = [pytest.mark.generates, pytest.mark.usefixtures("real_ollama", "real_weights")]


@pytest.fixture
def quickstart(tmp_path):
    study = StudyFolder(tmp_path / "study", None)
    study.config = yaml.safe_load((ROOT / "config.yaml").read_text())
    study.env["BAKEOFF_TEST_MARK"] = str(tmp_path)
    return study.set(
        corpus={"path": str(ROOT / "data/statutes")}, questions={"generate": {"test": 1}}, scoring={"embeddings": False}
    )


def processes_of(study):
    found = []
    for process in psutil.process_iter(["environ", "name"]):
        if (process.info["environ"] or {}).get("BAKEOFF_TEST_MARK") == study.env["BAKEOFF_TEST_MARK"]:
            found.append(process.info["name"])
    return found


def test_the_small_model_drives_the_tools_and_no_server_is_left(quickstart):
    quickstart.set(designs=["retrieval", {"use": "react", "options": {"turns": 2}}]).snakemake()
    assert processes_of(quickstart) == []
    episodes = quickstart.table("episodes").filter(design="react")
    assert episodes.height == 6
    assert episodes["tokens_in"].min() > 100
    assert quickstart.table("tool_calls").filter(design="react", ok=True).height >= 4
    assert "answered" in episodes["status"]
    model = json.loads((quickstart.folder / "results/manifest.json").read_text())["model"]
    assert (model["protocol"], len(model["digest"])) == ("json_schema", 64)
    assert "not to rank designs" in (quickstart.folder / "results/report.html").read_text()


def test_a_prompt_past_the_context_is_an_overflow_and_is_not_cut(quickstart):
    quickstart.write("long.md", "Read with care. " * 600)
    quickstart.set(designs=["react"], prompts={"system": "long.md"}, model={"context": 1024})
    quickstart.snakemake("results/episodes.parquet")
    assert quickstart.table("episodes")["status"].to_list() == ["context_overflow"] * 6


def test_ctrl_c_stops_the_server(quickstart):
    process = quickstart.set(designs=["react"]).start()
    while not list(quickstart.folder.glob("results/shards/**/progress.json")):
        assert process.poll() is None
        time.sleep(0.1)
    assert "ollama" in processes_of(quickstart)
    os.killpg(process.pid, signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=120)[0]
    assert processes_of(quickstart) == []


def test_provider_openai_works_against_ollamas_own_v1(quickstart):
    url = ensure_server(quickstart.folder, 1)
    try:
        name = provide_model(url, SMALL_MODEL, quickstart.folder)
        settings = {"provider": "openai", "url": f"{url}/v1", "name": name}
        episode = one_episode(quickstart, model=settings, designs=[{"use": "react", "options": {"turns": 2}}])
    finally:
        stop_server(quickstart.folder)
    assert quickstart.table("tool_calls")["ok"][0]
    assert episode["tokens_in"] > 100
    assert quickstart.table("model_calls")["tokens_out"].max() <= quickstart.config["model"]["max_output"]
