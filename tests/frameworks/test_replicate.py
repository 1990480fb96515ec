"""studies/frameworks, through its one command, on invented questions and a scripted model."""

import json
import runpy
import sys

import polars as pl
import pytest

import bakeoff
from bakeoff.study.preregistration import read_preregistration
from scripted import MODEL, Say, call
from study_folder import ROOT

SOURCE = ROOT / "studies" / "frameworks"
DESIGNS = ["direct", "openai_agents", "pydantic_ai", "react", "smolagents"]


def looks_it_up(request):
    tools = {tool["function"]["name"] for tool in request.get("tools") or ()}
    if "weather" in tools:
        return call("weather", city="Oslo")
    if "search" not in tools:
        return Say("Answer: Ben Holt")
    if "Ada Voss" not in json.dumps(request["messages"]):
        return call("search", query="Skerry lamp")
    return call("final_answer", answer="Ada Voss") if "final_answer" in tools else Say("It was Ada Voss.")


@pytest.mark.full
def test_one_command_runs_every_agent_on_another_server_and_exports_no_text(python, model, tmp_path, monkeypatch):
    row = {"answer": "Ada Voss", "type": "bridge", "supporting_facts": [["Skerry", 0]]}
    row["context"] = [["Skerry", ["The Skerry lamp was lit by Ada Voss."]]]
    ids = (SOURCE / "ids.txt").read_text().split()
    rows = [row | {"_id": id_, "question": f"Who lit lamp {n}?"} for n, id_ in enumerate(ids)]
    (tmp_path / "hotpot.json").write_text(json.dumps(rows))

    def with_the_tests_environment_and_two_items(out):
        for agent in out.glob("agents/*"):
            (agent / ".venv").symlink_to(python.parents[1])
        config = (out / "config.yaml").read_text()
        (out / "config.yaml").write_text(config.replace("test: 60", "test: 2").replace("shards: 3", "shards: 1"))

    main, out = runpy.run_path(str(SOURCE / "replicate.py"))["main"], tmp_path / "copy"
    monkeypatch.setitem(main.__globals__, "install_agents", with_the_tests_environment_and_two_items)
    words = [tmp_path / "hotpot.json", "--url", f"{model.url}/v1", "--model", MODEL, "--out", out]
    monkeypatch.setattr(sys, "argv", ["replicate.py", *map(str, words)])
    model.script = looks_it_up
    main()

    outcomes = pl.read_csv(out / "outcomes.csv")
    assert outcomes["design", "correct", "tool_calls"].unique(maintain_order=True).rows() == [
        (design, design != "direct", design != "direct") for design in DESIGNS
    ]
    assert not [word for word in ("Ada", "Ben", "lamp") if word in (out / "outcomes.csv").read_text()]
    assert "The designs may differ in tools" in (out / "results/report.md").read_text()
    replication = read_preregistration(out / "preregistration.md").frozen.deviations[-1]
    assert set(replication.changed) == {"corpus", "questions", "model", "decoding", "model digest"}
    compared = bakeoff.compare(out / "outcomes.csv", out=tmp_path / "compared").summary
    columns = ["design", "accuracy", "tokens_mean"]
    assert sorted(compared[columns].rows()) == sorted(bakeoff.load(out).summary[columns].rows())
