"""Agents as shipped, with Anthropic's own API behind the endpoint."""

import pytest

from claude import KEY, Claude
from scripted import Say, call

MARK = {"cache_control": {"type": "ephemeral"}}
ADD = {"name": "add", "description": "Adds.", "input_schema": {"type": "object", "properties": {}}}


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setenv("CLAUDE_KEY", KEY)
    with Claude() as claude:
        yield claude


@pytest.fixture
def over_claude(episodes, model):
    model.script = lambda request: Say("42") if request["messages"][-1]["role"] == "tool" else call("add", a=41)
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


def test_a_chat_agent_gets_its_thinking_carried_and_no_breakpoint(over_claude, model):
    tools = [{"type": "function", "function": {"name": "add"}}]
    history = [{"role": "user", "content": "41 plus 1?"}]
    with over_claude(think=True) as episode:
        said = episode.openai.chat.completions.create(model="m", messages=history, tools=tools).choices[0].message
        history += [said, {"role": "tool", "tool_call_id": said.tool_calls[0].id, "content": "42"}]
        reply = episode.openai.chat.completions.create(model="m", messages=history, tools=tools)
    assert (reply.choices[0].message.content, model.refused) == ("42", [])
    assert model.requests[-1]["messages"][1]["content"][0]["type"] == "thinking"
    assert "cache_control" not in str(model.requests)
