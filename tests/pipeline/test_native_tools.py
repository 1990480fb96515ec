"""Native tool calling, on the real Ollama with a real model that was trained for it."""

import json
from functools import partial

import httpx
import jinja2
import pytest

from bakeoff.core.errors import BakeoffError
from bakeoff.gateway.managed.server import ensure_server, stop_server
from granite import download_granite
from real import unavailable
from study_folder import StudyFolder

pytestmark = pytest.mark.generates


def tool(name, description, **properties):
    parameters = {"type": "object", "required": list(properties), "properties": properties}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


def say(role, content, *calls):
    tool_calls = [{"function": {"name": name, "arguments": arguments}} for name, arguments in calls]
    return {"role": role, "content": content, "tool_calls": tool_calls}


# What Ollama changes before any template sees it is avoided here. It reorders a schema's keys and properties,
# drops keys that it does not know (`default`, `minimum`), sorts a call's arguments, and joins neighbouring
# messages of one role, unless they are tool results.
TOOLS = [
    tool("calculator", 'Work out "1,5: a < b & b > c".', expression={"type": "string", "description": "式"}),
    tool("weather", "The forecast.", city={"type": "string", "enum": ["Oslo", "東京"]}, days={"type": "integer"}),
]
WITH_CALLS = [
    say("user", "What is 6 * 7?"),
    say("assistant", "", ("calculator", {"expression": "6 * 7"})),
    say("tool", "42"),
    say("assistant", "It is 42."),
    say("user", "And the weather?"),
    say(
        "assistant", "I will look.", ("weather", {"city": "東京", "days": 2}), ("calculator", {"expression": '"<\n\\'})
    ),
    say("tool", "Rain"),
    say("tool", "Error: not a number."),
]
SYSTEM = say("system", "Be brief.")
CONVERSATIONS = [
    ([SYSTEM, *WITH_CALLS], TOOLS),
    (WITH_CALLS, TOOLS),
    ([SYSTEM, *WITH_CALLS, say("system", "Answer now.")], []),
    ([say("user", "Hello")], []),
]


@pytest.fixture
def own_template():
    try:
        source = (download_granite() / "chat_template.jinja").read_text(encoding="utf-8")
    except BakeoffError as error:
        unavailable(error)
    environment = jinja2.Environment(trim_blocks=True, lstrip_blocks=True)
    environment.filters["tojson"] = partial(json.dumps, ensure_ascii=False)  # as transformers defines it
    return environment.from_string(source)


@pytest.fixture
def url(granite, tmp_path):
    yield ensure_server(tmp_path, 1)
    stop_server(tmp_path)


def test_ollama_writes_the_prompt_that_the_models_own_template_does(granite, url, own_template):
    for messages, tools in CONVERSATIONS:
        body = {"model": granite, "messages": messages, "tools": tools, "stream": False, "_debug_render_only": True}
        reply = httpx.post(f"{url}/api/chat", json=body, timeout=120, trust_env=False)
        assert reply.is_success, reply.text
        expected = own_template.render(messages=messages, tools=tools, add_generation_prompt=True)
        assert reply.json()["_debug_info"]["rendered_template"] == expected


def test_react_calls_the_calculator_natively(granite, tmp_path):
    study = StudyFolder(tmp_path / "study", None)
    study.write("questions.csv", "id,question,answer\na,What is 317 * 23?,7291\nb,What is 9184 - 2675?,6509\n")
    study.config = {
        "task": "qa",
        "questions": {"path": "questions.csv"},
        "model": {"name": granite, "slots": 1, "context": 2048, "max_output": 64},
        "designs": [{"use": "react", "options": {"turns": 3}}],
        "tools": ["calculator"],
        "shards": 1,
    }
    study.set().snakemake("results/episodes.parquet")
    assert json.loads((study.folder / "results/models/base.json").read_text())["protocol"] == "native"
    assert {"7291", "6509"} <= set(study.table("tool_calls").filter(ok=True)["result"])
    assert study.table("episodes")["status"].to_list() == ["answered"] * 2
