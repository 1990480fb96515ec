"""An agent as shipped, from the config to the tables. The agents speak HTTP by themselves, to import nothing slow."""

import json
import subprocess
import sys
import threading
import time
from contextlib import chdir

import pytest
from typer.testing import CliRunner

from bakeoff.cli import app
from bakeoff.core.errors import BakeoffError
from bakeoff.core.task import Question
from bakeoff.designs.shipped.rehearsal import rehearse, try_import
from bakeoff.gateway.journal import Spending
from bakeoff.provenance.setup import Setup
from bakeoff.study.folder import load_study
from errands import TASK, assert_repeats, errand_runner, errands, replayed, results
from scripted import Raw, Say, call, error, in_turn, text_of
from study_folder import ROOT

CLIENT = """\
import json, os, sys, time, urllib.error, urllib.request
from concurrent.futures import ThreadPoolExecutor

def post(path, timeout=None, **body):
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + path, json.dumps(body).encode())
    return json.load(urllib.request.urlopen(request, timeout=timeout))

def chat(messages, model="gpt-4o-mini", **more):
    messages = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
    return post("/chat/completions", model=model, messages=messages, **more)["choices"][0]["message"]

def loop(messages, functions):
    told = [{"name": name, "description": one.__doc__ or "", "parameters": {}} for name, one in functions.items()]
    tools = [{"type": "function", "function": one} for one in told]
    while calls := (said := chat(messages, tools=tools)).get("tool_calls"):
        messages.append(said)
        for call in calls:
            result = functions[call["function"]["name"]](**json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": str(result)})
    return said["content"]

def add(a, b):
    with open("../sums", "a") as file:
        file.write(".")
    return a + b
"""
OWN_TOOLS = """
def answer(question):
    return loop([{"role": "system", "content": str(time.time())}, {"role": "user", "content": question}], {"add": add})
"""
HANDED = """
def answer(question, messages, tools):
    return loop(list(messages), {f"mcp__shop__{tool.__name__}": tool for tool in tools})
"""
SUM = ["add", {"a": 41, "b": 1}]


def shipped(study, model, source, questions=("q",), script=None, design=(), **config):
    """`questions` are lists of tool calls by their names, or only the names."""
    questions = questions if isinstance(questions, dict) else {name: [name] for name in questions}
    errands(study, model, questions, designs=[{"name": "own", "agent": "own.py:answer", **dict(design)}], **config)
    model.script = script or (errand_runner if "loop(" in source else lambda _: Say("Fine.", tokens=(30, 10)))
    return study.write("own.py", CLIENT + source)


def column(study, name):
    return dict(study.table("episodes").select("question_id", name).rows())


def mishaps(study):
    return set(study.stages("write_manifest", "analyse_scores").table("health")["kind"])


def test_its_own_tools_are_recorded_once_each_and_a_rerun_does_not_start_it(study, model):
    before = threading.active_count()
    shipped(study, model, OWN_TOOLS, {"q": [SUM, SUM, ["add", {"a": 1, "b": 2}]]}).run()
    assert results(study, "own") == {"q": ["42", "42", "3"]}
    assert study.table("tool_calls")["step"].to_list() == [1, 3, 5]
    assert column(study, "answer") == {"q": "42 / 42 / 3"}
    assert set(study.table("model_calls")["node"]) == {"gpt-4o-mini"}
    assert replayed(study, "own") == {"add": None}
    assert_repeats(study, model)
    assert (study.folder.parent / "sums").read_text() == "..."
    ours = [one for one in threading.enumerate() if not one.name.endswith(("(process_request_thread)", "(_watch)"))]
    assert len(ours) <= before

    study.edit("own.py", "a + b", "a - b").run()
    assert results(study, "own") == {"q": ["40", "40", "-1"]}


def test_a_call_that_is_retold_in_words_is_recorded_too(study, model):
    source = """
def answer(question):
    tools = [{"type": "function", "function": {"name": name, "parameters": {}}} for name in ("add", "final_answer")]
    calls = chat(question, tools=tools)["tool_calls"]
    told = [("user", question), ("assistant", f"Calling tools: {calls}"), ("user", "Observation: 42")]
    chat([{"role": role, "content": text} for role, text in told], tools=tools)
    return "42"
"""
    shipped(study, model, source, script=in_turn(call("add", a=41, b=1), call("final_answer", answer="42"))).run()
    assert results(study, "own") == {"q": ["Observation: 42"]}


def shop_script(request):
    last = request["messages"][-1]
    if last["role"] == "user" and "A7" in text_of(last):
        return call(next(t["function"]["name"] for t in request["tools"] if "refund" in str(t).lower()), order_id="A7")
    return Say("Done.")


def shop(study, model, source, **config):
    task = (ROOT / "examples" / "shop.py").read_text().replace("enumerate(CASES, 1)", "enumerate(CASES[2:3], 3)")
    model.script = shop_script
    study.write("shop.py", task).write("own.py", CLIENT + source)
    return study.own_task("shop.py:Shop", designs=[{"name": "own", "agent": "own.py:answer"}], **config)


def test_handed_tools_reach_the_environment_in_a_conversation_under_each_condition(study, model):
    shop(study, model, HANDED, conditions={"down": {"tool_failure": 1, "extra_tools": 2}}).run()
    calls = study.table("tool_calls").select("condition", "tool", "origin", "turn").rows()
    assert calls == [("base", "refund", "environment", 1), ("down", "refund", "failure", 1)]
    assert study.table("scores")["correct"].to_list() == [True, False]
    assert study.table("replay")["matches"].to_list() == [True, True]
    assert [len(request["tools"]) for request in model.requests[-4:]] == [3, 5, 5, 5]
    assert mishaps(study) == set()


def test_the_tasks_tools_are_served_by_mcp(study, model):
    source = """
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client

async def answer(question):
    url = os.environ["BAKEOFF_MCP_URL"]
    async with streamable_http_client(url) as (read, write, _), ClientSession(read, write) as mcp:
        await mcp.initialize()
        listed = {tool.name: tool.inputSchema.get("required") for tool in (await mcp.list_tools()).tools}
        asked = [("refund", {"order_id": "A7"}), ("refund", {}), ("steal", {})] * ("A7" in question)
        return json.dumps([listed, [(await mcp.call_tool(*one)).isError for one in asked]])
"""
    shop(study, model, source).run()
    listed = {"list_orders": None, "refund": ["order_id"], "cancel": ["order_id"]}
    assert json.loads(column(study, "answer")["c3"]) == [listed, [False, True, True]]
    assert study.table("scores")["correct"].to_list() == [True]
    assert study.table("replay")["matches"].to_list() == [True] * 3
    assert column(study, "seconds")["c3"] < 10


def test_a_condition_that_cannot_reach_its_own_tools_is_not_said_to_have_no_effect(study, model):
    conditions = {"down": {"tool_failure": 1}, "crowded": {"extra_tools": 2}, "roomy": {"budget": {"calls": 99}}}
    source = OWN_TOOLS.replace("    return", '    print("<b>loaded</b>", file=sys.stderr)\n    return')
    shipped(
        study,
        model,
        source,
        {"q": [SUM], "r": [SUM]},
        conditions=conditions,
        design={"roles": {"gpt4o": {"name": "other:test"}}},
    )
    study.run("analyse_scores").stages("write_report")
    verdicts = dict(study.table("effects").select("condition", "verdict").rows())
    assert verdicts == {"down": "not_applied", "crowded": "not_applied", "roomy": "inconclusive"}
    page = (study.folder / "results" / "report.html").read_text()
    assert "the condition did not reach" in page
    assert "never asked for “gpt4o”" in page
    assert 'id="graphs"' not in page
    assert "\\u003cb>loaded" in page


STUBBORN = """
def answer(question):
    try:
        while True:
            {asking}
    except urllib.error.HTTPError as error:
        print("got", error.code, file=sys.stderr, flush=True)
        {then}
"""


def stubborn(then, asking="chat(question)"):
    return STUBBORN.format(then=then, asking=asking)


@pytest.mark.parametrize("then", ['return "42"', "time.sleep(600)"])
def test_a_spent_budget_is_a_403_and_decides_the_status(study, model, then):
    shipped(study, model, stubborn(then), budget={"calls": 2}).run()
    assert study.table("episodes").select("status", "tokens", "stderr").rows() == [
        ("budget_exhausted", 80, "got 403\n")
    ]
    assert mishaps(study) == {"budget_exhausted"}


@pytest.mark.parametrize(
    ("source", "settings", "words"),
    [
        (stubborn('return "42"'), {"script": lambda _: error(401, "no such key")}, "no such key"),
        (stubborn("time.sleep(600)"), {"limit": {"tokens": 50}}, "has spent its limit"),
        (stubborn('return "42"', 'post("/embeddings", model="e", input="a")'), {}, 'roles: {"e": embedder}'),
        (stubborn('return "42"', "chat(question, n=2)"), {}, "`n` above 1 cannot be served"),
        (stubborn("pass") + "answer('')", {"script": lambda _: error(401, "no such key")}, "no such key"),
    ],
    ids=["outage", "limit", "embeddings", "refusal", "at_import"],
)
def test_what_is_not_the_agents_doing_stops_the_job_though_the_agent_swallows_it(study, model, source, settings, words):
    with pytest.raises(BakeoffError, match=words):
        shipped(study, model, source, **settings).run()
    assert not list(study.folder.rglob("episodes.parquet"))


def test_a_broken_tool_of_the_task_stops_the_job(study, model):
    source = "def answer(question, tools):\n    return tools[0]()"
    task = (
        TASK
        + "\n    def tools(self):\n        def look():\n            raise KeyError('broken')\n        return [look]"
    )
    with pytest.raises(BakeoffError, match="broken"):
        shipped(study, model, source, task=task).run()


@pytest.mark.parametrize("then", ['"Sorry."', 'time.sleep(0.6) or chat("Apologise.")["content"]'])
def test_an_agent_that_gave_up_during_an_outage_is_not_scored(study, model, monkeypatch, then):
    monkeypatch.setattr("bakeoff.designs.shipped.adapter._LONG_WAIT", 0.1)
    source = f"""
def answer(question):
    try:
        return chat(question, timeout=0.4)["content"]
    except TimeoutError:
        return {then}
"""
    script = in_turn(error(429, "busy", {"Retry-After": "0.8"}), Say("42"))
    shipped(study, model, source, script=script).set(model={"retry_seconds": 30})
    with pytest.raises(BakeoffError, match="went on without a reply"):
        study.run()
    assert column(study.run(), "answer") == {"q": "42"}


def test_an_outage_does_not_make_a_job_run_its_own_tools_twice(study, model):
    def script(request):
        return error(503, "away") if request["messages"][-1]["role"] == "tool" else errand_runner(request)

    shipped(study, model, OWN_TOOLS, {"q": [SUM]}, script).set(model={"retry_seconds": 0})
    with pytest.raises(BakeoffError, match="away"):
        study.run()
    assert (study.folder.parent / "sums").read_text() == "."


@pytest.mark.parametrize("provider", ["ollama", "openai"])
def test_embeddings_go_to_their_role_and_are_journalled_and_priced(study, model, provider):
    source = """
def answer(question):
    found = post("/embeddings", model="small", input=["a", "b"])["data"]
    return f"{[one['embedding'] for one in found]} {chat(question)['content']}"
"""

    def script(request):
        if request["model"] != "other:test":
            return Say("Fine.", tokens=(30, 10))
        vectors = [[float(at), 0.5] for at in range(len(request["input"]))]
        data = [{"index": at, "embedding": one} for at, one in enumerate(vectors)][::-1]
        page = {"data": data, "usage": {"prompt_tokens": 7}, "embeddings": vectors, "prompt_eval_count": 7}
        return Raw(200, json.dumps(page))

    embedder = {"provider": provider, "url": model.url, "name": "other:test", "protocol": "embeddings"}
    models = {"embedder": embedder | {"prices": {"input": 1e6, "output": 0}}}
    design, prices = {"roles": {"small": "embedder"}}, {"input": 1e8, "output": 1e9}
    shipped(study, model, source, script=script, design=design, models=models, prices=prices).run()
    assert column(study, "answer") == {"q": "[[0.0, 0.5], [1.0, 0.5]] Fine."}
    assert mishaps(study) == set()
    assert study.table("outcomes").select("tokens", "money").rows() == [(47, 13007)]
    with chdir(study.folder):
        assert "it gives embeddings; it counted 7 tokens in" in CliRunner().invoke(app, ["check"]).output
    paid = len(model.requests)
    study.edit("own.py", "found", "vectors").run()
    assert len(model.requests) == paid


@pytest.mark.parametrize("otherwise", ["raise", 'READY = "Degraded."'])
def test_an_agent_that_calls_at_import_pays_for_that_once_and_in_no_episode(study, model, otherwise):
    source = f"""
try:
    READY = chat("Ready?")["content"]
except OSError:
    {otherwise}

def answer(question):
    return READY + chat(question)["content"]
"""
    shipped(study, model, source, ["q", "r", "s"], budget={"calls": 1}, shards=2).run()
    assert study.table("episodes").select("answer", "tokens").rows() == [("Fine.Fine.", 40)] * 3
    assert str(model.requests).count("Ready?") == 1
    assert Spending(load_study(study.folder)).total().tokens == 4 * 40
    with chdir(study.folder):
        setup = Setup(load_study(study.folder))
        try_import(setup, "own")
        assert "reaches the endpoint" in next(rehearse(setup, "own", Question("q", "Hi"), []))


def test_each_fault_costs_its_own_episode_alone(study, model):
    source = """
def answer(question):
    try:
        said = chat(question)["content"]
    except urllib.error.HTTPError as error:
        if "survives" in question:
            return chat("shorter")["content"]
        if "hands_on" in question:
            return error.read().decode()
        raise
    if "raises" in question:
        print("Bearer abcdefgh12345678 at", os.environ["OPENAI_BASE_URL"], file=sys.stderr)
        raise KeyError("gone")
    if "exits" in question:
        os._exit(3)
    time.sleep(600 * ("hangs" in question))
    return said
"""

    def script(request):
        asked = text_of(request["messages"][0])
        time.sleep(1.2 * ("slow" in asked))
        return error(400, "the input exceeds the context length") if "long" in asked else Say("Fine.")

    expected = {"slow": "answered", "raises": "design_error", "exits": "design_error", "hangs": "timeout"}
    expected |= {"long": "context_overflow", "long_hands_on": "context_overflow", "long_survives": "answered"}
    shipped(study, model, source, list(expected), script, episode_timeout=1).run()
    assert column(study, "status") == expected
    stderr = column(study, "stderr")["raises"]
    assert "Bearer [key] at [address]" in stderr
    assert 'File "own.py"' in stderr
    assert "KeyError" in column(study, "error")["raises"]
    assert_repeats(study, model)


SIDE_BY_SIDE = """
def answer(question):
    with ThreadPoolExecutor(6) as pool:
        return " ".join(said["content"] for said in pool.map(chat, "aaabcd"))
"""


def test_calls_side_by_side_take_the_time_of_the_slowest_whatever_the_slots(study, model):
    model.delay = 0.3
    shipped(study, model, SIDE_BY_SIDE).set(model={"temperature": 1}).run()
    assert 0.3 <= column(study, "seconds")["q"] < 0.9
    seeds = [(text_of(request["messages"][0]), request["options"]["seed"]) for request in model.requests[-6:]]
    assert len({seed for text, seed in seeds if text == "a"}) == 3
    assert_repeats(study, model)
    # The agent now runs again, and finds each reply in the journal in whichever order it asks.
    paid = len(model.requests)
    study.edit("own.py", "aaabcd", "dcbaaa").run()
    assert len(model.requests) == paid


def test_calls_side_by_side_keep_to_the_budget(study, model):
    model.delay = 0.05
    shipped(study, model, SIDE_BY_SIDE, budget={"calls": 4}).run()
    assert study.table("episodes").select("status", "model_calls").rows() == [("budget_exhausted", 4)]


def test_a_call_in_flight_when_the_agent_exits_is_paid(study, model):
    model.delay = 0.5
    source = (
        "def answer(question):\n    ThreadPoolExecutor().submit(chat, question)\n    time.sleep(0.2)\n    os._exit(1)"
    )
    shipped(study, model, source).run()
    assert study.table("episodes").select("status", "tokens").rows() == [("design_error", 40)]


def test_roles_go_by_the_asked_name_and_a_reply_cut_at_its_own_cap_is_no_mishap(study, model):
    source = 'def answer(question):\n    chat("a", max_tokens=1)\n    return chat("b", "gpt-4o")["content"]'
    script = lambda request: Say("Yes", done_reason="length" if request["options"].get("num_predict") == 1 else "stop")  # noqa: E731
    shipped(study, model, source, script=script, design={"roles": {"gpt-4o": {"name": "other:test"}}}).run()
    calls = study.table("model_calls").select("node", "model", "cut_short").rows()
    assert calls == [("gpt-4o-mini", "scripted:test", True), ("gpt-4o", "other:test", False)]
    assert mishaps(study) == set()


def test_a_design_without_a_metered_call_has_no_cost(study, model):
    source = 'def answer(question):\n    return "42"\ndef fail(question):\n    raise ConnectionError'
    shipped(study, model, source, prices={"input": 1, "output": 1})
    study.set(designs=[{"name": name, "agent": f"own.py:{name}"} for name in ("answer", "fail")]).run()
    assert "unmetered" in mishaps(study)
    assert study.table("outcomes").select("tokens", "money").rows() == [(None, None)] * 2
    assert "OPENAI_BASE_URL" in (study.stages("write_report").folder / "results" / "report.html").read_text()


def test_an_episode_whose_call_was_lost_among_forks_runs_again_in_a_process_of_its_own(study, model):
    source = """
ADDRESS = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
BODY = json.dumps({"model": "m", "messages": [{"role": "user", "content": "a"}]})
CODE = f"import urllib.request; print(urllib.request.urlopen({ADDRESS!r}, {BODY.encode()!r}).status)"

def answer(question):
    import subprocess
    return subprocess.run([sys.executable, "-I", "-S", "-c", CODE], capture_output=True, text=True).stdout or "Sorry."
"""
    shipped(study, model, source).run()
    assert study.table("episodes").select("answer", "tokens").rows() == [("200", 40)]


def test_a_command_talks_with_a_simulated_user_who_is_charged_to_nobody(study, model):
    source = 'print(chat(json.load(open(os.environ["BAKEOFF_MESSAGES"])))["content"])'

    def script(request):
        system, *rest = request["messages"]
        if system["role"] != "system":
            return Say(f"Heard {len(rest) + 1}.", tokens=(30, 10))
        return Say("[END]" if "Heard 3" in text_of(rest[-1]) else "And more?")

    shipped(study, model, source, script=script, task=TASK.replace("id=name,", 'id=name, persona="Curious.",'))
    study.set(designs=[{"name": "own", "command": [sys.executable, "own.py"]}]).run()
    assert study.table("turns").select("answer", "simulated").rows() == [("Heard 1.", False), ("Heard 3.", True)]
    assert column(study, "tokens") == {"q": 80}


def test_its_job_loads_no_framework():
    code = "import sys, bakeoff.pipeline.shard, bakeoff.designs.shipped.adapter; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert [name for name in loaded if name.startswith(("langchain", "langgraph", "mcp"))] == []
