"""Anthropic's Messages API, as the endpoint serves it."""

from collections.abc import Iterator
from dataclasses import replace

from bakeoff.gateway.anthropic import AS_WRITTEN, REPLY_FIELDS, breakpoints, gist
from bakeoff.gateway.endpoint.exchange import (
    NUMBER,
    Answer,
    Body,
    Content,
    Memory,
    as_json,
    function_tool,
    image_part,
    named_events,
    request_of,
    schema_format,
    text_part,
    unsupported,
)
from bakeoff.gateway.messages import AgentSettings, Fields, Message, Request, Schema, ToolCall

STREAM_TYPE = "text/event-stream"
STREAMS_BY_DEFAULT = False
_HINTS = ("metadata", "service_tier", "cache_control", "inference_geo", "speed", "betas")
_TRANSLATED = ("system", "messages", "tools", "tool_choice", "stop_sequences", "output_config", "output_format")
_BILLED = ("betas", "speed", "inference_geo")
_CHOICES = {"any": "required", "tool": "required"}
_ERRORS = {401: "authentication_error", 403: "permission_error", 404: "not_found_error", 413: "request_too_large"}


def read(body: Body, memory: Memory) -> Request:
    body.refuse("mcp_servers", "container")
    body.some(("stream",))
    model, system = body.take("model", str, ""), _content(body, "system")
    messages = [Message("system", system)] if system else []
    messages += [message for one in body.each("messages") for message in _messages(one)]
    tools, choice = [_tool(one) for one in body.each("tools")], body.inner("tool_choice")
    kind, output = choice.take("type", str, "auto"), body.inner("output_config")
    schema = (output.inner("format") if "format" in output.rest else body.inner("output_format")).rest.get("schema")
    cap, stop = body.cap("max_tokens"), body.texts("stop_sequences")
    temperature, hints = body.take("temperature", NUMBER, None), body.some(_HINTS)
    verbatim = body.rest | ({"output_config": output.rest} if output.rest else {})
    thinking = body.inner("thinking").take("type", str, None)
    translated = body.rest | output.rest | ({"think": thinking != "disabled"} if thinking else {})
    if translated.get("effort") in ("low", "medium", "high"):
        translated["reasoning_effort"] = translated.pop("effort")
    if choice.take("disable_parallel_tool_use", bool, False):
        translated["parallel_tool_calls"] = False
    # OpenAI's strict mode refuses schemas that Anthropic's takes, such as one with an optional property.
    for tool in tools:
        if tool["function"].pop("strict", None):
            translated["strict"] = True
    # Only this API promises to go on from the start of a reply.
    if messages and messages[-1].role == "assistant":
        translated["prefill"] = True
    hints[AS_WRITTEN] = {name: body.given[name] for name in _TRANSLATED if name in body.given}
    # These change what Anthropic bills or does, so there the journal must tell them apart. No other server gets them.
    billed = {"cache": list(breakpoints(body.given))} | {name: hints.get(name) for name in _BILLED}
    if messages and any(billed.values()):
        messages[0] = replace(messages[0], extra=billed)
    return request_of(
        model,
        messages,
        AgentSettings("anthropic", temperature, verbatim=verbatim, hints=hints, translated=translated),
        cap=cap,
        tools=tools,
        choice=_CHOICES.get(kind, kind),
        named=choice.take("name", str) if kind == "tool" else None,
        stop=stop,
        response_format=None if schema is None else schema_format(Body(schema, "the format's schema").given),
    )


def _messages(given: Body) -> Iterator[Message]:
    """The results of tools, which are blocks of a user's message here, become messages of their own."""
    if (role := given.take("role", str)) not in ("user", "assistant", "system"):
        raise unsupported(f'{given.place("role")} "{role:.50}"')
    if isinstance(blocks := given.text_or_each("content"), str):
        yield Message(role, blocks)
        return
    parts: list[str | Fields] = []
    calls = []
    for block in blocks:
        match block.rest.get("type"):
            case "tool_use":
                calls.append(ToolCall(block.take("id", str), block.take("name", str), block.take("input", dict, {})))
            case "tool_result":
                yield Message("tool", _result(block), answers=block.take("tool_use_id", str))
            case "thinking" | "redacted_thinking":
                # Anthropic gets them as written, and the memory gives another server its own reasoning back.
                pass
            case _:
                parts.append(_part(block))
    if parts or role == "assistant":
        yield Message(role, parts or "", calls=calls)


def _result(block: Body) -> Content:
    content = _content(block, "content")
    if not block.take("is_error", bool, False):
        return content
    # Other formats have no flag for it.
    return f"Error: {content}" if isinstance(content, str) else [text_part("Error:"), *content]


def _content(given: Body, name: str) -> Content:
    said = given.text_or_each(name)
    return said if isinstance(said, str) else [_part(block) for block in said]


def _part(block: Body) -> Fields:
    if (kind := block.take("type", str)) == "text":
        return text_part(block.take("text", str))
    if kind not in ("image", "document"):
        raise block.unsupported(kind)
    if block.inner("citations").rest.get("enabled"):
        raise unsupported(f"`{block.place('citations')}`")
    source = block.inner("source")
    match kind, (form := source.take("type", str)):
        case "image", "url":
            return image_part(source.take("url", str))
        case "document", "text":
            said = [block.take("title", str, ""), block.take("context", str, ""), source.take("data", str)]
            return text_part("\n".join(filter(None, said)))
        case _, "base64":
            url = f"data:{source.take('media_type', str)};base64,{source.take('data', str)}"
            file = {"filename": block.take("title", str, "document.pdf"), "file_data": url}
            return image_part(url) if kind == "image" else {"type": "file", "file": file}
    raise source.unsupported(form)


def _tool(tool: Body) -> Schema:
    if (kind := tool.take("type", str, "custom")) != "custom":
        raise tool.unsupported(kind)
    made = function_tool(tool, "input_schema")
    if examples := tool.take("input_examples", list, None):
        said = made["function"].get("description", "")
        made["function"]["description"] = f"{said}\nExamples of input: {as_json(examples)}".strip()
    return made


def whole(answer: Answer, memory: Memory) -> Fields:
    reply = answer.reply
    cached, stored, long = reply.tokens_cached or 0, reply.tokens_cache_write or 0, reply.tokens_cache_write_long or 0
    own = answer.reasoning(REPLY_FIELDS)
    calls = [{"type": "tool_use", "id": call.id, "name": call.name, "input": call.args} for call in answer.calls]
    return {
        "id": f"msg_{answer.tag}",
        "type": "message",
        "role": "assistant",
        "model": answer.model,
        "content": [text_part(reply.text), *calls] if reply.text or not calls else calls,
        "stop_reason": "max_tokens" if reply.cut_short else "tool_use" if calls else "end_turn",
        "stop_sequence": None,
        # Anthropic's own reply is passed on as it came, unless the JSON protocol has rewritten it.
        **(own if "stop_reason" in own and gist(own["content"])[0] == reply.text else {}),
        "usage": {
            "input_tokens": reply.tokens_in - cached - stored,
            "cache_read_input_tokens": cached,
            "cache_creation_input_tokens": stored,
            "cache_creation": {"ephemeral_5m_input_tokens": stored - long, "ephemeral_1h_input_tokens": long},
            "output_tokens": reply.tokens_out,
        },
    }


def stream(whole: Fields, answer: Answer) -> str:
    begun: Fields = whole | {"content": [], "stop_reason": None, "usage": whole["usage"] | {"output_tokens": 0}}
    events: list[Fields] = [{"type": "message_start", "message": begun}]
    for at, block in enumerate(whole["content"]):
        empty, deltas = _in_pieces(block)
        events += [
            {"type": "content_block_start", "index": at, "content_block": empty},
            *({"type": "content_block_delta", "index": at, "delta": delta} for delta in deltas),
            {"type": "content_block_stop", "index": at},
        ]
    ended = {"stop_reason": whole["stop_reason"], "stop_sequence": whole["stop_sequence"]}
    events += [{"type": "message_delta", "delta": ended, "usage": whole["usage"]}, {"type": "message_stop"}]
    return named_events(events)


def _in_pieces(block: Fields) -> tuple[Fields, list[Fields]]:
    """The block as a stream begins it, and the deltas that complete it."""
    if block["type"] == "tool_use":
        return block | {"input": {}}, [{"type": "input_json_delta", "partial_json": as_json(block["input"])}]
    names = [name for name in ("text", "thinking", "signature") if name in block]
    return block | dict.fromkeys(names, ""), [{"type": f"{name}_delta", name: block[name]} for name in names]


def error(status: int, code: str, message: str) -> Fields:
    return {"type": "error", "error": {"type": _ERRORS.get(status, "invalid_request_error"), "message": message}}
