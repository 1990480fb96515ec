"""OpenAI's Responses API. It says what the chat API says in another layout, so requests and replies are translated.

Nothing is stored on the service. Each request holds the whole history, with the model's encrypted reasoning.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from bakeoff.gateway import openai
from bakeoff.gateway.client import with_extra
from bakeoff.gateway.errors import ServerFault
from bakeoff.gateway.messages import (
    Fields,
    Reply,
    Request,
    WireMessage,
    arguments_text,
    asking_for,
    echo_of,
    for_the_wire,
    json_format,
    sets_thinking,
)
from bakeoff.gateway.quirks import Quirk
from bakeoff.gateway.usage import counts_of
from bakeoff.study.models import Model

_LEAST_OUTPUT = 16
"""The service refuses a lower cap, which the end of a budget may ask for."""
_AGENT_SETTINGS = ("top_p", "parallel_tool_calls", "reasoning_effort", "verbosity")
_ENCRYPTED = "reasoning.encrypted_content"
_FINISH = {"max_output_tokens": "length", "content_filter": "content_filter"}


def body_of(model: Model, request: Request, quirks: Collection[str]) -> Fields:
    history, held_to = for_the_wire(request.messages, model), openai.response_format_of(request, quirks)
    if (wanted := json_format(request)) and held_to != wanted and not request.schema:
        history = asking_for(wanted, history)
    agent = request.agent
    own = _nested(agent.sent_to("responses", _AGENT_SETTINGS)) if agent else {}
    if not request.tools:
        own.pop("parallel_tool_calls", None)
    effort = own.get("reasoning", {}).get("effort")
    # An agent's own effort stands, unless the config says otherwise.
    replaced = not effort or ("think" in model.model_fields_set and model.think == (effort == "none"))
    if replaced and sets_thinking(model, request) and Quirk.NO_EFFORT not in quirks:
        own["reasoning"] = own.get("reasoning", {}) | {"effort": "medium" if model.think else "none"}
    if held_to:
        own["text"] = own.get("text", {}) | {"format": _format(held_to, request)}
    offer = openai.tools_of(request, quirks)
    unsaid = {"parameters": None, "strict": None, **_unless_strict(request)}
    choice, temperature = offer.get("tool_choice"), agent.temperature if agent else model.temperature
    body = {
        **own,
        "model": model.name,
        "input": list(_items(history)),
        "stream": False,
        "store": False,
        "include": None if Quirk.NO_ENCRYPTED_REASONING in quirks else [_ENCRYPTED],
        "temperature": None if Quirk.NO_TEMPERATURE in quirks else temperature,
        "max_output_tokens": max(request.max_output, _LEAST_OUTPUT) if request.max_output else None,
        "tools": [unsaid | _flat(tool) for tool in offer.get("tools") or ()] or None,
        "tool_choice": _flat(choice) if isinstance(choice, dict) else choice,
    }
    return with_extra({name: value for name, value in body.items() if value is not None}, _nested(model.extra_body))


def _unless_strict(request: Request) -> Fields:
    """Unlike the chat API, this one may take a schema as strict unless told, and so every property as required."""
    return {} if request.agent and request.agent.format == "responses" else {"strict": False}


def _format(wanted: Fields, request: Request) -> Fields:
    return (_unless_strict(request) if wanted["type"] == "json_schema" else {}) | _flat(wanted)


def _nested(settings: Fields) -> Fields:
    """Two of the chat API's settings lie one level down here."""
    moved = dict(settings)
    for name, group, inner in (("reasoning_effort", "reasoning", "effort"), ("verbosity", "text", "verbosity")):
        if value := moved.pop(name, None):
            moved[group] = (moved.get(group) or {}) | {inner: value}
    return moved


def _flat(tagged: Fields) -> Fields:
    """The chat API wraps a tool, a choice or a format in a key that repeats its type."""
    return {"type": tagged["type"], **tagged.get(tagged["type"], {})}


def _items(history: Sequence[WireMessage]) -> Iterator[Fields]:
    sent: list[Fields] = []
    for entry in history:
        if entry.answers:
            yield {"type": "function_call_output", "call_id": entry.answers, "output": _content(entry)}
        elif entry.role != "assistant":
            yield {"role": entry.role, "content": _content(entry)}
        elif (written := entry.echo.get("output")) and written[0] not in sent and _is_unchanged(entry, written):
            sent.append(written[0])
            yield from written
        else:
            yield from _rebuilt(entry)


def _is_unchanged(entry: WireMessage, written: Sequence[Fields]) -> bool:
    """The service refuses a reasoning item without the item that followed it, so a reply goes back whole or not."""
    calls = [(item["call_id"], item["name"], openai.arguments_of(item)) for item in _of_type("function_call", written)]
    return entry.content == _text(written) and calls == [(call.id, call.name, call.args) for call in entry.calls]


def _rebuilt(entry: WireMessage) -> Iterator[Fields]:
    said = entry.content
    text = said if isinstance(said, str) else "\n".join(part["text"] for part in _of_type("text", said))
    if text or not entry.calls:
        phases = [{"phase": item["phase"]} for item in entry.echo.get("output", ()) if "phase" in item]
        yield {"role": "assistant", "content": text, **(phases[-1] if phases else {})}
    for call in entry.calls:
        yield {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments_text(call.args)}


def _content(entry: WireMessage) -> str | list[Fields]:
    return entry.content if isinstance(entry.content, str) else [_part(part) for part in entry.content]


def _part(part: Fields) -> Fields:
    match part.get("type"):
        case "text":
            return {"type": "input_text", "text": part["text"]}
        case "image_url":
            image = part["image_url"] if isinstance(part["image_url"], dict) else {"url": part["image_url"]}
            return {"type": "input_image", "image_url": image["url"], "detail": image.get("detail") or "auto"}
        case "file":
            return _flat(part) | {"type": "input_file"}
    return part


def _of_type(kind: str, items: Sequence[Fields]) -> list[Fields]:
    return [item for item in items if item.get("type") == kind]


def _text(output: Sequence[Fields], kind: str = "output_text", field: str = "text") -> str:
    """Commentary that comes before a final answer is no part of it."""
    messages = _of_type("message", output)
    messages = [item for item in messages if item.get("phase") == "final_answer"] or messages
    return "".join(part[field] for item in messages for part in _of_type(kind, item["content"]))


def as_chat(body: Fields) -> Fields:
    """For the record of a request, which leaves out reasoning."""
    messages: list[Fields] = []
    for item in body["input"]:
        said = item.get("content", item.get("output"))
        if isinstance(said, list):
            said = [part | {"type": "text"} if "text" in part else part for part in said]
        if item.get("type") == "function_call":
            if not messages or messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": None})
            messages[-1].setdefault("tool_calls", []).append({"function": item})
        elif item.get("type") != "reasoning":
            messages.append({"role": item.get("role", "tool"), "content": said})
    tools = [{"function": tool} for tool in body.get("tools", ())]
    return {"messages": messages, "tools": tools, "response_format": body.get("text", {}).get("format")}


def reply_of(body: Fields, request: Request, model: Model) -> Reply:
    """A body in another layout raises what a wrong key or type does."""
    status, output = body["status"], body["output"] or []
    reason = (body.get("incomplete_details") or {}).get("reason")
    if not (finish := {"completed": "stop", "incomplete": _FINISH.get(reason or "max_output_tokens")}.get(status)):
        raise ServerFault(f'the reply ended with "{reason or status!s:.60}"')
    calls = _of_type("function_call", output)
    message = {
        "content": _text(output),
        "refusal": _text(output, "refusal", "refusal") or None,
        "tool_calls": [{"function": call} for call in calls],
    }
    as_chat = {"choices": [{"finish_reason": finish, "message": message}]}
    reply = openai.reply_of(as_chat, request, model, counts_of(body, "responses"))
    return reply if reply.failure else replace(reply, echo=_echo(output, model))


def _echo(output: Sequence[Fields], model: Model) -> Fields | None:
    # The service has stored nothing, so it would not find reasoning that is only named.
    kept = [
        item for item in output if item["type"] != "reasoning" or item.get("encrypted_content") or item.get("content")
    ]
    while kept and kept[-1]["type"] == "reasoning":
        kept.pop()
    if not any(item["type"] == "reasoning" or item.get("phase") for item in kept):
        return None
    kept = [{name: value for name, value in item.items() if value is not None} for item in kept]
    return echo_of(model, {"output": kept}, [{"id": call["call_id"]} for call in _of_type("function_call", kept)])


def _unhonoured_in(body: Fields, request: Request, model: Model) -> list[str]:
    wanted, choices = json_format(request), ("required", {"type": "function", "name": request.tool_choice})
    lost = {
        "tools": request.callable_tools() and "tools" not in body,
        "tool_choice": request.tools and request.must_call and body.get("tool_choice") not in choices,
        "response_format": wanted and body.get("text", {}).get("format") != _format(wanted, request),
        "stop": request.stop,
        "max_output": request.max_output and body.get("max_output_tokens") != request.max_output,
    }
    if agent := request.agent:
        lost["temperature"] = agent.temperature is not None and not {"temperature"} & {*body, *model.extra_body}
        lost |= dict.fromkeys(agent.lost_on(model, _AGENT_SETTINGS), True)
    return [name for name, is_lost in lost.items() if is_lost]


API = openai.Api("responses", "/responses", body_of, reply_of, _unhonoured_in)
