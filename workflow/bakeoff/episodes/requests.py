"""What a model call was sent, as text, and the rows of requests.parquet that hold a shared prefix once."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from bakeoff.core.tables import Row
from bakeoff.gateway import ollama, openai
from bakeoff.gateway.client import ModelCard
from bakeoff.gateway.messages import Fields, Request
from bakeoff.study.models import Model

_ROLES = {"system": "system", "developer": "system", "assistant": "assistant", "tool": "tool"}


class SentMessage(NamedTuple):
    role: str
    text: str


def as_sent(request: Request, model: Model, card: ModelCard) -> list[SentMessage]:
    """Read from the body that the client builds, less the values of `extra_body`, any of which may be a secret."""
    if model.extra_body:
        removals = {name: None for name, value in model.extra_body.items() if value is None}
        model = model.model_copy(update={"extra_body": removals})
    body = openai.body_of(model, request, card.quirks) if model.provider == "openai" else ollama.body_of(model, request)
    offered = [_json(tool["function"]) for tool in body.get("tools", ())]
    if held_to := body.get("response_format") or body.get("format"):
        offered.append(f"Response format: {_json(held_to)}")
    messages = [SentMessage(_ROLES.get(one["role"], "user"), "\n".join(_lines(one))) for one in body["messages"]]
    return [SentMessage("tools", "\n".join(offered)), *messages] if offered else messages


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _lines(message: Fields) -> Iterator[str]:
    if isinstance(content := message["content"], list):
        yield from (part["text"] if part.get("type") == "text" else f"[{part.get('type')}]" for part in content)
    elif content:
        yield content
    yield from ("[image]" for _ in message.get("images", ()))
    for call in message.get("tool_calls", ()):
        name, args = call["function"]["name"], call["function"]["arguments"]
        yield f"{name}({args if isinstance(args, str) else _json(args)})"


def request_rows(key: Row, sent: Mapping[int, list[SentMessage]]) -> list[Row]:
    """`sent` is by step. Each call goes on from the first of those that share the most leading messages with it."""
    # A trie: a message, after the prefix that a step was the first to send, gives the step that first sent both.
    first_sent_by: dict[tuple[int | None, int, SentMessage], int] = {}
    rows = []
    for step, messages in sorted(sent.items()):
        after, kept, owner = None, 0, None
        for place, message in enumerate(messages):
            owner = first_sent_by.setdefault((owner, place, message), step)
            if owner != step:
                after, kept = owner, place + 1
        # Half a surrogate pair goes into no table.
        added = [{"role": role, "text": text.encode("utf-8", "replace").decode()} for role, text in messages[kept:]]
        rows.append({**key, "step": step, "after": after, "kept": kept, "added": added})
    return rows
