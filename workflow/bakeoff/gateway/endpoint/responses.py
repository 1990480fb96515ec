"""OpenAI's Responses API, as the endpoint serves it. An episode's responses are all stored, until it ends."""

from collections.abc import Iterator
from dataclasses import replace

from bakeoff.gateway.endpoint import chat
from bakeoff.gateway.endpoint.exchange import (
    CREATED,
    NUMBER,
    Answer,
    BadRequest,
    Body,
    Content,
    Memory,
    arguments_in,
    function_tool,
    image_part,
    named_events,
    request_of,
    schema_format,
    text_part,
    unsupported,
)
from bakeoff.gateway.messages import AgentSettings, Fields, Message, Request, Schema, ToolCall, arguments_text

STREAM_TYPE = "text/event-stream"
STREAMS_BY_DEFAULT = False
error = chat.error
_REPEATED = (
    *("instructions", "max_output_tokens", "metadata", "previous_response_id", "reasoning", "temperature", "text"),
    *("top_p", "truncation", "parallel_tool_calls", "tool_choice", "tools"),
)


def read(body: Body, memory: Memory) -> Request:
    body.refuse("background", "conversation", "prompt", "top_logprobs")
    if "message.output_text.logprobs" in body.texts("include"):
        raise unsupported("`include` of logprobs")
    # `max_tool_calls` counts only calls of built-in tools.
    body.some(("stream", "stream_options", "max_tool_calls"))
    model, instructions = body.take("model", str, ""), body.take("instructions", str, "")
    messages = [Message("system", instructions)] if instructions else []
    for at, item in enumerate(_items(body, memory)):
        _add(Body(item, f"input[{at}]"), messages)
    tools, choice, named = _choice(body, [function_tool(_function(one)) for one in body.each("tools")])
    cap, temperature = body.cap("max_output_tokens"), body.take("temperature", NUMBER, None)
    text, reasoning, hints = body.inner("text"), body.inner("reasoning"), body.some(chat.HINTS)
    wanted = _format(text.inner("format"))
    verbatim = body.rest | {name: part.rest for name, part in (("text", text), ("reasoning", reasoning)) if part.rest}
    translated = {name: value for name, value in body.rest.items() if (name, value) != ("truncation", "disabled")}
    translated |= text.rest | ({"reasoning_effort": reasoning.rest["effort"]} if "effort" in reasoning.rest else {})
    agent = AgentSettings("responses", temperature, verbatim=verbatim, hints=hints, translated=translated)
    return request_of(model, messages, agent, cap=cap, tools=tools, choice=choice, named=named, response_format=wanted)


def _items(body: Body, memory: Memory) -> list[Fields]:
    """The whole conversation, with each item that was only named."""
    items = []
    if previous := body.take("previous_response_id", str, None):
        if previous not in memory.conversations:
            raise BadRequest(f'previous_response_id: this episode has no response "{previous:.80}"')
        items += memory.conversations[previous]
    if isinstance(given := body.text_or_each("input"), str):
        return [*items, {"role": "user", "content": given}] if given else items
    for item in given:
        if item.rest.get("type", "message" if "role" in item.rest else "item_reference") != "item_reference":
            items.append(item.given)
        elif (id_ := item.take("id", str)) in memory.items:
            items.append(memory.items[id_])
        else:
            raise BadRequest(f'{item.place("id")}: this episode has no item "{id_:.80}"')
    return items


def _add(item: Body, messages: list[Message]) -> None:
    """One reply is several items: its text, and each of its calls."""
    last = messages[-1] if messages and messages[-1].role == "assistant" else None
    match kind := item.take("type", str, "message"):
        case "message":
            role, content = chat.role_of(item), _content(item, "content")
            if role == "assistant" and last and last.calls and not last.content:
                messages[-1] = replace(last, content=content)
            else:
                messages.append(Message(role, content))
        case "function_call":
            call = ToolCall(item.take("call_id", str), item.take("name", str), arguments_in(item))
            if last:
                messages[-1] = replace(last, calls=[*last.calls, call])
            else:
                messages.append(Message("assistant", "", calls=[call]))
        case "function_call_output":
            messages.append(Message("tool", _content(item, "output"), answers=item.take("call_id", str)))
        case "reasoning":
            # The memory gives the server its own reasoning back.
            pass
        case _:
            raise item.unsupported(kind)


def _content(item: Body, name: str) -> Content:
    said = item.text_or_each(name)
    return said if isinstance(said, str) else [_part(part) for part in said]


def _part(part: Body) -> Fields:
    part.refuse("file_id", "file_url")
    match kind := part.take("type", str):
        case "input_text" | "output_text" | "text":
            return text_part(part.take("text", str))
        case "refusal":
            return text_part(part.take("refusal", str))
        case "input_image":
            return image_part(part.take("image_url", str), part.take("detail", str, None))
        case "input_file":
            return {"type": "file", "file": {"file_data": part.take("file_data", str), **part.some(("filename",))}}
    raise part.unsupported(kind)


def _function(given: Body) -> Body:
    if (kind := given.take("type", str)) != "function":
        raise given.unsupported(kind)
    return given


def _choice(body: Body, tools: list[Schema]) -> tuple[list[Schema], str, str | None]:
    if not isinstance(body.rest.get("tool_choice"), dict):
        return tools, body.take("tool_choice", str, "auto"), None
    choice = body.inner("tool_choice")
    if choice.rest.get("type") != "allowed_tools":
        return tools, "required", _function(choice).take("name", str)
    names = [_function(one).take("name", str) for one in choice.each("tools")]
    return [tool for tool in tools if tool["function"]["name"] in names], choice.take("mode", str, "auto"), None


def _format(wanted: Body) -> Schema | None:
    match kind := wanted.take("type", str, "text"):
        case "text":
            return None
        case "json_schema":
            return schema_format(wanted.take("schema", dict), **wanted.some(("name", "description", "strict")))
        case "json_object":
            return {"type": kind}
    raise wanted.unsupported(kind)


def whole(answer: Answer, memory: Memory) -> Fields:
    reply, calls = answer.reply, answer.calls
    status = "incomplete" if reply.cut_short else "completed"
    output: list[Fields] = []
    if reply.text or not calls:
        part = {"type": "output_text", "text": reply.text, "annotations": [], "logprobs": []}
        output.append(
            {"type": "message", "id": f"msg_{answer.tag}", "role": "assistant", "status": status, "content": [part]}
        )
    for at, call in enumerate(calls):
        made = {"call_id": call.id, "name": call.name, "arguments": arguments_text(call.args)}
        output.append({"type": "function_call", "id": f"fc_{answer.tag}{at}", **made, "status": "completed"})
    memory.items |= {item["id"]: item for item in output}
    memory.conversations[f"resp_{answer.tag}"] = [*_items(Body(answer.body), memory), *output]
    return {
        "id": f"resp_{answer.tag}",
        "object": "response",
        "created_at": CREATED,
        "model": answer.model,
        "status": status,
        "error": None,
        "incomplete_details": {"reason": "max_output_tokens"} if status == "incomplete" else None,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        **Body(answer.body).some(_REPEATED),
        "usage": {
            "input_tokens": reply.tokens_in,
            "input_tokens_details": {
                "cached_tokens": reply.tokens_cached or 0,
                "cache_write_tokens": reply.tokens_cache_write or 0,
            },
            "output_tokens": reply.tokens_out,
            "output_tokens_details": {"reasoning_tokens": reply.tokens_reasoning or 0},
            "total_tokens": reply.tokens_in + reply.tokens_out,
        },
    }


def stream(whole: Fields, answer: Answer) -> str:
    begun: Fields = whole | {"status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
    events: list[tuple[str, Fields]] = [("created", {"response": begun}), ("in_progress", {"response": begun})]
    for at, item in enumerate(whole["output"]):
        events += [(kind, {"output_index": at, **fields}) for kind, fields in _events_of(item)]
    events.append((whole["status"], {"response": whole}))
    return named_events(
        {"type": f"response.{kind}", "sequence_number": at, **fields} for at, (kind, fields) in enumerate(events)
    )


def _events_of(item: Fields) -> Iterator[tuple[str, Fields]]:
    begun, where = item | {"status": "in_progress"}, {"item_id": item["id"]}
    if item["type"] == "message":
        part, where = item["content"][0], where | {"content_index": 0}
        yield "output_item.added", {"item": begun | {"content": []}}
        yield "content_part.added", where | {"part": part | {"text": ""}}
        yield "output_text.delta", where | {"delta": part["text"], "logprobs": []}
        yield "output_text.done", where | {"text": part["text"], "logprobs": []}
        yield "content_part.done", where | {"part": part}
    else:
        yield "output_item.added", {"item": begun | {"arguments": ""}}
        yield "function_call_arguments.delta", where | {"delta": item["arguments"]}
        yield "function_call_arguments.done", where | {"name": item["name"], "arguments": item["arguments"]}
    yield "output_item.done", {"item": item}
