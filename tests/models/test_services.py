"""Each config of docs/reference.md, against a loopback server that enforces the service's rules."""

import json
import re
import shutil
from contextlib import ExitStack
from dataclasses import replace

import httpx
import pytest
import yaml

from bakeoff.core.errors import BakeoffError
from bakeoff.gateway.cards import identify, try_model
from bakeoff.gateway.messages import Message, Request, ToolCall, probe
from bakeoff.gateway.providers import connect
from bakeoff.study.folder import load_study
from hosted import KEY, NO_SIGNATURE, SERVICES, THOUGHT, with_calls
from quiz_model import failed, number, questions
from scripted import Say, call, in_turn, refusal, text_of
from study_folder import ROOT, StudyFolder

DOC = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
SECTION = DOC.partition("### Services")[2].partition("\n## ")[0]
DOCUMENTED = {name: yaml.safe_load(text) for name, text in re.findall(r"(?m)^\| (.+?) \| `(\{.+?\})` \|", SECTION)}
# The docs' own configs for these two speak other APIs, which have their own tests.
CONFIGS = DOCUMENTED | {
    "OpenAI": DOCUMENTED["OpenAI"]
    | {"api": "chat", "url": "https://api.openai.com/v1", "api_key_env": "OPENAI_API_KEY", "temperature": 1},
    "Anthropic": {
        "provider": "openai",
        "url": "https://api.anthropic.com/v1",
        "name": "claude-opus-4-7",
        "api_key_env": "ANTHROPIC_API_KEY",
        "extra_body": {"temperature": None, "seed": None, "response_format": None},
    },
}
CONFIGS["Ollama"] = CONFIGS["Ollama"] | {"think": True}
every_service = pytest.mark.parametrize("name", SERVICES)

WEATHER = probe(2000, tools=True)
NOTE = {"type": "function", "function": {"name": "note", "parameters": {"type": "object", "properties": {}}}}
SKY = {"type": "object", "properties": {"sky": {"type": "string", "description": "In a word."}}, "required": ["sky"]}
AS_SKY = {"type": "json_schema", "json_schema": {"name": "Sky", "schema": SKY, "strict": True}}


def two_tool_turns(request):
    """Right only if both results have come back."""
    if not number(request):
        asked = request.get("tools") and request["messages"][-1]["role"] == "user"
        return call("weather", city="Kyoto") if asked else Say('{"city": "Kyoto"}')
    seen = " ".join(map(text_of, [m for m in request["messages"] if m["role"] in ("tool", "user")]))
    if "4242" not in seen:
        return Say(calls=[("calculator", {"expression": "4200+42"}), ("calculator", {"expression": "1+1"})])
    return Say(f"Answer: {number(request)}") if "7373" in seen else call("calculator", expression="7300+73")


@pytest.fixture
def serve(tmp_path, monkeypatch, hurried):
    """The service, and a study with the config of the docs, of which only the host and the patience are changed."""
    with ExitStack() as servers:

        def start(name, /, **changes):
            config = CONFIGS[name]
            service = servers.enter_context(SERVICES[name](two_tool_turns, config["name"]))
            monkeypatch.setenv(config.get("api_key_env", "UNUSED"), KEY)
            study = StudyFolder(tmp_path / name, None).write("q.csv", questions(1))
            model = (
                config | {"url": service.url + httpx.URL(config["url"]).path.rstrip("/"), "retry_seconds": 1} | changes
            )
            study.config = {"task": "qa", "questions": {"path": "q.csv"}, "tools": ["calculator"], "shards": 1}
            return service, study.set(model=model, designs=["react"])

        yield start


def opened(study):
    loaded = load_study(study.folder)
    model = loaded.config.model
    card = identify(loaded, model)
    return loaded, model, card, connect(model, study.folder, card)


def manifest(study):
    return json.loads((study.folder / "results/manifest.json").read_text())


def test_the_docs_have_a_config_for_each_service_and_say_what_was_not_tried():
    assert DOCUMENTED.keys() == SERVICES.keys()
    untried = re.search(r"\*\*(.+) were not tried live", SECTION)[1]
    assert set(re.split(", | and ", untried)) == SERVICES.keys() - {"Ollama", "llama.cpp"}


@every_service
def test_a_study_with_two_tool_turns_gets_through(serve, name):
    """The second design is then made to answer: a user's message after a tool's result, with no tools on offer."""
    service, study = serve(name)
    limited = in_turn(None, None, refusal(429, "slow down", {"retry-after-ms": "1"}), None)
    service.script = lambda request: limited(request) or two_tool_turns(request)
    study.set(designs=["react", {"name": "forced", "use": "react", "options": {"turns": 2}}]).run("write_manifest")
    assert study.table("scores")["correct"].to_list() == [True, True]
    files = study.folder.glob("journal/calls/*/*/*.jsonl")
    values = [json.loads(line[9:])["value"] for file in files for line in file.read_text().splitlines()]
    replies = [value for value in values if isinstance(value, dict) and "tokens_in" in value]
    counts = [[reply[f"tokens_{part}"] for part in ("in", "out", "cached", "reasoning")] for reply in replies]
    assert counts == [[100, 30, service.cached, service.reasoning]] * 6
    assert study.table("episodes")["tokens"].to_list() == [390, 390]

    last, sent = service.requests[-1], manifest(study)["model"]["sent"]
    on_the_wire = last | last.get("options", {})
    assert sent["temperature"] == on_the_wire.get("temperature")
    groups = {field.partition(".")[0] for field in sent} - {"temperature"}
    assert groups == on_the_wire.keys() - {"model", "messages", "stream", "options", "tools", "temperature"}

    history = json.dumps(last["messages"])
    assert history.count(THOUGHT) == 2 * (name in ("Mistral", "DeepSeek", "OpenRouter", "LM Studio", "Ollama"))
    assert (NO_SIGNATURE in history, len(with_calls(last))) == (False, 2)


@every_service
def test_check_makes_a_round_trip_with_the_studys_cap(serve, name):
    service, study = serve(name)
    loaded, model, card, _ = opened(study)
    said = try_model(loaded, model, card)
    assert "native tool calling works; it counted 200 tokens in and 60 out" in said
    assert ("it thinks although" in said) == (
        name in ("OpenAI", "Gemini", "Groq", "Mistral", "DeepSeek", "OpenRouter", "LM Studio")
    )
    last = service.requests[-1]
    assert [message["role"] for message in last["messages"]] == ["user", "assistant", "tool"]
    cap = last.get("max_tokens") or last.get("max_completion_tokens") or last["options"]["num_predict"]
    assert cap == model.max_output


@every_service
def test_a_history_that_the_model_did_not_write_and_an_overflow(serve, name):
    """Another service's reply, one that a design rebuilt with ids of its own, a speaker's name and an empty turn."""
    other = opened(serve("OpenRouter" if name == "Gemini" else "Gemini")[1])[3].chat(WEATHER).as_message(["a"])
    rebuilt = Message("assistant", "", name="agent", calls=[ToolCall("a", "weather", {})] * 2)
    messages = [*WEATHER.messages, other, Message("tool", "4242", answers="a"), rebuilt]
    messages += [Message("tool", [{"type": "text", "text": text}], answers="a") for text in ("Rain", "7373")]
    messages += [Message("assistant", ""), Message("user", "Which number is #5?")]
    service, study = serve(name)
    client = opened(study)[3]
    assert client.chat(replace(WEATHER, messages=messages)).text == "Answer: 5"
    assert other.echo
    assert not re.search(rf"{THOUGHT}|\"[0-9a-f]{{16}}\"", json.dumps(service.requests[-1]))

    service.script = in_turn(service.overflow)
    assert client.chat(WEATHER).failure == "context_overflow"


def obedient(request):
    """Does what the server holds it to; failing that, what the prompt says; failing that, the wrong thing."""
    choice, tools = request.get("tool_choice"), request.get("tools")
    if tools and request["messages"][-1]["role"] == "user":
        return call((choice if isinstance(choice, dict) else tools[0])["function"]["name"])
    if "response_format" in request:
        return Say('{"sky": "clear"}')
    return Say('```json\n{"sky": "clear"}\n```' if "JSON" in text_of(request["messages"][0]) else "Clear.")


# What is unhonoured of: a named tool, a schema, a schema beside tools, and JSON mode.
LOST = {
    "Anthropic": "-fff",
    "Groq": "--f-",
    "DeepSeek": "tff-",
    "LM Studio": "--ff",
    "Ollama": "t-f-",
    **dict.fromkeys(["llama.cpp", "vLLM", "SGLang"], "--f-"),
}


@every_service
def test_a_named_tool_and_a_format_work_or_are_reported(serve, name):
    service, study = serve(name)
    *_, client = opened(study)
    service.script = obedient
    requests = [
        replace(WEATHER, tools=[*WEATHER.tools, NOTE], must_call=True, tool_choice="note"),
        replace(WEATHER, tools=(), response_format=AS_SKY),
        replace(WEATHER, response_format=AS_SKY),
        Request(
            [Message("system", "Write JSON."), *WEATHER.messages], 2000, 1, response_format={"type": "json_object"}
        ),
    ]
    named, held, beside, mode = replies = [client.chat(request) for request in requests]
    results = [beside.as_message(["a"]), Message("tool", "Clear", answers="a")]
    after = client.chat(replace(requests[2], messages=[*WEATHER.messages, *results]))
    assert [reply.tool_calls[0]["name"] for reply in (named, beside)] == ["note", "weather"]
    assert [json.loads(reply.text) for reply in (held, after, mode)] == [{"sky": "clear"}] * 3

    lost = [{"-": [], "t": ["tool_choice"], "f": ["response_format"]}[mark] for mark in LOST.get(name, "----")]
    assert [reply.unhonoured for reply in replies] == lost


@pytest.mark.parametrize(
    ("name", "temperature", "seed"),
    [("OpenAI", None, "seed"), ("Anthropic", None, "seed"), ("Gemini", 0, None), ("Mistral", 0, "random_seed")],
)
def test_with_no_extra_body_the_refused_fields_are_found_and_recorded(serve, capsys, name, temperature, seed):
    service, study = serve(name, temperature=0, extra_body={})
    assert failed(study.run("write_manifest")) == {}
    sent = manifest(study)["model"]["sent"]
    assert (sent["temperature"], sent.keys() & {"seed", "random_seed"}) == (temperature, {seed} - {None})
    assert {request.get("temperature") for request in service.requests} == {temperature}
    warned = capsys.readouterr().err
    assert ("refuses temperature 0" in warned, "refuses a seed" in warned) == (temperature is None, seed is None)

    refusals = len(service.refused)
    opened(study)[3].chat(WEATHER)
    assert len(service.refused) == refusals
    service.stop()
    shutil.rmtree(study.folder / "results")
    assert manifest(study.run("write_manifest"))["model"]["sent"] == sent


def test_each_condition_has_its_own_record(serve):
    _, study = serve("OpenAI")
    found = manifest(study.set(conditions={"cold": {"model": {"temperature": 0}}}).run("write_manifest"))
    assert [part["model"]["sent"]["temperature"] for part in (found, found["conditions"]["cold"])] == [1, None]


@pytest.mark.parametrize("name", ["Gemini", "OpenRouter", "DeepSeek", "Ollama"])
def test_signatures_and_reasoning_survive_a_resume(serve, name):
    service, study = serve(name)
    service.script = lambda request: refusal(401, "no") if len(with_calls(request)) == 2 else two_tool_turns(request)
    with pytest.raises(BakeoffError, match="HTTP 401"):
        study.run()
    service.script, interrupted, paid = two_tool_turns, service.requests[-1], len(service.requests)
    assert failed(study.run()) == {}
    assert service.requests[paid:] == [interrupted]


def test_a_stop_text_that_is_refused_is_applied_afterwards(serve):
    service, study = serve("OpenAI")
    client, service.script = opened(study)[3], in_turn(Say("Act.\nObservation: made up"))
    reply = client.chat(replace(WEATHER, stop=["\nObservation:"]))
    assert (reply.text, reply.tokens_out, reply.unhonoured) == ("Act.", 30, ["stop"])


def test_check_fails_where_thinking_uses_up_the_cap(serve):
    with pytest.raises(BakeoffError, match=r"model\.max_output: .* used all 400 tokens"):
        try_model(*opened(serve("OpenAI", max_output=400)[1])[:3])


def test_check_fails_where_the_second_half_of_the_round_trip_is_refused(serve):
    service, study = serve("vLLM")
    service.objection = lambda request: with_calls(request) and refusal(400, "roles must alternate")
    with pytest.raises(BakeoffError, match="roles must alternate"):
        try_model(*opened(study)[:3])


def test_a_wrong_key_is_told_from_a_hidden_listing(serve, monkeypatch):
    _, study = serve("Anthropic")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "wrong")
    for ask in ("identify", "digest"):
        with pytest.raises(BakeoffError, match=r"HTTP 401.*api_key_env"):
            getattr(connect(load_study(study.folder).config.model, study.folder), ask)()


@pytest.mark.parametrize("name", ["Azure", "llama.cpp", "vLLM", "SGLang", "LM Studio"])
def test_a_wrong_name_is_refused(serve, name):
    service, study = serve(name, name="another")
    with pytest.raises(BakeoffError, match=r'model\.name: .* has no model "another"'):
        opened(study)
    assert service.requests == []


def test_a_deployment_that_is_named_nearly_as_a_listed_model_is_used(serve):
    service, study = serve("Azure", name="gpt-4o-mini-1")
    service.names = ["gpt-4o-mini-1"]
    assert opened(study)[2].protocol == "native"


def test_the_json_protocol_is_refused_where_a_service_ignores_or_refuses_schemas(serve):
    for name in ("Anthropic", "DeepSeek"):
        service, study = serve(name, protocol="json_schema", extra_body={})
        service.script = obedient
        with pytest.raises(BakeoffError, match=r"model\.protocol: the server does not hold"):
            opened(study)
