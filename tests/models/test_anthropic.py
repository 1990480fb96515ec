"""Anthropic's Messages API, against a server that holds each request to the service's rules and the SDK's types."""

import json
from dataclasses import asdict, replace

import polars as pl
import pytest

from bakeoff.core.errors import BakeoffError
from bakeoff.gateway.anthropic import AnthropicClient, breakpoints
from bakeoff.gateway.errors import Billed, ServerDown
from bakeoff.gateway.messages import AgentSettings, Message, Reply, Request, ToolCall, probe
from bakeoff.study.designs import BUILT_IN
from bakeoff.study.models import Model
from claude import KEY, MOST_OUTPUT, Claude, failed
from scripted import Say, call, in_turn
from study_folder import StudyFolder

TOOLS = probe(1, tools=True).tools
RULES, ASKED = Message("system", "Be exact. " * 100), Message("user", "Weather in Kyoto?")
CALLED = Message("assistant", "", calls=[ToolCall("functions.weather:0", "weather", {"city": "Kyoto"})])
RESULT = Message("tool", "Sunny", answers="functions.weather:0")
MARK = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}


@pytest.fixture
def claude(monkeypatch):
    monkeypatch.setenv("CLAUDE_KEY", KEY)
    with Claude(lambda request: Say("42")) as server:
        yield server


def settings(claude, name="claude-old", **more):
    return {"provider": "anthropic", "name": name, "url": claude.url, "api_key_env": "CLAUDE_KEY", **more}


def client(claude, name="claude-old", **more):
    return AnthropicClient(Model(**settings(claude, name, **more)), None)


def ask(*messages, **more):
    return Request(messages, 3000, 1, **more)


def shape(body):
    return [(turn["role"], [block["type"] for block in turn["content"]]) for turn in body["messages"]]


def test_any_history_is_sent_as_the_service_takes_it(claude):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    history = [RULES, Message("assistant", "Hello"), ASKED, Message("assistant", " "), Message("user", [" ", image])]
    history += [CALLED, Message("system", "Hurry"), replace(RESULT, content=""), Message("assistant", "Well, ")]
    claude.script = lambda request: Say("one\n\ntwo")
    reply = client(claude).chat(ask(*history, tools=TOOLS, stop=["\n\n", "END"]))
    assert (reply.text, claude.refused, claude.requests[0]["stop_sequences"]) == ("one", [], ["END"])
    assert shape(claude.requests[0])[2:] == [
        ("user", ["text", "image"]),
        ("assistant", ["tool_use"]),
        ("user", ["tool_result", "text"]),
        ("assistant", ["text"]),
        ("user", ["text"]),
    ]


def test_calls_are_retold_where_no_tool_is_on_offer(claude):
    client(claude).chat(ask(ASKED, CALLED, RESULT))
    said = [block["text"] for turn in claude.requests[0]["messages"][1:] for block in turn["content"]]
    assert said == ['I called weather with {"city": "Kyoto"}.', "Result of weather:", "Sunny"]


@pytest.mark.parametrize("lists", [True, False])
@pytest.mark.parametrize(
    ("name", "think", "thinking", "temperature"),
    [
        ("claude-old", False, {"type": "disabled"}, 0),
        ("claude-old", True, {"type": "enabled", "budget_tokens": 1500}, None),
        ("claude-new", False, {"type": "disabled"}, None),
        ("claude-new", True, {"type": "adaptive"}, None),
        ("claude-next", False, {"type": "between_tools"}, None),
        ("claude-always", False, None, None),
    ],
)
def test_each_model_is_told_to_think_in_its_own_way(claude, lists, name, think, thinking, temperature):
    claude.lists = lists
    client(claude, name, think=think, max_output=3000).identify()
    assert (claude.requests[-1].get("thinking"), claude.requests[-1].get("temperature")) == (thinking, temperature)


@pytest.mark.parametrize("name", ["claude-old", "claude-new"])
def test_thinking_is_carried_through_the_journal_and_dropped_only_where_the_history_has_changed(claude, name):
    claude.script, thinker = lambda request: call("weather", city="Kyoto"), client(claude, name, think=True)
    first = thinker.chat(ask(ASKED, tools=TOOLS))
    said, claude.refused = Reply(**json.loads(json.dumps(asdict(first)))).as_message([RESULT.answers]), []
    assert thinker.chat(ask(RULES, ASKED, said, RESULT, tools=TOOLS)).unhonoured == ["earlier thinking"]
    claude.refused = []
    assert thinker.chat(ask(ASKED, said, RESULT, tools=TOOLS)).unhonoured == claude.refused == []
    assert shape(claude.requests[-1])[1] == ("assistant", ["thinking", "redacted_thinking", "tool_use"])


@pytest.mark.parametrize(("think", "choice"), [(False, {"type": "tool", "name": "weather"}), (True, None)])
def test_a_tool_is_forced_unless_thinking_forbids_it(claude, think, choice):
    claude.script = lambda request: call("weather", city="Kyoto")
    reply = client(claude, think=think).chat(ask(ASKED, tools=TOOLS, must_call=True, tool_choice="weather"))
    assert (claude.requests[0].get("tool_choice"), reply.unhonoured) == (choice, ["tool_choice"] * think)
    assert not list(breakpoints(claude.requests[0]))


def test_a_schema_is_fitted_to_structured_output_or_else_told_in_words(claude):
    claude.script, asker = lambda request: Say("{}"), client(claude)
    for field, lost in [({"type": "object"}, ["response_format"]), ({"type": "integer", "minimum": 1}, [])]:
        schema = {"type": "object", "properties": {"minimum": field}}
        wanted = {"type": "json_schema", "json_schema": {"name": "n", "schema": schema}}
        assert asker.chat(ask(ASKED, response_format=wanted)).unhonoured == lost
    assert "JSON schema" in claude.requests[0]["system"][0]["text"]
    held = claude.requests[1]["output_config"]["format"]["schema"]
    assert held["properties"] == {"minimum": {"type": "integer", "description": '{"minimum": 1}'}}


def test_the_cap_is_always_sent_and_leaves_room_for_thinking(claude):
    client(claude).chat(Request([ASKED], 0, 1, agent=AgentSettings("openai")))
    thinker = client(claude, think=True)
    thinker.identify()
    thinker.chat(Request([ASKED], 500, 1))
    assert [body["max_tokens"] for body in claude.requests] == [MOST_OUTPUT, MOST_OUTPUT, 500]
    assert thinker.chat(Request([ASKED], 1024, 1, agent=AgentSettings("openai"))).unhonoured == ["think"]
    with pytest.raises(BakeoffError, match="cannot think within 400 tokens"):
        client(claude, think=True, max_output=400).identify()


@pytest.mark.parametrize(
    ("say", "failure", "cut_short"),
    [
        (Say("4", done_reason="max_tokens"), None, True),
        (Say("4", done_reason="stop_sequence"), None, False),
        (Say(calls=[("weather", {})], done_reason="max_tokens"), "model_error", True),
        (Say("4", done_reason="refusal"), "model_error", False),
        (Say(calls=[("weather", {})], done_reason="schema_enforcement_failed"), "model_error", False),
        (Say("4", done_reason="model_context_window_exceeded"), "context_overflow", False),
    ],
)
def test_each_stop_reason_is_read_and_billed(claude, say, failure, cut_short):
    claude.script = lambda request: say
    reply = client(claude).chat(ask(ASKED, tools=TOOLS))
    assert (reply.failure, reply.cut_short, reply.tool_calls, reply.is_billed) == (failure, cut_short, [], True)


def test_errors_are_told_apart(claude, monkeypatch):
    claude.script = in_turn(
        failed(400, "invalid_request_error", "prompt is too long: 210000 tokens > 200000 maximum"),
        failed(429, "rate_limit_error", "This request would exceed your rate limit", **{"retry-after": 7}),
        failed(529, "overloaded_error", "Overloaded"),
        Say("So far", done_reason="pause_turn"),
        failed(400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."),
        failed(400, "invalid_request_error", "You have reached your specified API usage limits."),
    )
    assert client(claude).chat(ask(ASKED)).failure == "context_overflow"
    for wait in (7, 0):
        with pytest.raises(ServerDown) as fault:
            client(claude).chat(ask(ASKED))
        assert fault.value.wait == wait
    for kind, words in [(Billed, "pause_turn"), *[(BakeoffError, "credit is spent")] * 2]:
        with pytest.raises(kind, match=words):
            client(claude).chat(ask(ASKED))
    with pytest.raises(BakeoffError, match='did you mean "claude-new"'):
        client(claude, "claude-neww").identify()
    with pytest.raises(BakeoffError, match="has no embeddings"):
        client(claude, protocol="embeddings")
    monkeypatch.setenv("CLAUDE_KEY", "wrong")
    with pytest.raises(BakeoffError, match="api_key_env"):
        client(claude).identify()


def cached(claude):
    return [(usage["cache_read_input_tokens"], usage["cache_creation_input_tokens"]) for usage in claude.usages]


def test_a_one_shot_call_caches_only_what_calls_share(claude):
    asker, long = client(claude), "Some passage. " * 100
    for number in range(3):
        asker.chat(ask(Message("system", f"{number} {long}"), ASKED))
    for _ in range(3):
        asker.chat(ask(RULES, Message("user", long)))
    size = len(json.dumps({"type": "text", "text": RULES.text})) // 4
    assert cached(claude) == [(0, 0)] * 4 + [(0, size), (size, 0)]


def test_a_loop_reads_its_whole_history_even_after_many_calls_in_one_turn(claude):
    asker, many = client(claude), [ToolCall(str(n), "weather", {}) for n in range(15)]
    asker.chat(ask(RULES, ASKED, tools=TOOLS))
    results = [Message("tool", "Sunny", answers=one.id) for one in many]
    asker.chat(ask(RULES, ASKED, Message("assistant", "", calls=many), *results, tools=TOOLS))
    asker.chat(ask(RULES, Message("user", "And Nara?"), tools=TOOLS))
    (_, first), (again, _), (shared, _) = cached(claude)
    assert first == again > shared > 250


def test_whoever_places_or_removes_breakpoints_gets_no_more(claude):
    marked = replace(RESULT, content=[{"type": "text", "text": "Sunny", **MARK}])
    client(claude).chat(ask(RULES, ASKED, CALLED, marked, tools=TOOLS))
    client(claude, extra_body={"cache_control": None}).chat(ask(RULES, ASKED, tools=TOOLS))
    client(claude).chat(ask(RULES, ASKED, tools=TOOLS, agent=AgentSettings("openai")))
    own = [(".messages.2.content.0", MARK["cache_control"])]
    assert [list(breakpoints(body)) for body in claude.requests] == [own, [], []]


def test_every_built_in_design_runs_and_the_cache_makes_react_cheaper(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_KEY", KEY)
    prices = {"input": 3, "output": 15, "cached_input": 0.3, "cache_write": 3.75}
    with Claude() as claude:
        study = StudyFolder(tmp_path, claude.url).set(model=settings(claude, "claude-new", think=True), prices=prices)
        plain = {"name": "plain", "use": "react", "model": {"extra_body": {"cache_control": None}}}
        hurried = {"name": "hurried", "use": "react", "options": {"turns": 1}}
        study.set(designs=[*BUILT_IN, plain, hurried]).run()
    assert claude.refused == []
    assert study.table("episodes")["status"].unique().to_list() == ["answered"]
    money = dict(study.table("model_calls").group_by("design").agg(pl.col("money").sum()).rows())
    assert money["react"] < 0.75 * money["plain"]
    roles = {message["role"] for added in study.table("requests")["added"] for message in added}
    assert roles == {"system", "tools", "user", "assistant", "tool"}


def test_the_json_protocol_rests_on_structured_output(tmp_path, claude):
    claude.script = lambda request: Say('{"answer": "42"}')
    study = StudyFolder(tmp_path, claude.url).set(model=settings(claude, protocol="json_schema"))
    study.write("q.csv", "question,answer\nWhat is 41 plus 1?,42\n")
    study.own_task("qa", questions={"path": "q.csv"}, tools=["calculator"]).run()
    assert (study.table("scores")["correct"].to_list(), claude.refused) == ([1], [])
    assert "anyOf" in claude.requests[-1]["output_config"]["format"]["schema"]


@pytest.mark.parametrize(("sent", "lost"), [(["y", "x"], []), (["xy"], ["stop"])])
def test_a_stop_text_that_extra_body_repeats_is_honoured(claude, sent, lost):
    assert client(claude, extra_body={"stop_sequences": sent}).chat(ask(ASKED, stop=["x"])).unhonoured == lost
