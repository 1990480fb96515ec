"""Reading a reply in OpenAI's layout, with what each service adds to it."""

import json
from dataclasses import replace

from bakeoff.models.calls import WITHHELD, Counts, NoCounts, Reply, Request, ServerFault
from bakeoff.models.history import Fields, echo_of
from bakeoff.models.openai_request import THINKING_PARTS
from bakeoff.study.model_config import Model

_REASONING = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")
_BROKEN_OFF = ("abort", "error", "cancelled", "insufficient_system_resource")
# Gemini adds a reason after a colon. Its second is a tool call that it could not read.
_WITHHELD = ("content_filter", "function_call_filter", "malformed_function_call")


def reply_of(body: Fields, request: Request, model: Model) -> Reply:
    """A body in another layout raises what a wrong key or type does."""
    choice, counts = (body.get("choices") or [{}])[0], counts_of(body)
    finish = (choice.get("finish_reason") or "").partition(":")[0].lower()
    # Some gateways give no reason. A reply that has come as far as its counts is whole.
    if not (finish or counts["tokens_in"]):
        raise ServerFault("the reply was cut short")
    if finish in _BROKEN_OFF:
        raise ServerFault(f'the reply ended with "{finish}"')
    if finish in _WITHHELD or not choice:
        return Reply.unparseable(f"{WITHHELD}: {finish or 'it gave no reason'}", request).counted(counts)
    message = choice.get("message") or {}
    content, calls = message.get("content") or "", message.get("tool_calls") or []
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    text = "".join(part["text"] for part in parts if part["type"] == "text")
    if not counts["tokens_in"] or ((text or calls) and not counts["tokens_out"]):
        raise NoCounts(counts)
    read = [_call(call) for call in calls]
    reply = Reply(
        text,
        tool_calls=[call for call in read if isinstance(call["args"], dict)],
        cut_short=finish in ("length", "model_length"),
        **counts,
    )
    if unread := [call["args"] for call in read if not isinstance(call["args"], dict)]:
        return replace(reply, failure="model_error", text=unread[0])
    return replace(reply, echo=_echo(message, [part for part in parts if part["type"] == "thinking"], model))


def _call(call: object) -> Fields:
    if isinstance(call, dict) and isinstance(function := call.get("function"), dict):
        return {"name": function.get("name") or "", "args": _args(function)}
    return {"name": "", "args": json.dumps(call, ensure_ascii=False)}


def _args(function: Fields) -> Fields | str:
    """The text as it came, if it is no object."""
    given = function.get("arguments") or {}
    try:
        args = json.loads(given, strict=False) or {} if isinstance(given, str) else given
    except (ValueError, RecursionError):
        args = None
    return args if isinstance(args, dict) else str(given)


def _echo(message: Fields, thinking: list[Fields], model: Model) -> Fields | None:
    fields = {name: message[name] for name in _REASONING if message.get(name)}
    calls = message.get("tool_calls") or []
    # A signature may be bound to its call's id. Otherwise the id stays behind: it is random, and some models read it.
    signed = "reasoning_details" in fields or any(call.get("extra_content") for call in calls)
    kept = [{name: call[name] for name in ("id", "extra_content") if signed and call.get(name)} for call in calls]
    return echo_of(model, fields | ({THINKING_PARTS: thinking} if thinking else {}), kept)


def counts_of(body: Fields) -> Counts:
    usage = body.get("usage") or {}
    read, written = int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0)
    # Gemini and xAI bill thinking as output, and count it only in the total.
    unlisted = max(int(usage.get("total_tokens") or 0) - read - written, 0)
    cached = _largest(
        (usage.get("prompt_tokens_details") or {}).get("cached_tokens"),
        usage.get("prompt_cache_hit_tokens"),  # DeepSeek
        (body.get("timings") or {}).get("cache_n"),  # llama.cpp
    )
    reasoning = _largest(
        (usage.get("completion_tokens_details") or {}).get("reasoning_tokens"),
        usage.get("reasoning_tokens"),  # SGLang
        unlisted or None,
    )
    return {
        "tokens_in": read,
        "tokens_out": written + unlisted,
        "tokens_cached": cached and min(cached, read),
        "tokens_reasoning": reasoning and min(reasoning, written + unlisted),
    }


def _largest(*counts: object) -> int | None:
    return max((count for count in counts if isinstance(count, int) and count >= 0), default=None)
