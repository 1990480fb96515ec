"""Agents as shipped, with Anthropic's Messages or OpenAI's Responses API behind the endpoint."""

from functools import partial

import pytest

from claude import KEY, Claude
from hosted import KEY as OPENAI_KEY
from models.test_responses import Responses
from scripted import Say, call

MARK = {"cache_control": {"type": "ephemeral"}}
ADD = {"name": "add", "description": "Adds.", "input_schema": {"type": "object", "properties": {}}}
TOOLS, ASKED = [{"type": "function", "function": {"name": "add"}}], {"role": "user", "content": "41 plus 1?"}
SUM, SCHEMA = '{"sum": 42}', {"type": "object", "properties": {"sum": {"type": "integer"}}}


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setenv("CLAUDE_KEY", KEY)
    with Claude() as claude:
        yield claude


def adds(request):
    return Say(SUM) if request["messages"][-1]["role"] == "tool" else call("add", a=41)


@pytest.fixture
def over_claude(episodes, model):
    model.script = adds
    return lambda **more: episodes("anthropic", model={"name": "claude-new", "api_key_env": "CLAUDE_KEY", **more})


def loop(episode, mark, streams):
    asked = {
        "model": "claude-new",
        "max_tokens": 2000,
        "thinking": {"type": "adaptive"},
        "system": [{"type": "text", "text": "Be exact. " * 100, **mark}],
        "tools": [ADD | mark | {"input_examples": [{"a": 1}]}],
        "messages": [{"role": "user", "content": [{"type": "text", "text": "41 plus 1?", **mark}]}],
        **mark,
    }
    api, betas = episode.anthropic.messages, {"extra_headers": {"anthropic-beta": "one,two"}}
    if streams:
        with api.stream(**asked, **betas) as stream:
            first = stream.get_final_message()
    else:
        first = api.create(**asked, **betas)
    result = {"type": "tool_result", "tool_use_id": first.content[-1].id, "content": "No", "is_error": True}
    said = [block.to_dict(exclude_none=True) for block in first.content]
    asked["messages"] += [{"role": "assistant", "content": said}, {"role": "user", "content": [result]}]
    return asked, first.usage, api.create(**asked, **betas).usage


def test_a_messages_agent_reaches_the_service_as_written_and_is_replayed(over_claude, model):
    with over_claude() as episode:
        model.refused = []
        asked, first, second = loop(episode, MARK, streams=True)
    assert (model.requests[-1], model.betas, model.refused, episode.unhonoured) == (asked, "one,two", [], [])
    assert first.cache_creation_input_tokens == second.cache_read_input_tokens > 250
    assert second.input_tokens == 0
    with over_claude() as episode:
        assert loop(episode, MARK, streams=False)[0] == asked
    assert model.requests == []
    # Without its breakpoints it has another bill, which the journal does not hold.
    with over_claude() as episode:
        asked, _, second = loop(episode, {}, streams=False)
    assert (model.requests[-1], second.cache_read_input_tokens) == (asked, 0)


def by_chat(episode):
    held_to = {"type": "json_schema", "json_schema": {"name": "Sum", "schema": SCHEMA}}
    ask = partial(episode.openai.chat.completions.create, model="m", tools=TOOLS, response_format=held_to)
    said = ask(messages=[ASKED]).choices[0].message
    result = {"role": "tool", "tool_call_id": said.tool_calls[0].id, "content": "42"}
    return ask(messages=[ASKED, said, result]).choices[0].message.content


def by_responses(episode):
    text = {"format": {"type": "json_schema", "name": "Sum", "schema": SCHEMA}}
    ask = partial(episode.openai.responses.create, model="m", tools=[{"type": "function", "name": "add"}], text=text)
    said = ask(input=[ASKED])
    result = {"type": "function_call_output", "call_id": said.output[-1].call_id, "output": "42"}
    return ask(input=[result], previous_response_id=said.id).output_text


def by_messages(episode):
    output = {"format": {"type": "json_schema", "schema": SCHEMA | {"additionalProperties": False}}}
    ask = partial(episode.anthropic.messages.create, model="m", max_tokens=2000, tools=[ADD], output_config=output)
    said = [block.to_dict(exclude_none=True) for block in ask(messages=[ASKED]).content]
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": said[-1]["id"], "content": "42"}]}
    return ask(messages=[ASKED, {"role": "assistant", "content": said}, result]).content[-1].text


def by_ollama(episode):
    ask = partial(episode.ollama.chat, "m", tools=TOOLS, format=SCHEMA)
    return ask([ASKED, ask([ASKED]).message, {"role": "tool", "content": "42"}]).message.content


every_agent = pytest.mark.parametrize("agent", [by_chat, by_responses, by_messages, by_ollama])


@every_agent
def test_any_agent_gets_claudes_thinking_carried_and_no_breakpoint(over_claude, model, agent):
    with over_claude(think=True) as episode:
        assert (agent(episode), model.refused, episode.unhonoured) == (SUM, [], [])
    sent = model.requests[-1]
    assert sent["messages"][1]["content"][0]["type"] == "thinking"
    assert sent["output_config"]["format"]["schema"]["properties"] == SCHEMA["properties"]
    assert "cache_control" not in str(model.requests)


@every_agent
def test_any_agent_gets_its_reasoning_items_carried(episodes, monkeypatch, agent):
    monkeypatch.setenv("THE_KEY", OPENAI_KEY)
    with Responses(adds, "gpt") as service:
        given = {"url": service.url, "name": "gpt", "api": "responses", "api_key_env": "THE_KEY", "think": True}
        with episodes(model=given) as episode:
            service.refused = []
            assert (agent(episode), service.refused, episode.unhonoured) == (SUM, [], [])
    sent = service.requests[-1]
    assert [item.get("type") for item in sent["input"]].count("reasoning") == 2
    assert sent["text"]["format"]["schema"]["properties"] == SCHEMA["properties"]
