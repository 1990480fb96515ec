"""What goes on the wire, what is read from it, and what is recorded of it."""

import json
import shutil
from dataclasses import asdict, replace
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import HumanMessage
from pydantic import ValidationError

from bakeoff.core.errors import BakeoffError
from bakeoff.designs.graph.chat_model import plain_message
from bakeoff.gateway import ollama
from bakeoff.gateway.cards import identify, settings_sent, try_model
from bakeoff.gateway.client import ModelCard
from bakeoff.gateway.errors import Refused, ServerDown
from bakeoff.gateway.messages import Message, Reply, Request, ToolCall, echo_of, for_the_wire, probe
from bakeoff.gateway.openai import reply_of
from bakeoff.gateway.providers import connect
from bakeoff.gateway.quirks import Quirk
from bakeoff.study.folder import load_study
from bakeoff.study.models import Model
from hosted import Ollama
from quiz_model import questions
from scripted import MODEL, Raw, Say, call, in_turn, refusal

HELLO, WEATHER = Request([Message("user", "Hello")], 50, 7), probe(50, tools=True)
only_openai = pytest.mark.parametrize("provider", ["openai"])


def client(server, provider="openai", card=None, **settings):
    return connect(Model(provider=provider, name=MODEL, url=server.url, **settings), Path(), card)


def card_of(study):
    loaded = load_study(study.folder)
    return identify(loaded, loaded.config.model)


def pages(server, **bodies):
    """Every GET gets all of these, beside the list of models."""
    listed = {"name": MODEL, "digest": "sha256:", **bodies.pop("loaded", {})}
    server.page_fault = lambda: Raw(200, json.dumps({"models": [listed], **bodies}))


def test_extra_body_is_merged_last_and_null_removes_a_field(model):
    extra = {"seed": 5, "temperature": None, "max_tokens": None, "chat_template_kwargs": {"mode": "x"}, "absent": None}
    client(model, extra_body=extra).chat(HELLO)
    assert model.requests.pop() == {
        "model": MODEL,
        "messages": [{"role": "user", "content": "Hello"}],
        "stream": False,
        "seed": 5,
        "max_completion_tokens": 50,
        "chat_template_kwargs": {"enable_thinking": False, "mode": "x"},
    }
    client(model, "ollama", extra_body={"think": None, "options": {"seed": None, "top_k": 20}}).chat(HELLO)
    (sent,) = model.requests
    assert "think" not in sent
    assert sent["options"] == {"num_ctx": 16384, "num_predict": 50, "temperature": 0, "top_k": 20}


@pytest.mark.parametrize("extra", [{}, {"chat_template_kwargs": None}, {"chat_template_kwargs": {"a": 1}, "seed": 1}])
def test_a_server_that_refuses_everything_by_name_gets_few_requests_and_teaches_nothing(model, extra):
    model.script = in_turn(refusal(400, "unsupported: chat_template_kwargs max_tokens seed random_seed temperature"))
    asking = client(model, extra_body=extra)
    with pytest.raises(Refused, match="check chat_template_kwargs in model.extra_body" if "seed" in extra else "400"):
        asking.chat(HELLO)
    assert len(model.requests) <= 6
    model.script = in_turn(Say("Hi"))
    asking.chat(HELLO)
    assert model.requests[-1] == model.requests[0]


@pytest.mark.parametrize(
    "words",
    [
        "temperature: range: 0..1",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
        "Invalid schema for function 'oven': In context=('properties', 'temperature'), 'format' is not permitted.",
        "property 'store' is unsupported, did you mean 'seed'?",
        "`temperature` must be strictly positive",
        "max_tokens may be no more than 32",
        'bad request: {"temperature": 0, "max_tokens": 50, "seed": 7}',
    ],
)
def test_an_error_that_only_mentions_a_field_does_not_remove_it(model, words):
    model.script = in_turn(refusal(400, words), Say("Hi"))
    with pytest.raises(Refused):
        client(model).chat(HELLO)


@only_openai
@pytest.mark.parametrize(
    ("field", "error"),
    [
        ("max_tokens", refusal(400, "This model doesn't take 'max_tokens'.")),
        ("max_tokens", refusal(400, "Unsupported parameter.", param="max_tokens")),
        ("temperature", refusal(400, "temperature must be 1 for this model")),
        ("seed", Raw(422, '{"detail": [{"loc": ["body", "seed"], "msg": "Extra fields forbidden"}]}')),
    ],
)
def test_a_setting_is_found_to_be_refused_in_any_words(quiz, model, field, error):
    model.script = lambda request: error if field in request else Say("Hi")
    assert card_of(quiz).sent.get(field) is None


@only_openai
def test_a_refusal_is_not_called_an_outage(quiz, model):
    model.script = in_turn(refusal(400, "Additional properties are not allowed."))
    with pytest.raises(BakeoffError, match=r"refuses the request for .*not allowed\. If .* model\.extra_body can"):
        card_of(quiz)


def test_a_mere_mention_of_the_temperature_does_not_stop_a_study(model):
    model.script = in_turn(refusal(400, "the tool oven has no temperature"))
    with pytest.raises(Refused):
        client(model, card=ModelCard(MODEL, "openai", "", "", "native", {"temperature": 0})).chat(HELLO)


@only_openai
def test_a_temperature_that_is_refused_only_later_stops_the_study(quiz, model):
    card = card_of(quiz)
    model.script = lambda request: refusal(400, "`temperature` is deprecated") if "temperature" in request else Say("")
    with pytest.raises(BakeoffError, match=r"refuses the temperature .* which it took.*\{temperature: null\}"):
        client(model, card=card).chat(HELLO)


def test_a_temperature_is_sent_whatever_the_models_name(model):
    connect(Model(provider="openai", name="gpt-5.1", url=model.url), Path()).chat(HELLO)
    assert model.requests[0]["temperature"] == 0


@pytest.mark.parametrize(
    "extra", [{"messages": []}, {"stream": True}, {"options": "x"}, {"a": {"b": object()}}, {"a": float("nan")}]
)
def test_an_extra_body_that_cannot_work_is_refused(extra):
    with pytest.raises(ValidationError, match="extra_body"):
        Model(name="m", extra_body=extra)


def test_the_record_holds_settings_and_no_other_value():
    extra = {"top_p": 0.9, "pin": 4815, "reasoning_effort": "low", "top_k": "secret", "seed": 1623}
    model = Model(provider="openai", api="chat", name="m", extra_body=extra | {"chat_template_kwargs": {"secret": 1}})
    assert settings_sent(model, [Quirk.NO_TEMPERATURE]) == {
        "temperature": None,
        "max_tokens": 8192,
        "seed": "fixed",
        "chat_template_kwargs.enable_thinking": False,
        "chat_template_kwargs": "removed",
        "top_p": 0.9,
        "pin": "removed",
        "reasoning_effort": "low",
        "top_k": "removed",
    }


def test_what_extra_body_takes_from_a_request_is_unhonoured(model, provider):
    lost = {"stop": None, "max_tokens": 9, "num_predict": 9}
    asking = client(model, provider, extra_body={"tools": None, "options": lost, **lost})
    request = replace(WEATHER, stop=["x"])
    assert asking.chat(request).unhonoured == ["tools", "stop", "max_output"]
    assert client(model, provider).chat(request).unhonoured == []


@pytest.mark.parametrize(("sent", "lost"), [(["y", "x"], []), (["xy"], ["stop"])])
def test_a_stop_text_that_extra_body_repeats_is_honoured(model, provider, sent, lost):
    asking = client(model, provider, extra_body={"stop": sent, "options": {"stop": sent}})
    assert asking.chat(replace(HELLO, stop=["x"])).unhonoured == lost


@only_openai
@pytest.mark.parametrize(("version", "temperature"), [(1, "unknown"), (2, None)])
def test_a_pin_of_each_format_is_read_and_no_call_is_made(quiz, model, version, temperature):
    quiz.write("q.csv", questions(1)).run("gather_records")
    (pin,), paid = quiz.folder.glob("journal/models/*.json"), len(model.requests)
    shutil.copy(Path(__file__).with_name(f"pin-{version}.json"), pin)
    assert (card_of(quiz).sent or {"temperature": "unknown"})["temperature"] == temperature
    quiz.run("gather_records")
    assert len(model.requests) == paid


@only_openai
@pytest.mark.parametrize("status", [401, 403, 404, 500])
def test_a_listing_that_is_hidden_or_broken_is_no_obstacle(quiz, model, status):
    model.page_fault = lambda: refusal(status, "no")
    assert quiz.write("q.csv", questions(1)).run().table("scores")["correct"].all()


@only_openai
def test_a_listing_that_tells_the_weights_is_relied_on(quiz, model):
    pages(model, data=[{"id": MODEL, "root": "a"}])
    card = card_of(quiz)
    model.page_fault = lambda: refusal(401, "no")
    with pytest.raises(BakeoffError, match="HTTP 401"):
        client(model, card=card).digest()
    pages(model, data=[{"id": MODEL, "root": "b"}])
    with pytest.raises(BakeoffError, match="has changed"):
        card_of(quiz)


@only_openai
def test_a_server_with_neither_tools_nor_schemas_still_runs_designs_that_need_neither(quiz, model):
    model.script = lambda request: refusal(400, "does not support tools") if "tools" in request else Say("Answer: 1")
    assert quiz.write("q.csv", questions(1)).set(model={"guided": False}).run().table("scores")["correct"].all()
    with pytest.raises(BakeoffError, match="does not hold"):
        client(model, card=card_of(quiz)).chat(probe(9, tools=False, schema=True))


def test_a_status_inside_a_200_is_read(model):
    model.script = in_turn(Raw(200, '{"error": {"code": 429, "message": "slow down"}}'))
    with pytest.raises(ServerDown):
        client(model).chat(HELLO)


@pytest.mark.parametrize(
    ("choice", "usage", "expected"),
    [
        ({"finish_reason": "length"}, {"total_tokens": 60}, (50, None, 50, None)),
        ({}, {"completion_tokens": 5, "completion_tokens_details": {"reasoning_tokens": 30}}, (5, None, 5, None)),
        ({}, {"completion_tokens": 5, "total_tokens": 45, "prompt_cache_hit_tokens": 0}, (35, 0, 30, None)),
        ({}, {"completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 99}}, (5, 10, None, None)),
        ({"finish_reason": "content_filter: SAFETY"}, {"total_tokens": 14}, (4, None, 4, "model_error")),
        ({"finish_reason": "function_call_filter: MALFORMED_FUNCTION_CALL"}, {}, (0, None, None, "model_error")),
    ],
)
def test_counts_are_whole_and_their_parts_never_exceed_them(choice, usage, expected):
    body = {"choices": [{"finish_reason": "stop"} | choice], "usage": {"prompt_tokens": 10} | usage}
    reply = reply_of(body, HELLO, Model(name="m"))
    assert (reply.tokens_out, reply.tokens_cached, reply.tokens_reasoning, reply.failure) == expected


def test_an_echo_stays_out_of_the_journals_key_and_follows_its_call():
    model, calls = Model(name="m"), [{"name": "a", "args": {}}, {"name": "b", "args": {}}]
    echo = echo_of(model, {"reasoning": "x" * 999}, [{"extra_content": 1}, {"extra_content": 2}])
    plain, stored = Reply("", 1, 1, calls), json.dumps(asdict(Reply("", 1, 1, calls, echo=echo)))
    without, within = (Request([r.as_message(["x", "y"])], 9, 1) for r in (plain, Reply(**json.loads(stored))))
    assert within.content() == without.content()
    assert within.size() > without.size() + 999
    del within.messages[0].calls[0]
    assert [call.echo for call in for_the_wire(within.messages, model)[0].calls] == [{"extra_content": 2}]


@given(st.lists(st.lists(st.sampled_from(["", "a", "call00002", "呼 び"]), min_size=1, max_size=3), max_size=4))
def test_any_ids_become_valid_and_each_result_keeps_its_call(rounds):
    messages = []
    for at, ids in enumerate(rounds):
        messages.append(Message("assistant", "", calls=[ToolCall(i, f"{at}.{n}", {}) for n, i in enumerate(ids)]))
        messages += [Message("tool", f"{at}.{n}", answers=id_) for n, id_ in enumerate(ids)]
    turns = for_the_wire(messages, Model(name="m"))
    calls = {call.id: call.name for turn in turns for call in turn.calls}
    assert len(calls) == sum(map(len, rounds))
    assert all(len(id_) == 9 and id_.isascii() and id_.isalnum() for id_ in calls)
    assert all(calls[turn.answers] == turn.name == turn.content for turn in turns if turn.role == "tool")


def test_an_image_reaches_both_apis(model):
    parts = [{"type": "text", "text": "See"}, {"type": "image", "base64": "QUJD", "mime_type": "image/png"}]
    model.script = in_turn(Raw(429, ""))
    for provider in ("openai", "ollama"):
        with pytest.raises(ServerDown):
            client(model, provider).chat(Request([plain_message(HumanMessage(parts))], 9, 1))
    as_openai, as_ollama = (request["messages"][0] for request in model.requests)
    assert as_openai["content"][1] == {"type": "image_url", "image_url": {"url": "data:image/png;base64,QUJD"}}
    assert as_ollama == {"role": "user", "content": "See", "images": ["QUJD"]}


def with_parameters(properties, **more):
    parameters = {"type": "object", "properties": properties, **more}
    return replace(HELLO, tools=[{"type": "function", "function": {"name": "t", "parameters": parameters}}])


def test_ollama_gets_a_tools_whole_schema(model):
    nested = {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer", "minimum": 1, "default": 2}}}
    request = with_parameters({"a": nested, "b": {"anyOf": [{"type": "string", "pattern": "x"}, {"type": "null"}]}})
    client(model, "ollama").chat(request)
    assert model.requests[0]["tools"] == request.tools


def test_keywords_that_ollama_drops_are_spelt_out_in_those_that_it_keeps(model):
    tree = {"type": "object", "properties": {"child": {"$ref": "#/$defs/Tree"}}}
    properties = {"any": True, "one": {"oneOf": [{"const": "x"}]}, "tree": {"$ref": "#/$defs/Tree", "description": "d"}}
    client(model, "ollama").chat(with_parameters(properties, **{"$defs": {"Tree": tree}}))
    assert model.requests[0]["tools"][0]["function"]["parameters"]["properties"] == {
        "any": {},
        "one": {"oneOf": [{"const": "x"}], "anyOf": [{"const": "x", "enum": ["x"]}]},
        "tree": tree | {"description": "d"},
    }


def test_an_argument_that_ollama_left_as_text_is_read_unless_it_is_meant_to_be_text(model):
    model.script = in_turn(call("t", text="[1, 2]", ids="['a']", odd="{[1]}", functionName="t"))
    request = with_parameters({"text": {"type": "string"}, "ids": {"type": "array"}})
    assert client(model, "ollama").chat(request).tool_calls[0]["args"] == {
        "text": "[1, 2]",
        "ids": ["a"],
        "odd": "{[1]}",
    }


@pytest.mark.parametrize(
    ("version", "modelfile", "think", "refused"),
    [
        ("0.24.0", "FROM x\nPARSER qwen3.5\n", False, True),
        ("0.24.0", "FROM x\nPARSER qwen3.5\n", True, False),
        ("0.31.2", "FROM x\nPARSER qwen3.5\n", False, False),
        ("0.24.0", "FROM x\nPARSER gemma4\n", False, False),
        ("0.24.0", "FROM x\n", False, False),
    ],
)
def test_json_schema_is_refused_where_ollama_ignores_it(study, version, modelfile, think, refused):
    with Ollama(None, MODEL) as server:
        server.shown = {"modelfile": modelfile}
        pages(server, version=version)
        card = card_of(study.set(model={"url": server.url, "think": think}))
        request = replace(HELLO, response_format={"type": "json_object"})
        server.script = in_turn(Say("{}"))
        assert client(server, "ollama", card, think=think).chat(request).unhonoured == ["response_format"] * refused
        study.set(model={"protocol": "json_schema"})
        if refused:
            with pytest.raises(BakeoffError, match=r"does not hold .* Ollama 0\.31\.2"):
                card_of(study)
            pages(server, version="0.40.0")
        assert card_of(study).protocol == "json_schema"


def test_only_a_slurm_jobs_own_ollama_is_told_its_cores(model, monkeypatch):
    def threads(url):
        ollama.OllamaClient(Model(name=MODEL, url=url), model.url, MODEL, None).chat(HELLO)
        return model.requests[-1]["options"].get("num_thread")

    monkeypatch.delenv("SLURM_JOB_ID", raising=False)
    monkeypatch.delenv("SLURM_CPUS_ON_NODE", raising=False)
    monkeypatch.setattr(psutil, "cpu_count", lambda logical: 64)
    monkeypatch.setattr(ollama.os, "sched_getaffinity", lambda pid: range(8), raising=False)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "6")
    assert threads(None) is None
    monkeypatch.setenv("SLURM_JOB_ID", "1")
    assert (threads(None), threads(model.url)) == (6, None)
    monkeypatch.delenv("SLURM_CPUS_PER_TASK")
    assert threads(None) == 8


@pytest.mark.parametrize(
    ("vram", "gpu", "warning"),
    [(100, "1", ""), (60, "1", "40% of the model fell back"), (0, "1", "although there is a GPU"), (0, "", "")],
)
def test_a_job_says_once_that_its_model_fell_back_to_the_cpu(model, monkeypatch, capsys, vram, gpu, warning):
    monkeypatch.setenv("SLURM_JOB_ID", "1")
    monkeypatch.setenv("SLURM_GPUS_ON_NODE", gpu)
    pages(model, loaded={"size": 100, "size_vram": vram})
    asking = ollama.OllamaClient(Model(name=MODEL), model.url, MODEL, None)
    asking.chat(HELLO), asking.chat(HELLO)
    assert [warning in line for line in capsys.readouterr().err.splitlines()] == [True] * bool(warning)


def test_check_says_that_a_model_runs_on_the_cpu(study, model):
    pages(model, loaded={"size": 100, "size_vram": 0})
    loaded = load_study(study.folder)
    assert "runs on the CPU" in try_model(loaded, loaded.config.model, ModelCard(MODEL, "ollama", "", "", "native"))


@pytest.mark.parametrize("page", [Raw(404, "{}"), Raw(200, '{"object": "list", "data": []}')])
def test_another_server_taken_for_ollama_names_the_provider(model, page):
    model.page_fault = lambda: page
    with pytest.raises(BakeoffError, match=r"model\.provider, which must be openai"):
        client(model, "ollama").digest()
