"""Conversations in OpenAI's layout of chat messages, which several harnesses keep."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.logs.log import Message
from bakeoff.inputs.records import is_json, json_documents

_OVERFLOW = re.compile(r"context_?(window|length)_?exceeded|maximum context length|prompt is too long", re.IGNORECASE)


def conversation(chat: Iterable[Mapping[str, Any]]) -> list[Message]:
    messages: list[Message] = []
    calls: dict[Any, tuple[str, Any]] = {}
    for message in chat:
        role, text = message.get("role"), text_of(message.get("content"))
        if role == "assistant":
            asked = [(call.get("id"), _call(call.get("function") or call)) for call in message.get("tool_calls") or ()]
            calls.update(asked)
            usage = message.get("usage") or {}
            tokens_in, tokens_out = usage.get("prompt_tokens"), usage.get("completion_tokens")
            messages.append(Message(role, text, [c for _, c in asked], tokens_in=tokens_in, tokens_out=tokens_out))
        elif role == "tool":
            name, args = calls.get(message.get("tool_call_id", message.get("id")), (message.get("name") or "", None))
            messages.append(Message(role, text, tool=name, args=args, ok=not message.get("error")))
        elif text:
            messages.append(Message("system" if role in ("system", "developer") else "user", text))
    return messages


def _call(call: Mapping[str, Any]) -> tuple[str, Any]:
    return call.get("name") or "", parsed(call.get("arguments"))


def parsed(value: Any) -> Any:
    """JSON that is kept as text. A model may have written it, so what is not valid stays text."""
    try:
        documents = json_documents("", value) if isinstance(value, str) and is_json(value) else []
    except BakeoffError:
        return value
    return documents[0][1] if len(documents) == 1 else value


def text_of(content: Any) -> str:
    """Of a text, a list of parts, or a structured output."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list) and any(isinstance(part, dict) and part.get("type") == "text" for part in content):
        return "\n".join(part.get("text") or f"[{part.get('type')}]" for part in content if isinstance(part, dict))
    return json.dumps(content, ensure_ascii=False)


def last_reply(messages: Sequence[Message]) -> str | None:
    return next((m.text for m in reversed(messages) if m.role == "assistant" and m.text), None)


def call_text(name: str, arguments: Any) -> str:
    return f"{name}({json.dumps(arguments, ensure_ascii=False)})"


def overflowed(error: str) -> bool:
    """Whether a conversation outgrew the model's context, which is the design's failure and not the server's."""
    return bool(_OVERFLOW.search(error))
