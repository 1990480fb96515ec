"""A marker is planted in each of a study's secrets, and servers, tools and designs repeat them."""

import json
from base64 import b64encode

import polars as pl
import pytest

from bakeoff.core.errors import BakeoffError
from quiz_model import failed, number, questions, right
from scripted import Say, call, error, text_of

MARK = "zqmark"
BASIC = b64encode(f"me:{MARK}".encode()).decode()
DESIGN = """\
import os
from langgraph.graph import START, MessagesState, StateGraph

def build(model, tools, prompts):
    def work(state):
        model.invoke(state["messages"])
        print("using", os.environ["MY_KEY"])
        raise ValueError("the key " + os.environ["MY_KEY"] + " is no good")

    return StateGraph(MessagesState).add_node(work).add_edge(START, "work").compile()
"""
TOOL = '''\
import os

def whoami() -> str:
    """Says who we are."""
    return "token " + os.environ["MY_KEY"]
'''


@pytest.fixture
def quiz(study, model, monkeypatch):
    monkeypatch.setenv("MY_KEY", f'{MARK}/"key"1')
    model.script = right
    study.write("q.csv", questions(2)).own_task("qa", questions={"path": "q.csv"}, designs=["direct"])
    server = {"provider": "openai", "url": f"{model.url}/v1", "api_key_env": "MY_KEY", "retry_seconds": 0}
    return study.set(model=server)


def leaking(study):
    def content(file):
        is_table = file.suffix == ".parquet"
        return json.dumps(pl.read_parquet(file).to_dicts()) if is_table else file.read_text(errors="replace")

    files = (file for file in study.folder.rglob("*") if file.is_file() and file != study.folder / "config.yaml")
    return [file.name for file in files if any(mark in content(file) for mark in (MARK, BASIC))]


@pytest.mark.full
def test_the_pipeline_writes_and_prints_no_key_that_a_design_or_a_tool_gives_away(quiz, model):
    def script(request):
        last = request["messages"][-1]
        return call("whoami") if request.get("tools") and last["role"] != "tool" else Say(text_of(last))

    model.script = script
    quiz.write("mine.py", DESIGN).write("who.py", TOOL).write("q.csv", questions(1))
    quiz.set(designs=["react", "mine.py"], tools=[{"use": "who.py:whoami", "deterministic": False}])
    output = quiz.set(publish={"include_corpus": True}).snakemake("results/dataset", "all")
    assert ("using [key]" in output, MARK in output, leaking(quiz)) == (True, False, [])
    episodes = quiz.table("episodes")
    assert episodes["answer"][0] == "token [key]"
    assert "the key [key] is no good" in episodes["error"][1]
    # The model was sent the tool's true result, and the journal gives that back.
    assert any(MARK in json.dumps(request) for request in model.requests)
    paid = len(model.requests)
    quiz.run()
    assert len(model.requests) == paid


@pytest.mark.parametrize(
    ("settings", "echoed"),
    [
        ({"url": f"http://HOST/v1?key={MARK}"}, f"bad key {MARK}"),
        ({"url": f"http://HOST/{MARK}0123456789/v1"}, f"no route /{MARK}0123456789/v1"),
        ({"url": f"http://me:{MARK}@HOST/v1"}, f"header {BASIC} for me:{MARK}"),
        ({"extra_body": {"auth": [{"api_key": MARK}]}}, f'body {{"api_key": "{MARK}"}}'),
        ({"extra_body": {"user": f"my-{MARK}"}}, f"user my-{MARK}"),
    ],
)
@pytest.mark.parametrize("named", [False, True])
def test_a_secret_that_a_server_repeats_is_neither_shown_nor_stored(quiz, model, capsys, settings, echoed, named):
    settings = json.loads(json.dumps(settings).replace("HOST", f"127.0.0.1:{model.port}"))
    if named:
        quiz.set(models={"big": quiz.config["model"] | settings}, designs=[{"use": "direct", "model": "big"}])
    else:
        quiz.set(model=settings)
    replies = {1: error(400, f"odd: {echoed}"), 2: error(400, f"maximum context length: {echoed}")}
    model.script = lambda request: replies.get(number(request)) or right(request)
    with pytest.raises(BakeoffError, match=r"odd: .*\[key\]") as stopped:
        quiz.run()
    said = f"{stopped.value} {capsys.readouterr()}"
    assert (MARK in said, BASIC in said, leaking(quiz)) == (False, False, [])
    assert "maximum context length" in "".join(file.read_text() for file in quiz.folder.rglob("*.jsonl"))


@pytest.mark.parametrize("key", [f"gsk_{MARK}", f"AIza{MARK}", "A1B2C3D4E5F6A7B8"])
def test_a_key_that_is_pasted_as_the_name_of_its_variable_is_not_shown(quiz, key):
    said = quiz.set(model={"api_key_env": key}).bakeoff("check", succeeds=False)
    assert ("never the key itself" in said, key in said) == (True, False)


@pytest.mark.parametrize("key", ["x", "ollama", "not-needed", "placeholder"])
def test_a_dummy_key_changes_no_answer(quiz, model, monkeypatch, key):
    monkeypatch.setenv("MY_KEY", key)
    model.script = lambda request: Say(f"Answer: {key} box")
    quiz.write("q.csv", f"question,answer\nWhich?,{key} box\n").set(model={"extra_body": {"user": f"{key} box"}})
    assert (failed(quiz.run()), quiz.table("episodes")["answer"][0]) == ({}, f"Answer: {key} box")
