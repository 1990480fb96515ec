"""Whom the endpoint serves, what it refuses, and what it tells an agent when a call fails."""

import copy
import gzip
import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import anthropic
import httpx
import ollama
import openai
import pytest

from bakeoff.gateway import gateway
from bakeoff.gateway.endpoint import anthropic as messages
from bakeoff.gateway.endpoint import chat, responses, server
from bakeoff.gateway.endpoint import ollama as api_chat
from bakeoff.gateway.endpoint.exchange import BadRequest, Body, Memory
from bakeoff.gateway.messages import Reply
from bakeoff.gateway.providers import PROVIDERS
from bakeoff.study.models import Model
from scripted import Say, in_turn, refusal

ASKED = [{"role": "user", "content": "Hi"}]
HI = {"model": "m", "messages": ASKED}
CHAT = "/v1/chat/completions"


def test_only_a_running_episode_is_served(episodes, model):
    with episodes() as episode:
        address, key = episode.access.base.rpartition("/")[::2]
        assert address.startswith("http://127.0.0.1:")
        tries = [{}, {"x-api-key": "bakeoff-00"}, {"x-api-key": key}, {"authorization": f"Bearer {key}"}]
        assert [httpx.post(address + CHAT, json=HI, headers=one).status_code for one in tries] == [401, 401, 200, 200]
        assert episode.post("/tools").json() == {"served": "tools"}
    assert [episode.post(path, HI).status_code for path in (CHAT, "/tools", "/api/show")] == [401] * 3
    assert len(model.requests) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has all of 127.0.0.0/8")
def test_the_token_of_an_import_needs_an_episodes_source(episodes, endpoint):
    strays, url = endpoint.strays, endpoint.importing.base + CHAT
    with episodes() as episode:
        own = httpx.Client(transport=httpx.HTTPTransport(local_address=episode.access.source))
        assert own.post(url, json=HI).status_code == 200
        assert httpx.post(url, json=HI, headers={"x-forwarded-for": episode.access.source}).status_code == 401
    assert own.post(url, json=HI).status_code == 401
    assert (episode.ledger.model_calls, endpoint.strays - strays) == (1, 2)


def history(arguments):
    return [{"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "f", "arguments": arguments}}]}]


REFUSED = [
    (CHAT, HI | {"n": 2}, "`n` above 1"),
    (CHAT, HI | {"logprobs": True}, "`logprobs`"),
    (CHAT, HI | {"modalities": ["text", "audio"]}, "audio"),
    (CHAT, HI | {"web_search_options": {}}, "`web_search_options`"),
    (CHAT, {"messages": [{"role": "user", "content": [{"type": "input_audio"}]}]}, "input_audio"),
    ("/v1/responses", {"input": "Hi", "tools": [{"type": "web_search"}]}, 'tools[0], of type "web_search"'),
    ("/v1/responses", {"input": "Hi", "background": True}, "`background`"),
    ("/v1/messages", HI | {"tools": [{"type": "bash_20250124", "name": "bash"}]}, "bash_20250124"),
    ("/v1/messages", HI | {"mcp_servers": [{}]}, "`mcp_servers`"),
    ("/api/generate", {"prompt": "Hi"}, "no POST /api/generate"),
]
MALFORMED = [
    (CHAT, {"messages": [{"role": "user", "content": "\ud83d"}]}, "not valid JSON"),
    (CHAT, HI | {"max_tokens": "9"}, "max_tokens must be a whole number"),
    (CHAT, HI | {"tool_choice": {"function": {"name": "f"}}}, '"f", which is not among the tools'),
    (CHAT, [], "must be a JSON object"),
    (CHAT, {}, "no messages"),
    ("/v1/embeddings", {"input": []}, "input is empty"),
    ("/v1/responses", {"input": "Hi", "previous_response_id": "resp_1"}, 'no response "resp_1"'),
    ("/v1/responses", {"input": [{"type": "item_reference", "id": "msg_1"}]}, 'no item "msg_1"'),
]


def test_what_cannot_be_served_is_refused_by_name_and_costs_nothing(episodes, model):
    with episodes() as episode:
        for path, body, words in [*REFUSED, *MALFORMED]:
            response = episode.post(path, content=json.dumps(body))
            error = response.json()["error"]
            assert response.status_code == (404 if "generate" in path else 400)
            assert words in (error if path.startswith("/api") else error["message"])
    # A malformed request is the agent's own fault, of which the episode is not told.
    assert all(words in reason for (*_, words), reason in zip(REFUSED, episode.refusals, strict=True))
    assert model.requests == []


def test_a_body_may_be_packed_but_not_broken_or_huge(episodes, monkeypatch):
    monkeypatch.setattr(server, "MOST_BYTES", 2_000_000)
    packed, huge = {"content-encoding": "gzip"}, b" " * 5_000_000
    with episodes() as episode:
        assert episode.post(CHAT, content=gzip.compress(json.dumps(HI).encode()), headers=packed).status_code == 200
        for content, headers, status in [
            (b"{", {}, 400),
            (b"\xff", {}, 400),
            (b"[" * 100_000, {}, 400),
            (b"{}", packed, 400),
            (huge, {}, 413),
            (gzip.compress(huge), packed, 413),
        ]:
            assert (response := episode.post(CHAT, content=content, headers=headers)).status_code == status
    assert "past the limit of 2 MB" in response.text


def spoiled(value):
    """Copies of it, each with one part replaced by a value of another kind."""
    yield from (None, 1, "x", [], {}, [1], {"type": []}, [{"type": {}}])
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        for part in spoiled(value[key]):
            changed = copy.deepcopy(value)
            changed[key] = part
            yield changed


TEXT, SCHEMA = [{"type": "text", "text": "Hi"}], {"type": "object"}
FUNCTION = {"name": "f", "description": "d", "parameters": SCHEMA}
BODIES = {
    chat: {
        "messages": [
            {"role": "user", "content": [*TEXT, {"type": "image_url", "image_url": {"url": "data:,x"}}]},
            *history("{}"),
            {"role": "tool", "tool_call_id": "1", "content": TEXT},
        ],
        "tools": [{"type": "function", "function": FUNCTION}],
        "tool_choice": {"type": "function", "function": {"name": "f"}},
        "response_format": {"type": "json_schema", "json_schema": {"schema": SCHEMA}},
        **{"stop": ["a"], "temperature": 1, "max_tokens": 5, "chat_template_kwargs": {}},
    },
    responses: {
        "input": [
            {"role": "user", "content": [{"type": "input_image", "image_url": "data:,x"}]},
            {"type": "function_call", "call_id": "1", "name": "f", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "1", "output": "2"},
        ],
        "tools": [{"type": "function", **FUNCTION}],
        "text": {"format": {"type": "json_schema", "schema": SCHEMA}},
        **{"tool_choice": "auto", "reasoning": {"effort": "low"}, "include": ["a"]},
    },
    messages: {
        "system": TEXT,
        "messages": [
            {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "f", "input": {}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": TEXT}]},
        ],
        "tools": [{"name": "f", "input_schema": SCHEMA}],
        "output_config": {"effort": "low", "format": {"schema": SCHEMA}},
        **{"tool_choice": {"type": "any"}, "thinking": {"type": "enabled"}},
    },
    api_chat: {
        "messages": [{"role": "user", "images": ["x"]}, *history({}), {"role": "tool", "content": "2"}],
        "tools": [{"function": FUNCTION}],
        **{"format": "json", "think": True, "options": {"stop": ["a"], "num_predict": -1}},
    },
}


@pytest.mark.parametrize("format_", BODIES, ids=lambda module: module.__name__)
def test_a_value_of_the_wrong_kind_is_refused_or_sent_but_never_a_crash(format_):
    sent, models = 0, [Model(name="m", provider=name) for name in ("ollama", "openai", "anthropic")]
    models.append(Model(name="m", provider="openai", api="chat"))
    assert {model.wire for model in models} == PROVIDERS.keys()
    for body in spoiled(BODIES[format_]):
        with suppress(BadRequest):
            request = format_.read(Body(body), Memory())
            request.size()
            sent += sum(bool(PROVIDERS[model.wire].body_of(model, request, ())) for model in models)
    assert sent > 20


def test_a_spent_budget_is_a_403_in_every_sdk(episodes):
    with episodes(budget={"calls": 1}) as episode:
        episode.post(CHAT, HI)
        with pytest.raises(openai.PermissionDeniedError):
            episode.openai.responses.create(model="m", input="Hi", stream=True)
        with pytest.raises(anthropic.PermissionDeniedError):
            episode.anthropic.messages.create(**HI, max_tokens=9)
        with pytest.raises(ollama.ResponseError, match=r"budget is spent.*403"):
            episode.ollama.chat(**HI)


def test_an_overflow_is_the_formats_own_error_and_the_episode_goes_on(episodes, model, monkeypatch):
    monkeypatch.setattr(gateway, "REPEAT_PAUSE", 0)
    model.script = lambda sent: refusal(400, "prompt is too long") if sent["messages"] == ASKED else Say("Fits.")
    with episodes() as episode:
        with pytest.raises(openai.BadRequestError) as raised:
            episode.openai.chat.completions.create(**HI)
        assert raised.value.code == "context_length_exceeded"
        assert episode.openai.responses.create(model="m", input="H").output_text == "Fits."


def test_the_real_servers_error_stays_with_the_episode(episodes, model):
    model.script = in_turn(refusal(401, "the key sesame is wrong"))
    with episodes() as episode, pytest.raises(openai.APIStatusError) as raised:
        episode.openai.chat.completions.create(**HI)
    assert str(model.port) in str(episode.ledger.fatal)
    assert (raised.value.status_code, len(model.requests)) == (424, 1)
    assert not [word for word in ("sesame", str(model.port)) if word in raised.value.response.text]


def test_a_client_that_gives_up_and_tries_again_pays_once(episodes, model):
    released = threading.Event()
    model.script = lambda sent: released.wait(10) and Say("Late.")
    with episodes() as episode:
        for _ in range(2):
            with pytest.raises(httpx.ReadTimeout):
                episode.post(CHAT, HI, timeout=0.1)
        released.set()
        assert episode.post(CHAT, HI).json()["choices"][0]["message"]["content"] == "Late."
        assert episode.ledger.model_calls == 1
        episode.post(CHAT, HI)
    assert len(model.requests) == 2


def test_calls_that_wait_do_not_keep_others_out(endpoint):
    together = threading.Barrier(80, timeout=30)

    class Waiting:
        def complete(self, request, caller):
            together.wait()
            return Reply("Hi", 1, 1)

    with endpoint.serving(Waiting()) as access, httpx.Client(timeout=30) as client, ThreadPoolExecutor(80) as pool:
        ids = set(pool.map(lambda _: client.post(access.base + CHAT, json=HI).json()["id"], range(80)))
    assert len(ids) == 80
