"""requests.parquet, against what the server received."""

import json
import shutil
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.core.tables import KEY
from bakeoff.episodes.finished import request_rows
from bakeoff.gateway.gateway import SentMessage
from bakeoff.gateway.journal import read_records
from released.make import in_json, on_qa
from scripted import Say, text_of
from shop_model import support_agent
from study_folder import ROOT

OWN = """\
import os

from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph

@tool
def ring() -> str:
    "Ring a real bell."
    with open("log", "a") as file:
        print("ring", file=file)
    return "rung"

def graph_of(*steps):
    def work(state):
        return {"messages": [[step() for step in steps][-1]]}

    return StateGraph(MessagesState).add_node(work).add_edge(START, "work").compile()

def dated(model, tools, prompts):
    return graph_of(lambda: model.invoke("first"), lambda: model.invoke(os.environ["TODAY"]))

def ringing(model, tools, prompts):
    return graph_of(lambda: model.invoke("first"), lambda: ring.invoke({}), lambda: model.invoke("last"))

def pictured(model, tools, prompts):
    parts = [{"type": "text", "text": "Look"}, {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA"}}]
    return graph_of(lambda: model.bind(response_format={"type": "json_object"}).invoke([HumanMessage(parts)]))
"""


def whole(rows):
    found = {}
    for row in rows:
        episode = tuple(row.get(name) for name in KEY)
        before = [] if row["after"] is None else found[episode, row["after"]][: row["kept"]]
        found[episode, row["step"]] = before + [(message["role"], message["text"]) for message in row["added"]]
    return list(found.values())


def recorded(study):
    return whole(study.table("requests").to_dicts())


def received(request):
    def text(message):
        calls = [call["function"] for call in message.get("tool_calls", ())]
        args = [c["arguments"] if isinstance(c["arguments"], str) else as_json(c["arguments"]) for c in calls]
        return "\n".join(
            filter(None, [text_of(message), *(f"{c['name']}({a})" for c, a in zip(calls, args, strict=True))])
        )

    lines = [as_json(tool["function"]) for tool in request.get("tools", ())]
    lines += [f"Response format: {as_json(request[name])}" for name in ("format", "response_format") if name in request]
    return [("tools", "\n".join(lines))] * bool(lines) + [(m["role"], text(m)) for m in request["messages"]]


def as_json(value):
    return json.dumps(value, ensure_ascii=False)


def as_format_3(study):
    """The journal as it was before a kept episode held its requests."""
    for file in (study.folder / "journal/calls").rglob("*.jsonl"):
        records = [record | {"format": 3} for record in read_records(file)]
        for record in records:
            if isinstance(record["value"], dict):
                record["value"].pop("requests", None)
        bodies = [json.dumps(record).encode() for record in records]
        file.write_bytes(b"".join(b"%08x %s\n" % (zlib.crc32(body), body) for body in bodies))


@pytest.fixture
def shop(study, model):
    model.script = support_agent
    shutil.copy(ROOT / "examples/shop.py", study.folder)
    opened = "        print('open', file=open('log', 'a'), flush=True)\n        self.database = sqlite3"
    called = "        print('call', file=open('log', 'a'), flush=True)\n        if (status :="
    study.edit("shop.py", "        self.database = sqlite3", opened).edit("shop.py", "        if (status :=", called)
    return study.own_task("shop.py:Shop").write("own.py", OWN)


def log_of_a_rerun(study, model):
    as_format_3(study)
    model.requests.clear()
    study.write("log", "").run("gather_records")
    assert model.requests == []
    return set((study.folder / "log").read_text().split())


@pytest.mark.parametrize("protocol", ["native", "json_schema"])
@pytest.mark.parametrize("provider", ["ollama", "openai"])
def test_the_table_holds_what_the_server_received(study, model, provider, protocol):
    model.script = in_json(on_qa)
    study.write("q.csv", "question,answer\nWhich ferry?,Grey Tern\n").write("documents/a.md", "The ferry is 緑.")
    study.own_task("qa", questions={"path": "q.csv"}, corpus={"path": "documents"})
    study.set(model={"provider": provider, "protocol": protocol}, tools=["search", "read", "Calculator", "LLM"])
    study.set(designs=["react", "supervisor", "llm_compiler"]).run("gather_records")
    asked = [received(request) for request in model.requests if "Kyoto" not in as_json(request)]
    assert len(asked) > 6
    assert sorted(recorded(study)) == sorted(asked)


def test_a_conversation_stores_each_message_once(shop, model):
    requests = shop.run("gather_records").table("requests")
    assert sorted(recorded(shop)) == sorted(map(received, model.requests))
    for _, episode in requests.group_by("question_id"):
        assert episode["added"].list.len().sum() == len(whole(episode.to_dicts())[-1])


@pytest.mark.parametrize(("provider", "image"), [("ollama", "[image]"), ("openai", "[image_url]")])
def test_a_format_and_an_image_are_shown_but_no_secret(shop, model, monkeypatch, provider, image):
    monkeypatch.setenv("SHOP_KEY", "zqmarker")
    model.script = lambda request: Say("{}")
    secrets = {"user": "zqmarker", "response_format": {"token": "zqmarker"}, "format": "zqmarker"}
    shop.set(model={"provider": provider, "protocol": "native", "api_key_env": "SHOP_KEY", "extra_body": secrets})
    first, *_, last = recorded(shop.set(designs=["own.py:pictured"]).run("gather_records"))[0]
    assert (first[0], "json" in first[1], last) == ("tools", True, ("user", f"Look\n{image}"))
    assert "zqmarker" in as_json(model.requests[-1]) and "zqmarker" not in as_json(recorded(shop))


@given(st.lists(st.lists(st.sampled_from("abc"), max_size=5), max_size=8))
def test_any_requests_come_back_whole_and_no_prefix_is_stored_twice(requests):
    sent = {2 * number: [SentMessage("user", text) for text in texts] for number, texts in enumerate(requests)}
    rows = request_rows({}, dict(reversed(sent.items())))
    assert whole(rows) == list(sent.values())
    prefixes = {tuple(texts[:end]) for texts in requests for end in range(1, len(texts) + 1)}
    assert sum(len(row["added"]) for row in rows) == len(prefixes)


@pytest.mark.parametrize("replayable", [True, False])
def test_an_old_kept_episode_stands_without_its_requests_and_runs_no_tool(shop, model, replayable):
    shop.edit("shop.py", "replayable = True", f"replayable = {replayable}")
    before = shop.run("gather_records").table("episodes")
    assert log_of_a_rerun(shop, model) == set()
    assert shop.table("episodes").equals(before) and shop.table("requests").is_empty()


@pytest.mark.parametrize("design", ["dated", "ringing"])
def test_the_journal_holds_a_request_that_cannot_be_made_again(shop, model, monkeypatch, design):
    model.script = lambda request: Say("Done.")
    monkeypatch.setenv("TODAY", "Monday")
    before = shop.set(designs=[f"own.py:{design}"]).run("gather_records").table("requests")
    monkeypatch.setenv("TODAY", "Tuesday")
    assert before.height == shop.table("model_calls").height > 0
    assert shop.run("gather_records").table("requests").equals(before)
