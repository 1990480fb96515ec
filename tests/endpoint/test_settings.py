"""Whose settings reach the server: the agent's, unless the config sets them."""

import json

import openai
import pytest

from scripted import Raw, Say, in_turn

ASKED = [{"role": "user", "content": "Hi"}]
TOOLS = [{"type": "function", "function": {"name": "f", "parameters": {"type": "object"}, "strict": True}}]


def decoding(sent):
    options = sent.get("options", sent)
    return options.get("temperature"), options.get("num_predict", options.get("max_tokens"))


def ask(episode, **settings):
    return episode.openai.chat.completions.create(**{"model": "m", "messages": ASKED} | settings)


def test_the_agents_temperature_and_cap_stand_in_every_format(episodes, model, provider):
    with episodes(provider) as episode:
        ask(episode, temperature=0.5, max_completion_tokens=900)
        episode.openai.responses.create(model="m", input="Hi", temperature=0.5, max_output_tokens=900)
        episode.anthropic.messages.create(model="m", messages=ASKED, max_tokens=900, extra_body={"temperature": 0.5})
        episode.ollama.chat("m", ASKED, options={"temperature": 0.5, "num_predict": 900})
    assert [decoding(sent) for sent in model.requests] == [(0.5, 900)] * 4


def test_the_config_replaces_them_even_with_its_default_values(episodes, model, provider):
    with episodes(provider) as episode:
        ask(episode, temperature=0.5, max_tokens=900)
    with episodes(provider, model={"temperature": 0, "max_output": 400}) as episode:
        ask(episode, temperature=0.5, max_tokens=900)
    assert [decoding(sent) for sent in model.requests] == [(0, 400)]


def test_what_neither_sets_is_left_to_the_server_until_the_budget_is_near(episodes, model, provider):
    model.script = in_turn(Say("Long.", tokens=(1000, 6000)), Say("Long.", tokens=(1000, 4000)))
    with episodes(provider, budget={"tokens": 12000}) as episode:
        ask(episode), ask(episode)
        with pytest.raises(openai.PermissionDeniedError, match="budget is spent"):
            ask(episode)
    assert [decoding(sent) for sent in model.requests] == [(None, None), (None, 5000)]
    assert episode.unhonoured == []


def test_a_reply_without_a_cap_that_outruns_the_budget_is_not_handed_over(episodes, model):
    model.script = in_turn(Say("Very long.", tokens=(10, 9001)))
    with episodes(budget={"tokens": 9000}) as episode, pytest.raises(openai.PermissionDeniedError):
        ask(episode)
    assert (episode.ledger.exhausted, episode.ledger.tokens) == (True, 9011)


@pytest.mark.parametrize(
    ("own", "config", "seeds"),
    [(0, {}, 1), (0.7, {}, 2), (None, {}, 2), (0.7, {"temperature": 0}, 1), (0, {"temperature": 1}, 2)],
)
def test_a_repeated_request_gets_another_seed_only_where_the_model_samples(episodes, model, own, config, seeds):
    with episodes("ollama", model=config) as episode:
        ask(episode, temperature=own), ask(episode, temperature=own)
    assert len({sent["options"]["seed"] for sent in model.requests}) == seeds


def test_a_chat_body_passes_through_to_a_server_of_that_format(episodes, model):
    body = {
        "messages": [{"role": "user", "content": "Hi", "name": "ann", "novel": 1}],
        "tools": TOOLS,
        **{"top_p": 0.9, "parallel_tool_calls": False, "reasoning_effort": "low", "seed": 5, "user": "u", "new": [1]},
    }
    with episodes() as episode:
        episode.post("/v1/chat/completions", body | {"model": "gpt"})
    assert model.requests == [body | {"model": "scripted:test", "stream": False}]
    assert episode.unhonoured == []


def test_an_ollama_body_passes_through_but_for_what_the_config_sets(episodes, model):
    body = {"messages": ASKED, "think": "low", "keep_alive": "1h", "format": "json"}
    options = {"top_k": 5, "num_ctx": 2048, "seed": 3}
    ours = {"model": "scripted:test", "stream": True, "truncate": False, "shift": False}
    with episodes("ollama") as episode:
        episode.post("/api/chat", body | {"options": options})
    assert model.requests == [body | ours | {"options": options}]
    with episodes("ollama", model={"think": False, "context": 16384}) as episode:
        episode.post("/api/chat", body | {"options": options})
    assert model.requests == [body | ours | {"think": False, "options": options | {"num_ctx": 16384}}]


def test_a_setting_is_translated_or_else_reported(episodes, model):
    with episodes("ollama") as episode:
        ask(episode, top_p=0.9, logit_bias={"1": 5}, user="u", tools=TOOLS, parallel_tool_calls=False)
    assert (model.requests[0]["options"]["top_p"], episode.unhonoured) == (0.9, ["strict", "logit_bias"])
    with episodes("openai") as episode:
        episode.openai.responses.create(model="m", input="Hi", reasoning={"effort": "low"}, store=False, include=[])
        episode.ollama.chat("m", ASKED, think=True, options={"top_p": 0.9, "top_k": 5, "num_ctx": 2048})
    assert (model.requests[0]["reasoning_effort"], model.requests[1]["top_p"]) == ("low", 0.9)
    assert episode.unhonoured == ["think", "top_k"]


def test_a_changed_setting_is_paid_for_and_a_changed_hint_is_not(episodes, model):
    paid = []
    for settings in [{"user": "a"}, {"user": "b"}, {"top_p": 0.5}, {"temperature": 0.5}, {"max_tokens": 9}]:
        with episodes() as episode:
            ask(episode, **settings)
        paid.append(len(model.requests))
    assert paid == [1, 0, 1, 1, 1]


def test_the_name_that_the_agent_asks_for_chooses_a_role(episodes, model):
    design = {"name": "mine", "command": ["true"], "roles": {"gpt-4.1-mini": {"name": "other:test"}}}
    with episodes(designs=[design]) as episode:
        ask(episode, model="gpt-4.1-mini"), ask(episode, model="gpt-4.1")
    assert [sent["model"] for sent in model.requests] == ["other:test", "scripted:test"]


def test_malformed_arguments_go_to_the_agent_and_back_as_they_are(episodes, model):
    model.script = in_turn(Say(calls=[("f", '{"a": ')]), Say("Mended."))
    with episodes() as episode:
        said = ask(episode, tools=TOOLS).choices[0].message
        (made,) = said.tool_calls
        result = {"role": "tool", "tool_call_id": made.id, "content": "That is no JSON."}
        ask(episode, tools=TOOLS, messages=[*ASKED, said, result])
    assert made.function.arguments == '{"a": '
    assert model.requests[1]["messages"][1]["tool_calls"][0]["function"]["arguments"] == '{"a": '


def test_the_makers_clients_read_embeddings(episodes, model):
    design = {"name": "mine", "command": ["true"], "roles": {"e": {"name": "other:test", "protocol": "embeddings"}}}
    model.script = lambda request: Raw(200, json.dumps({"embeddings": [[0.25, 1.0]], "prompt_eval_count": 2}))
    with episodes("ollama", designs=[design]) as episode:
        client = episode.openai.with_options(_extra_kwargs={"_strict_response_validation": False})
        assert client.embeddings.create(model="e", input="Hi").data[0].embedding == [0.25, 1.0]
        assert episode.ollama.embed("e", "Hi").embeddings == [[0.25, 1.0]]
    assert model.requests == [{"model": "other:test", "input": ["Hi"]}] * 2
