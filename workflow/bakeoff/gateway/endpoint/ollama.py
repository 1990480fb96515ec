"""Ollama's /api/chat as the endpoint serves it, and the pages that its clients read on the side."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from bakeoff.core.files import hash_text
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
    request_of,
    schema_format,
    text_part,
)
from bakeoff.gateway.messages import AgentSettings, Fields, Message, Request, Schema, ToolCall

STREAM_TYPE = "application/x-ndjson"
STREAMS_BY_DEFAULT = True
RELEASE = {"version": "0.12.0"}
"""Of an Ollama that has all which is served here."""
SHOWN: Fields = {"template": "", "details": {}, "model_info": {}, "capabilities": ["completion", "tools", "vision"]}
_CREATED = datetime.fromtimestamp(CREATED, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
_HARDWARE = ("num_thread", "num_gpu", "main_gpu", "num_batch", "use_mmap", "use_mlock", "numa", "low_vram", "num_ctx")
# Ollama takes an image without its type. These are how the formats' first bytes read in base64.
_IMAGE_TYPES = {"/9j/": "jpeg", "R0lG": "gif", "UklG": "webp"}


def read(body: Body, memory: Memory) -> Request:
    body.refuse("logprobs", "top_logprobs")
    body.some(("stream",))
    model, messages = body.take("model", str, ""), list(_messages(body.each("messages")))
    tools = [function_tool(tool.inner("function")) for tool in body.each("tools")]
    options, wanted, hints = body.inner("options"), _format(body), body.some(("keep_alive",))
    # -1 and -2 stand for no cap.
    cap, stop = max(int(options.take("num_predict", NUMBER, 0)), 0), options.texts("stop")
    temperature = options.take("temperature", NUMBER, None)
    verbatim = body.rest | ({"options": options.rest} if options.rest else {})
    translated = body.rest | {name: value for name, value in options.rest.items() if name not in _HARDWARE}
    if isinstance(translated.get("think"), str):
        translated["reasoning_effort"] = translated.pop("think")
    agent = AgentSettings("ollama", temperature, verbatim=verbatim, hints=hints, translated=translated)
    return request_of(model, messages, agent, cap=cap, tools=tools, stop=stop, response_format=wanted)


def _messages(given: Sequence[Body]) -> Iterator[Message]:
    """Most clients send no ids. A call gets one from all that went before it, and a result is matched by its order."""
    waiting: list[ToolCall] = []
    past = ""
    for one in given:
        role, text = chat.role_of(one), one.take("content", str, "")
        images = [
            image_part(f"data:image/{_IMAGE_TYPES.get(data[:4], 'png')};base64,{data}") for data in one.texts("images")
        ]
        content: Content = [text_part(text), *images] if images else text
        past = hash_text(f"{past} {role} {text}")
        if role == "tool":
            id_, name = one.take("tool_call_id", str, None), one.take("tool_name", str, None)
            fitting = [call for call in waiting if call.id == id_] or [call for call in waiting if call.name == name]
            if call := next(iter(fitting or waiting), None):
                waiting.remove(call)
            yield Message(role, content, name, answers=call.id if call else f"call_{past[:20]}")
            continue
        waiting = []
        for made in one.each("tool_calls"):
            function = made.inner("function")
            name, args = function.take("name", str), arguments_in(function)
            past = hash_text(f"{past} {name} {args}")
            waiting.append(ToolCall(made.take("id", str, "") or f"call_{past[:20]}", name, args))
        yield Message(role, content, calls=list(waiting))


def _format(body: Body) -> Schema | None:
    match body.take("format", (str, dict), ""):
        case "":
            return None
        case "json":
            return {"type": "json_object"}
        case dict(schema):
            return schema_format(schema)
    raise BadRequest('format must be "json" or a JSON schema')


def whole(answer: Answer, memory: Memory) -> Fields:
    reply = answer.reply
    calls = [
        {"id": call.id, "function": {"index": at, "name": call.name, "arguments": call.args}}
        for at, call in enumerate(answer.calls)
    ]
    thinking = next(iter(answer.reasoning(("thinking", "reasoning_content", "reasoning")).values()), None)
    message = {"role": "assistant", "content": reply.text} | ({"thinking": thinking} if thinking else {})
    nanoseconds = round(reply.seconds * 1e9)
    return {
        "model": answer.model,
        "created_at": _CREATED,
        "message": message | ({"tool_calls": calls} if calls else {}),
        "done": True,
        "done_reason": "length" if reply.cut_short else "stop",
        "total_duration": nanoseconds,
        "load_duration": 0,
        "prompt_eval_count": reply.tokens_in,
        **({"prompt_eval_cached_count": reply.tokens_cached} if reply.tokens_cached else {}),
        "prompt_eval_duration": 0,
        "eval_count": reply.tokens_out,
        "eval_duration": nanoseconds,
    }


def stream(whole: Fields, answer: Answer) -> str:
    said = {name: whole[name] for name in ("model", "created_at", "message")} | {"done": False}
    return f"{json.dumps(said)}\n{json.dumps(whole | {'message': {'role': 'assistant', 'content': ''}})}\n"


def error(status: int, code: str, message: str) -> Fields:
    return {"error": message}


def loaded(body: Body) -> Fields | None:
    """The reply to a request without messages, by which a client has a model loaded or unloaded."""
    if body.rest.get("messages"):
        return None
    said = {"message": {"role": "assistant", "content": ""}, "done": True, "done_reason": "load"}
    return {"model": body.take("model", str, ""), "created_at": _CREATED, **said}


def tags(names: Sequence[str]) -> Fields:
    entry = {"modified_at": _CREATED, "size": 0, "details": {}}
    return {"models": [{"name": name, "model": name, "digest": hash_text(name), **entry} for name in names]}
