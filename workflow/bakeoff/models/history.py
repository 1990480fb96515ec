"""A design's messages as both APIs need them: with valid ids, named tool results, and each reply's echo.

An echo is what a server wants back with its own reply: reasoning, and signatures of it. It goes only to the model that
wrote it, since another would refuse the signature or take the reasoning for its own.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    ChatMessage,
    ToolMessage,
    convert_to_openai_data_block,
    is_data_content_block,
)

from bakeoff.core.files import hash_text
from bakeoff.models.calls import ECHO
from bakeoff.study.model_config import Model

Fields = dict[str, Any]

_ROLES = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant", "HumanMessageChunk": "user"}
_NOT_CONTENT = ("tool_use", "tool_call", "function_call", "thinking", "reasoning", "reasoning_content")


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    args: Fields
    echo: Fields


@dataclass(frozen=True)
class Turn:
    role: str
    content: str | list[Fields]
    """Text, or parts in OpenAI's layout where there is more than plain text."""
    name: str | None = None
    """The speaker's, or for a result the tool's."""
    calls: Sequence[Call] = ()
    answers: str | None = None
    """The id of the call whose result this is."""
    echo: Fields = field(default_factory=dict)


def echo_of(model: Model, message: Fields, calls: Sequence[Fields] = ()) -> Fields | None:
    """For `Reply.echo`: fields of the message, and of each of its tool calls."""
    return {"by": _author(model), "message": message, "calls": list(calls)} if message or any(calls) else None


def turns_of(messages: Sequence[BaseMessage], model: Model) -> list[Turn]:
    # Nine letters or digits, which Mistral demands and all others take. By position, so a cached prefix stays valid.
    fresh = (f"call{number:05d}" for number in itertools.count(1))
    unanswered: dict[str | None, list[Call]] = {}
    turns, taken, author = [], set[str](), _author(model)
    for message in messages:
        content = _content(message)
        if isinstance(message, AIMessage):
            echo = message.additional_kwargs.get(ECHO) or {}
            echo = echo if echo.get("by") == author else {}
            calls = list(_calls(message, echo.get("calls", {}), fresh, taken))
            unanswered |= {given["id"]: [] for given in message.tool_calls}
            for given, call in zip(message.tool_calls, calls, strict=True):
                unanswered[given["id"]].append(call)
            turns.append(Turn("assistant", content, message.name, calls, echo=echo.get("message", {})))
        elif isinstance(message, ToolMessage):
            waiting = unanswered.get(message.tool_call_id)
            asked = waiting.pop(0) if waiting else Call(next(fresh), message.name or "", {}, {})
            turns.append(Turn("tool", content, asked.name, answers=asked.id))
        else:
            role = message.role if isinstance(message, ChatMessage) else _ROLES.get(message.type, message.type)
            turns.append(Turn(role, content, message.name))
    return turns


def _author(model: Model) -> str:
    return hash_text(f"{model.provider} {model.name}")[:12]


def _calls(message: AIMessage, echoes: Mapping[Any, Fields], fresh: Iterator[str], taken: set[str]) -> Iterator[Call]:
    for call in message.tool_calls:
        echo = dict(echoes.get(call["id"], {}))
        own = echo.pop("id", None)
        id_ = own if own and own not in taken else next(fresh)
        taken.add(id_)
        yield Call(id_, call["name"], call["args"], echo)


def _content(message: BaseMessage) -> str | list[Fields]:
    if isinstance(message.content, str):
        return message.content
    blocks = [{"type": "text", "text": block} if isinstance(block, str) else block for block in message.content]
    parts = [
        convert_to_openai_data_block(block) if is_data_content_block(block) else block
        for block in blocks
        if block.get("type") not in _NOT_CONTENT
    ]
    # Many servers take only a string, above all for a tool's result.
    plain = all(part.get("type") == "text" and "cache_control" not in part for part in parts)
    return "\n".join(part["text"] for part in parts) if plain else parts
