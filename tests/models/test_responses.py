"""The Responses API, against a loopback server that enforces its rules and holds both sides to the SDK's types."""

import json
import secrets
from dataclasses import replace
from typing import get_type_hints

import pytest
from openai.types.responses import Response, ResponseInputItemParam
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from pydantic import ConfigDict, TypeAdapter

from bakeoff.core.errors import BakeoffError
from bakeoff.gateway.cards import identify, try_model
from bakeoff.gateway.errors import Billed, ServerFault
from bakeoff.gateway.messages import AgentSettings, Message, ToolCall
from bakeoff.study.folder import load_study
from hosted import KEY, Service
from models.test_services import AS_SKY, DOCUMENTED, NOTE, SKY, WEATHER, manifest, opened, two_tool_turns
from quiz_model import failed, questions
from scripted import Raw, Say, in_turn, refusal
from study_folder import StudyFolder

FIELDS = get_type_hints(ResponseCreateParamsNonStreaming)
STRICT = ConfigDict(extra="forbid", defer_build=True)
TYPES = {name: TypeAdapter(list[kind], config=STRICT) for name, kind in FIELDS.items()}
TYPES["input"] = TypeAdapter(list[list[ResponseInputItemParam]], config=STRICT)


def consume(value):
    """Pydantic checks an `Iterable` only as it is read."""
    if not isinstance(value, str) and hasattr(value, "__iter__"):
        for inner in value.values() if isinstance(value, dict) else value:
            consume(inner)


def unsupported(name):
    return refusal(400, f"Unsupported parameter: '{name}' is not supported with this model.", param=name)


class Responses(Service):
    chat_path, efforts = "/responses", ("none", "low", "medium", "high")

    def objection(self, request):
        for name, value in request.items():
            if name not in FIELDS:
                return refusal(400, f"Unknown parameter: '{name}'.")
            consume(TYPES[name].validate_python([value]))
        effort = request.get("reasoning", {}).get("effort")
        if effort and not self.efforts:
            return unsupported("reasoning.effort")
        if effort and effort not in self.efforts:
            return refusal(400, f"Unsupported value: '{effort}' is not supported.", param="reasoning.effort")
        if request.get("include") and not self.efforts:
            return refusal(400, "Encrypted content is not supported with this model.", param="include")
        if "temperature" in request and self.thinks(request):
            return unsupported("temperature")
        return request.get("max_output_tokens", 16) < 16 and refusal(400, "integer below minimum value")

    def thinks(self, request):
        return self.efforts and request.get("reasoning", {}).get("effort") != "none"

    def bad_history(self, request):
        items = request["input"]
        ids = [item["id"] for item in items if "id" in item]
        if len(set(ids)) < len(ids):
            return refusal(400, "Duplicate item found")
        for item, after in zip(items, [*items[1:], {}], strict=True):
            if item.get("type") == "reasoning" and self.issued[item["id"]] != (
                item["encrypted_content"],
                after.get("id"),
            ):
                return refusal(400, "Item of type 'reasoning' was provided without its required following item.")
            if any(item.get("id") == then and id_ not in ids for id_, (_, then) in self.issued.items() if then):
                return refusal(400, "Item was provided without its required 'reasoning' item.")
        calls, results = (
            [i["call_id"] for i in items if i.get("type") == f"function_call{end}"] for end in ("", "_output")
        )
        return calls != results and refusal(400, "No tool output found for function call")

    def answer(self, request):
        """Scripts read the chat API's messages."""
        said = [
            {"role": item.get("role", "tool"), "content": item.get("content", item.get("output"))}
            for item in request["input"]
            if "role" in item or "output" in item
        ]
        return super().answer(request | {"messages": said})

    def reply(self, request, said):
        output = [message("Let me see.", "commentary")] if said.calls else [message(said.text, "final_answer")]
        for name, args in said.calls:
            made = {
                "call_id": new("call"),
                "name": name,
                "arguments": args if isinstance(args, str) else json.dumps(args),
            }
            output.append({"type": "function_call", "id": new("fc"), "status": "completed", **made})
        if self.thinks(request):
            output = [item for one in output for item in (self.thought(request, one["id"]), one)]
        return response(output, model=request["model"])

    def thought(self, request, before):
        id_, sealed = new("rs"), new("sealed") if "reasoning.encrypted_content" in request["include"] else None
        self.issued[id_] = sealed, before
        return {"type": "reasoning", "id": id_, "summary": [], "encrypted_content": sealed, "status": None}


def new(kind):
    return f"{kind}_{secrets.token_hex(8)}"


def message(text, phase=None, **part):
    part = part or {"type": "output_text", "text": text, "annotations": []}
    return {
        "type": "message",
        "id": new("msg"),
        "role": "assistant",
        "status": "completed",
        "phase": phase,
        "content": [part],
    }


def response(output, **changes):
    usage = {
        "input_tokens": 100,
        "input_tokens_details": {"cached_tokens": 64, "cache_write_tokens": 0},
        "output_tokens": 30,
        "output_tokens_details": {"reasoning_tokens": 20 * any(item["type"] == "reasoning" for item in output)},
        "total_tokens": 130,
    }
    body = {
        "id": new("resp"),
        "object": "response",
        "created_at": 0,
        "model": "m",
        "status": "completed",
        "error": None,
    }
    body |= {
        "output": output,
        "usage": usage,
        "tools": [],
        "tool_choice": "auto",
        "parallel_tool_calls": True,
    } | changes
    Response.model_validate(body)
    return Raw(200, json.dumps(body))


@pytest.fixture
def service():
    with Responses(two_tool_turns, DOCUMENTED["OpenAI"]["name"]) as running:
        yield running


@pytest.fixture
def configured(service, tmp_path, monkeypatch, hurried):
    """The config of the docs, with what OpenAI's own address implies."""
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    study = StudyFolder(tmp_path / "study", None).write("q.csv", questions(1))
    study.config = {"task": "qa", "questions": {"path": "q.csv"}, "tools": ["calculator"], "shards": 1}
    implied = {"url": service.url, "api": "responses", "api_key_env": "OPENAI_API_KEY", "retry_seconds": 1}
    return lambda **changes: study.set(model=DOCUMENTED["OpenAI"] | implied | changes, designs=["react"])


def kinds(request):
    return [item.get("phase") or item.get("role") or item["type"] for item in request["input"]]


def test_reasoning_goes_back_in_its_place_also_after_a_resume(service, configured, capsys):
    study = configured(think=True)
    service.script = lambda r: refusal(401, "no") if kinds(r).count("commentary") == 2 else two_tool_turns(r)
    with pytest.raises(BakeoffError, match="HTTP 401"):
        study.run()
    service.script, last, paid = two_tool_turns, service.requests[-1], len(service.requests)
    assert failed(study.run("write_manifest")) == {}
    assert service.requests[paid:] == [last]
    turn, call, result = ["reasoning", "commentary"], ["reasoning", "function_call"], ["function_call_output"]
    assert kinds(last) == ["system", "user", *turn, *call * 2, *result * 2, *turn, *call, *result]
    assert {request["store"] for request in service.requests} == {False}
    calls = study.table("model_calls").select("tokens_in", "tokens_out", "tokens_cached", "tokens_reasoning")
    assert calls.rows() == [(100, 30, 64, 20)] * 3
    recorded = study.table("requests").write_json()
    assert ("7300+73" in recorded, "4242" in recorded, "sealed" in recorded) == (True, True, False)
    sent = {"temperature": None, "reasoning.effort": "medium", "store": False, "max_output_tokens": 8192}
    assert manifest(study)["model"]["sent"] == sent
    assert "seed" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("efforts", "config", "effort", "temperature", "thinks"),
    [
        (Responses.efforts, {}, "none", 0, False),
        (("low", "medium"), {}, None, None, True),
        ((), {}, None, 0, False),
        (Responses.efforts, {"temperature": 1, "extra_body": {"reasoning_effort": "low"}}, "low", None, True),
    ],
    ids=["can stop thinking", "always thinks", "never thinks", "the chat API's name for the effort"],
)
def test_each_kind_of_model_passes_the_check(service, configured, efforts, config, effort, temperature, thinks):
    service.efforts = efforts
    loaded, model, card, _ = opened(configured(**config))
    refused, said = len(service.refused), try_model(loaded, model, card)
    assert "native tool calling works" in said
    assert ("it thinks although" in said, len(service.refused)) == (thinks, refused)
    assert (card.sent.get("reasoning.effort"), card.sent["temperature"]) == (effort, temperature)


def test_a_named_tool_a_format_an_image_a_stop_and_a_tiny_cap(service, configured):
    client = opened(configured())[3]
    service.script = lambda request: Say('{"sky": "clear"}\nObservation: made up')
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    asked = replace(WEATHER, messages=[Message("user", ["See.", image])], response_format=AS_SKY, stop=["\nObs"])
    reply = client.chat(replace(asked, max_output=3))
    assert (reply.text, reply.unhonoured) == ('{"sky": "clear"}', ["stop", "max_output"])
    sent = service.requests[-1]
    assert sent["text"] == {"format": {"type": "json_schema", "name": "Sky", "schema": SKY, "strict": True}}
    assert sent["input"][0]["content"][1]["image_url"] == image["image_url"]["url"]

    loose = {"type": "json_schema", "json_schema": {"name": "Sky", "schema": SKY}}
    service.script = lambda request: Say("{}")
    assert client.chat(replace(WEATHER, response_format=loose)).unhonoured == []
    assert service.requests[-1]["text"]["format"]["strict"] is False

    service.script = lambda request: Say(calls=[("note", {})])
    reply = client.chat(replace(WEATHER, tools=[*WEATHER.tools, NOTE], must_call=True, tool_choice="note"))
    assert (service.requests[-1]["tool_choice"], reply.unhonoured) == ({"type": "function", "name": "note"}, [])
    assert [tool["strict"] for tool in service.requests[-1]["tools"]] == [False, False]


def test_a_reply_that_a_design_has_changed_or_repeated_goes_back_without_its_reasoning(service, configured):
    client = opened(configured(think=True))[3]
    service.script = in_turn(Say(calls=[("weather", {"city": "A"}), ("weather", {"city": "B"})]), Say("Rain"))
    called, answered = client.chat(WEATHER).as_message(["a", "b"]), client.chat(WEATHER).as_message([])
    history = [replace(called, calls=called.calls[1:]), Message("tool", "Sun", answers="b"), answered, answered]
    history += [Message("assistant", "", calls=[ToolCall("x", "weather", {})]), Message("tool", "Fog", answers="x")]
    assert client.chat(replace(WEATHER, messages=history)).text == "Rain"
    exchange = ["function_call", "function_call_output"]
    assert kinds(service.requests[-1]) == ["commentary", *exchange, "reasoning", *["final_answer"] * 2, *exchange]


def test_each_way_in_which_a_response_ends(service, configured):
    client = opened(configured())[3]

    def after(output, **changes):
        service.script = in_turn(response(output, **changes))
        return client.chat(WEATHER)

    def incomplete(reason, *output):
        return after(list(output), status="incomplete", incomplete_details={"reason": reason})

    cut = incomplete("max_output_tokens", {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "x"})
    assert (cut.text, cut.cut_short, cut.tokens_out, cut.echo, cut.failure) == ("", True, 30, None, None)
    withheld = incomplete("content_filter", message("Half"))
    assert (withheld.failure, withheld.tokens_in) == ("model_error", 100)
    assert after([message("Let me see.", "commentary"), message("42", "final_answer")]).text == "42"
    assert after([{"type": "function_call", "call_id": "c", "name": "f", "arguments": "{"}]).failure == "model_error"
    refused = after([message("", type="refusal", refusal="I cannot help.")])
    assert (refused.failure, refused.tokens_in, "I cannot help." in refused.text) == ("model_error", 100, True)
    with pytest.raises(Billed, match="max_messages"):
        incomplete("max_messages", message("Half"))
    with pytest.raises(ServerFault, match="went wrong"):
        after([], status="failed", usage=None, error={"code": "server_error", "message": "It went wrong."})


def test_an_agents_own_settings_reach_the_service_but_nothing_is_stored(service, configured):
    client = opened(configured())[3]
    own = {"reasoning": {"effort": "high", "summary": "auto"}, "truncation": "auto"}
    client.chat(replace(WEATHER, agent=AgentSettings("responses", verbatim=own, hints={"store": True})))
    assert service.requests[-1].items() >= (own | {"store": False}).items()
    other = AgentSettings("openai", translated={"reasoning_effort": "low", "seed": 1})
    assert client.chat(replace(WEATHER, agent=other)).unhonoured == ["seed"]
    assert service.requests[-1]["reasoning"] == {"effort": "low"}


def test_an_agents_temperature_is_left_out_only_of_the_calls_that_reason(service, configured):
    client = opened(configured())[3]
    assert client.chat(replace(WEATHER, agent=AgentSettings("responses", 0))).unhonoured == ["temperature"]
    assert client.chat(replace(WEATHER, agent=AgentSettings("openai", 0))).unhonoured == []
    assert service.requests[-1]["temperature"] == 0


def test_a_study_that_changes_its_api_reuses_neither_replies_nor_pin(service, configured, model):
    model.script = two_tool_turns
    study = configured(api="chat", url=f"{model.url}/v1", name="scripted:test").run()
    service.names, loaded = ["scripted:test"], load_study(study.folder)
    # As OpenAI's own address does, without setting it.
    vars(loaded.config.model)["api"] = "responses"
    loaded.config.model.model_fields_set.remove("api")
    with pytest.raises(BakeoffError, match="Write `api: chat` to keep its calls"):
        identify(loaded, loaded.config.model)
    assert failed(configured(name="scripted:test").run()) == {}
    assert sum("system" in kinds(request) for request in service.requests) == 3
    assert len(list(study.folder.glob("journal/models/*"))) == 2


def test_a_missing_key_is_named_before_any_request(service, configured, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(BakeoffError, match="the variable OPENAI_API_KEY is not set; export it"):
        opened(configured())
    assert service.requests == service.refused == []
