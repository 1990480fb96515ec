"""What the real Ollama makes of bakeoff's requests."""

import json
from dataclasses import replace

import httpx
import pytest

from bakeoff.gateway.cards import identify, try_model
from bakeoff.gateway.managed.server import ensure_server, stop_server
from bakeoff.gateway.messages import Message, Request, probe
from bakeoff.gateway.ollama import body_of
from bakeoff.gateway.providers import connect
from bakeoff.study.folder import load_study
from study_folder import StudyFolder

pytestmark = pytest.mark.generates

PLACE = {"type": "object", "required": ["city"], "properties": {"city": {"type": "string"}}}


def test_a_round_trip_a_format_a_nested_schema_and_the_other_apis(granite, study, monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "1")
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    study.config["model"] = {"name": granite, "slots": 1, "context": 1024, "max_output": 32}
    loaded = load_study(study.set().folder)
    model = loaded.config.model
    try:
        card = identify(loaded, model)
        assert "native tool calling works" in try_model(loaded, model, card)
        assert "NumThreads:1 " in next(study.folder.glob("results/logs/ollama*")).read_text()

        client = connect(model, study.folder, card)
        wanted = {"type": "json_schema", "json_schema": {"name": "Place", "schema": PLACE}}
        held = client.chat(Request([Message("user", "I live in Kyoto.")], 32, 1, response_format=wanted))
        assert (json.loads(held.text).keys(), held.unhonoured) == ({"city"}, [])
        assert client.chat(replace(probe(32, tools=True), response_format=wanted)).tool_calls[0]["name"] == "weather"

        properties = {"to": {"$ref": "#/$defs/Place"}, "by": {"oneOf": [{"const": "train"}]}, "note": True}
        tool = {"name": "go", "parameters": {"$defs": {"Place": PLACE}, "properties": properties}}
        request = Request([Message("user", "Go.")], 1, 1, [{"type": "function", "function": tool}])
        body = body_of(model, request, granite, 1) | {"stream": False, "_debug_render_only": True}
        shown = httpx.post(f"{ensure_server(study.folder, 1)}/api/chat", json=body, timeout=120, trust_env=False).json()
        offered = json.loads(shown["_debug_info"]["rendered_template"].split("<tools>\n")[1].splitlines()[0])
        expected = {"to": PLACE, "by": {"anyOf": [{"enum": ["train"]}]}, "note": {}}
        assert offered["function"]["parameters"]["properties"] == expected

        study.write("q.csv", "question,answer\nUse the calculator for 417 * 23.,9591\n")
        # These APIs take no options, and Ollama's threads would spin against each other.
        url, options = ensure_server(study.folder, 1), {"num_thread": 1, "num_ctx": 1024}
        made = {"model": "granite-on-one-thread:test", "from": granite, "parameters": options, "stream": False}
        httpx.post(f"{url}/api/create", json=made, timeout=120, trust_env=False).raise_for_status()
        served = {"url": f"{url}/v1", "name": made["model"], "max_output": 48}
        for api in ({"provider": "openai", "api": "responses"}, {"provider": "anthropic"}):
            other = StudyFolder(study.folder.parent / api["provider"], None).write("system.md", "Use the tool.")
            other.config = {"task": "qa", "questions": {"path": str(study.folder / "q.csv")}, "shards": 1}
            design = {"use": "react", "options": {"turns": 2}, "prompts": {"system": "system.md"}}
            other.set(model=served | api, tools=["calculator"], designs=[design]).run()
            assert other.table("tool_calls")["tool"].to_list() == ["calculator"]
            assert "9591" in other.table("episodes")["answer"].item()
            assert other.table("model_calls")["tokens_estimated"].to_list() == [False, False]
    finally:
        stop_server(study.folder)
