"""A prompt that differs from run to run is noticed, and one that was edited is not."""

import pytest

from bakeoff.episodes.clocks import changed_line
from quiz_model import questions, right

GRAPH = """\
import os, time, uuid
from langgraph.graph import START, MessagesState, StateGraph

def build(model, tools, prompts):
    def answer(state):
        model.invoke(state["messages"])
        return {"messages": [model.invoke([("system", f"Be brief.\\nNow: {CLOCK}"), *state["messages"]])]}

    return StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").compile()
"""
AGENT = """\
import json, os, time, urllib.request, uuid

def reply(message):
    messages = [{"role": "system", "content": f"Be brief.\\nNow: {CLOCK}"}, {"role": "user", "content": message}]
    headers = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}", "Content-Type": "application/json"}
    body = json.dumps({"model": "m", "messages": messages}).encode()
    request = urllib.request.Request(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", body, headers)
    return json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]
"""
NOTICE = 'design "own" sends another prompt'
KINDS = {"graph": (GRAPH, {"use": "own.py:build"}), "agent": (AGENT, {"agent": "own.py:reply"})}


def with_clock(study, model, clock, kind="graph"):
    code, entry = KINDS[kind]
    model.script = right
    study.write("q.csv", questions(2)).write("own.py", code.replace("CLOCK", clock))
    return study.own_task("qa", questions={"path": "q.csv"}, designs=[{"name": "own", **entry}])


@pytest.mark.parametrize("kind", KINDS)
def test_the_check_shows_a_clock(study, model, kind):
    said = with_clock(study, model, "time.strftime('%X')", kind).bakeoff("check")
    assert (NOTICE in said, "before: Now: " in said) == (True, True)
    assert NOTICE not in with_clock(study, model, "1", kind).bakeoff("check")


@pytest.mark.parametrize("kind", KINDS)
def test_repeats_show_a_random_id_once(study, model, capfd, kind):
    with_clock(study, model, "uuid.uuid4()", kind).set(repeats={"test": 2}).run("gather_records")
    assert capfd.readouterr().err.count(NOTICE) == 1


def test_a_rerun_shows_a_date_and_an_edit_is_no_clock(study, model, capfd, monkeypatch):
    monkeypatch.setenv("DAY", "Monday")
    with_clock(study, model, "os.environ['DAY']").run("gather_records").run("gather_records")
    study.edit("own.py", "Be brief", "Be short").run("gather_records")
    study.edit("q.csv", "Which", "What").run("gather_records")
    assert NOTICE not in capfd.readouterr().err
    monkeypatch.setenv("DAY", "Tuesday")
    study.run("gather_records")
    assert "  before: Now: Monday\n  now:    Now: Tuesday\n" in capfd.readouterr().err


def test_a_long_line_is_shown_where_it_differs_and_without_keys():
    said = changed_line(*([f"{'x' * 999} sk-abcdefgh1234 \x1b day {day}"] for day in (1, 2)))
    assert "[key]   day 2" in said
    assert len(said) < 500


def test_an_edit_to_a_prompt_file_or_an_option_is_no_clock(study, model, capfd):
    study.write("mine.md", "Be brief.").set(designs=[{"use": "direct", "prompts": {"direct": "mine.md"}}, "react"])
    study.run("gather_records").write("mine.md", "Be short.").run("gather_records")
    assert any("Be short." in str(request) for request in model.requests)
    study.set(corpus={"snippet": 50}, model={"protocol": "json_schema"}).run("gather_records")
    assert "sends another prompt" not in capfd.readouterr().err


@pytest.mark.full
def test_the_pipeline_passes_the_warning_on(study, model):
    with_clock(study, model, "uuid.uuid4()").set(repeats={"test": 2})
    assert NOTICE in study.snakemake("results/episodes.parquet")
