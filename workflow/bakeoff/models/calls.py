"""One model call, and whose failure it is when it goes wrong."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from bakeoff.core.tool import Schema

Failure = Literal["context_overflow", "model_error"]


@dataclass(frozen=True)
class Request:
    messages: Sequence[BaseMessage]
    max_output: int
    seed: int
    tools: Sequence[Schema] = ()
    schema: Schema | None = None
    stop: Sequence[str] = ()
    must_call: bool = False

    def content(self) -> list[Any]:
        """All that the model reads. The ids of tool calls are left out, since servers draw them at random."""
        turns = [
            [message.type, message.content, [[call["name"], call["args"]] for call in _calls(message)]]
            for message in self.messages
        ]
        # As text, because the order of a schema's keys decides the order in which the model writes them.
        return [turns, json.dumps([self.tools, self.schema], ensure_ascii=False), self.must_call]

    def size(self) -> int:
        """In bytes, which no tokenizer's count exceeds."""
        return len(json.dumps(self.content(), ensure_ascii=False).encode("utf-8", "replace"))


def _calls(message: BaseMessage) -> Sequence[Any]:
    return message.tool_calls if isinstance(message, AIMessage) else ()


@dataclass
class Reply:
    """The journal stores these fields by name."""

    text: str
    tokens_in: int
    tokens_out: int
    tool_calls: list[dict[str, Any]] = field(default_factory=list)
    seconds: float = 0.0
    cut_short: bool = False
    failure: Failure | None = None
    """The model's own failure; `text` then holds the server's words."""
    tokens_estimated: bool = False

    def __post_init__(self) -> None:
        # A reply cut inside an escaped character holds half a surrogate pair, which no table or server takes.
        whole = json.dumps([self.text, self.tool_calls], ensure_ascii=False).encode("utf-8", "replace")
        self.text, self.tool_calls = json.loads(whole)

    @classmethod
    def overflow(cls, message: str) -> "Reply":
        """The server refuses such a prompt before the model reads it, so it costs nothing."""
        return cls(message, 0, 0, failure="context_overflow")

    @classmethod
    def unparseable(cls, message: str, request: Request) -> "Reply":
        """The model did the work, but an error carries no counts. Zero would make failing look cheap."""
        written = min(max(len(message) // 4, 1), request.max_output)
        return cls(message, request.size() // 4, written, failure="model_error", tokens_estimated=True)


class ServerFault(Exception):
    """The server's failure, not the model's: worth another try, and never an answer."""


class UnexplainedFault(ServerFault):
    """An error in words that we do not know: either a crash, or a model family's way to reject a tool call."""


class NoCounts(ServerFault):
    """Tried only once more: a server that gives no counts will go on so, and each try is paid for."""

    def __init__(self) -> None:
        super().__init__("the reply has no token counts, so its cost is unknown")


def probe(*, tools: bool, schema: bool = False) -> Request:
    """A small call that shows whether tool calling and token counts work."""
    city = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    weather = {
        "type": "function",
        "function": {"name": "weather", "description": "Get the weather.", "parameters": city},
    }
    asked = [HumanMessage("Use the weather tool for Kyoto.")]
    return Request(asked, 64, 1, [weather] if tools else (), city if schema else None)
