"""OpenAI's Chat Completions, as the endpoint serves it."""

import json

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
    request_of,
    text_part,
    unsupported,
)
from bakeoff.gateway.messages import AgentSettings, Fields, Message, Request, Schema, ToolCall, arguments_text

STREAM_TYPE = "text/event-stream"
STREAMS_BY_DEFAULT = False
HINTS = (
    *("user", "metadata", "store", "service_tier", "safety_identifier"),
    *("prompt_cache_key", "prompt_cache_retention", "prompt_cache_options"),
)
ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant", "tool": "tool"}
_REASONING = ("reasoning_content", "reasoning", "reasoning_details")


def read(body: Body, memory: Memory) -> Request:
    body.refuse("audio", "web_search_options", "functions", "function_call", "logprobs", "top_logprobs")
    if body.take("n", int, 1) != 1:
        raise unsupported("`n` above 1")
    if body.take("modalities", list, ["text"]) != ["text"]:
        raise unsupported("`modalities` other than text, such as audio,")
    body.some(("stream", "stream_options"))
    model, messages = body.take("model", str, ""), [_message(one) for one in body.each("messages")]
    tools, choice, named = _choice(body, [_tool(one) for one in body.each("tools")])
    caps, stop = [body.cap("max_completion_tokens"), body.cap("max_tokens")], body.texts("stop")
    temperature, wanted, hints = body.take("temperature", NUMBER, None), _format(body), body.some(HINTS)
    if not isinstance(body.rest.get("chat_template_kwargs", {}), dict):
        raise BadRequest("chat_template_kwargs must be an object")
    agent = AgentSettings("openai", temperature, verbatim=body.rest, hints=hints, translated=body.rest)
    cap = caps[0] or caps[1]
    return request_of(
        model, messages, agent, cap=cap, tools=tools, choice=choice, named=named, stop=stop, response_format=wanted
    )


def role_of(message: Body) -> str:
    if (role := message.take("role", str)) not in ROLES:
        raise unsupported(f'{message.place("role")} "{role:.50}"')
    return ROLES[role]


def _message(given: Body) -> Message:
    given.refuse("audio", "function_call")
    role, said = role_of(given), given.text_or_each("content")
    content: Content = said if isinstance(said, str) else [_part(part) for part in said]
    calls = [_call(call) for call in given.each("tool_calls")]
    name, answers = given.take("name", str, None), given.take("tool_call_id", str) if role == "tool" else None
    # The memory gives reasoning back, and only to the model that wrote it.
    given.some(_REASONING)
    extra = {key: value for key, value in given.rest.items() if value != []}
    return Message(role, content, name, calls, answers, extra=extra)


def _part(part: Body) -> Fields:
    match kind := part.take("type", str):
        case "text" | "refusal":
            return text_part(part.take(kind, str)) | part.rest
        case "image_url" if isinstance(part.rest.get(kind), str):
            return image_part(part.take(kind, str))
        case "image_url":
            part.inner(kind).take("url", str)
            return part.given
        case "file":
            return part.given
    raise part.unsupported(kind)


def _function_of(given: Body) -> Body:
    if (kind := given.take("type", str, "function")) != "function":
        raise given.unsupported(kind)
    return given.inner("function")


def _call(call: Body) -> ToolCall:
    function = _function_of(call)
    return ToolCall(call.take("id", str), function.take("name", str), arguments_in(function))


def _tool(tool: Body) -> Schema:
    function = _function_of(tool)
    known = function_tool(function)
    return known | {"function": known["function"] | function.rest} | tool.rest


def _choice(body: Body, tools: list[Schema]) -> tuple[list[Schema], str, str | None]:
    if not isinstance(body.rest.get("tool_choice"), dict):
        return tools, body.take("tool_choice", str, "auto"), None
    choice = body.inner("tool_choice")
    if choice.rest.get("type") != "allowed_tools":
        return tools, "required", _function_of(choice).take("name", str)
    allowed = choice.inner("allowed_tools")
    names = [_function_of(one).take("name", str) for one in allowed.each("tools")]
    return [tool for tool in tools if tool["function"]["name"] in names], allowed.take("mode", str, "auto"), None


def _format(body: Body) -> Schema | None:
    wanted = body.inner("response_format")
    match kind := wanted.take("type", str, "text"):
        case "text":
            return None
        case "json_schema":
            wanted.inner(kind).take("schema", dict)
            return wanted.given
        case "json_object":
            return {"type": kind} | wanted.some(("schema",))
    raise wanted.unsupported(kind)


def whole(answer: Answer, memory: Memory) -> Fields:
    reply = answer.reply
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments_text(call.args)}}
        for call in answer.calls
    ]
    message: Fields = {"role": "assistant", "content": reply.text or (None if calls else ""), "refusal": None}
    message |= answer.reasoning(_REASONING) | ({"tool_calls": calls} if calls else {})
    finish = "length" if reply.cut_short else "tool_calls" if calls else "stop"
    usage: Fields = {
        "prompt_tokens": reply.tokens_in,
        "completion_tokens": reply.tokens_out,
        "total_tokens": reply.tokens_in + reply.tokens_out,
    }
    cache = {"cached_tokens": reply.tokens_cached, "cache_write_tokens": reply.tokens_cache_write}
    if known := {name: count for name, count in cache.items() if count is not None}:
        usage["prompt_tokens_details"] = known
    if reply.tokens_reasoning is not None:
        usage["completion_tokens_details"] = {"reasoning_tokens": reply.tokens_reasoning}
    return {
        "id": f"chatcmpl-{answer.tag}",
        "object": "chat.completion",
        "created": CREATED,
        "model": answer.model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish, "logprobs": None}],
        "usage": usage,
    }


def stream(whole: Fields, answer: Answer) -> str:
    head = {name: whole[name] for name in ("id", "created", "model")} | {"object": "chat.completion.chunk"}
    choice = whole["choices"][0]
    said = dict(choice["message"])
    calls = [{"tool_calls": [{"index": at, **call}]} for at, call in enumerate(said.pop("tool_calls", ()))]
    # As OpenAI does, the role comes alone: some clients read no content from the first chunk.
    deltas = [{"role": said.pop("role"), "content": None if calls else ""}, said, *calls]
    chunks = [head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    chunks.append(head | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]})
    if isinstance(options := answer.body.get("stream_options"), dict) and options.get("include_usage"):
        chunks.append(head | {"choices": [], "usage": whole["usage"]})
    return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"


def error(status: int, code: str, message: str) -> Fields:
    return {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": code}}
