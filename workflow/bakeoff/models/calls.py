"""One model call, and the ways in which it goes wrong."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall

from bakeoff.tools.tool import Schema

Failure = Literal["context_overflow", "model_error"]
BAD_ARGUMENTS = "the arguments of a tool call"
WITHHELD = "the server withheld the reply"
READ_WHOLE = (BAD_ARGUMENTS, WITHHELD)
"""How the text starts of a failure that was read from a whole reply, and so needs no second look."""
Counts = dict[str, Any]
"""The fields of a `Reply` that hold the server's token counts."""
ECHO = "bakeoff_echo"
"""The key in a message's `additional_kwargs` under which it carries its reply's `echo`."""


@dataclass(frozen=True)
class Request:
    messages: Sequence[BaseMessage]
    max_output: int
    seed: int
    tools: Sequence[Schema] = ()
    schema: Schema | None = None
    stop: Sequence[str] = ()
    must_call: bool = False
    tool_choice: str | None = None
    """With `must_call`, the name of the tool that must be called."""
    response_format: Schema | None = None
    """A design's own, laid out as in OpenAI's API. `schema` is the JSON protocol's."""

    def content(self) -> list[Any]:
        """All that the model reads, but for ids, which are random, and echoes, which follow from earlier replies."""
        turns = [
            [message.type, message.content, [[call["name"], call["args"]] for call in _calls(message)]]
            for message in self.messages
        ]
        # As text, because the order of a schema's keys decides the order in which the model writes them.
        content = [turns, json.dumps([self.tools, self.schema], ensure_ascii=False), self.must_call]
        # Only where they tell the model something, so that the keys of all other requests stay as they were.
        asked = [self.tool_choice if len(self.tools) > 1 else None, self.response_format]
        return [*content, json.dumps(asked, ensure_ascii=False)] if any(asked) else content

    def size(self) -> int:
        """In bytes, which no tokenizer's count exceeds."""
        echoes = [message.additional_kwargs[ECHO] for message in self.messages if ECHO in message.additional_kwargs]
        return len(json.dumps([*self.content(), *echoes], ensure_ascii=False).encode("utf-8", "replace"))

    def callable_tools(self) -> list[Schema]:
        """Offering only these comes nearest to naming a tool, on a server that cannot be told a name."""
        return [tool for tool in self.tools if tool["function"]["name"] == self.tool_choice] or list(self.tools)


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
    cause: str | None = None
    """For a failure that the server reported, the known wording in its error. `blame.py` decides if it counts."""
    tokens_cached: int | None = None
    """Of `tokens_in`; None where the server does not say."""
    tokens_reasoning: int | None = None
    """Of `tokens_out`; None where the server does not say."""
    echo: dict[str, Any] | None = None
    """What the server wants back when this reply is part of a history: reasoning and signatures. See `history.py`."""
    unhonoured: list[str] = field(default_factory=list)
    """Which of `tools`, `tool_choice`, `response_format`, `stop` and `max_output` the server was not held to."""

    def __post_init__(self) -> None:
        # A reply cut inside an escaped character holds half a surrogate pair, which no table or server takes.
        whole = json.dumps([self.text, self.tool_calls], ensure_ascii=False).encode("utf-8", "replace")
        self.text, self.tool_calls = json.loads(whole)

    def counted(self, counts: Counts) -> "Reply":
        """With the server's counts in place of an estimate, if it gave any."""
        return replace(self, tokens_estimated=False, **counts) if counts["tokens_in"] else self

    @property
    def is_billed(self) -> bool:
        return self.tokens_in > 0 and not self.tokens_estimated

    def as_message(self, call_ids: Sequence[str]) -> AIMessage:
        """What the design gets, and may put in a later request's history."""
        calls = zip(self.tool_calls, call_ids, strict=True)
        # By id, since a design may drop or reorder the calls.
        echo = self.echo and self.echo | {"calls": dict(zip(call_ids, self.echo["calls"], strict=False))}
        return AIMessage(
            self.text,
            additional_kwargs={ECHO: echo} if echo else {},
            tool_calls=[ToolCall(name=call["name"], args=call["args"], id=id_) for call, id_ in calls],
            usage_metadata={
                "input_tokens": self.tokens_in,
                "output_tokens": self.tokens_out,
                "total_tokens": self.tokens_in + self.tokens_out,
            },
        )

    @classmethod
    def unread(cls, message: str, failure: Failure, cause: str) -> "Reply":
        """The server refuses such a prompt before the model reads it, so it costs nothing."""
        return cls(message, 0, 0, failure=failure, cause=cause)

    @classmethod
    def unparseable(cls, message: str, request: Request, cause: str | None = None) -> "Reply":
        """The model did the work, but an error carries no counts. Zero would make failing look cheap."""
        written = min(max(len(message) // 4, 1), request.max_output)
        return cls(message, request.size() // 4, written, failure="model_error", tokens_estimated=True, cause=cause)

    @classmethod
    def out_of_output(cls, message: str, request: Request, cause: str) -> "Reply":
        return replace(cls.unparseable(message, request, cause), tokens_out=request.max_output, cut_short=True)


class ServerFault(Exception):
    """Not known to be the model's failure: worth another try, and never an answer."""

    def __init__(self, message: str, words: str | None = None, wait: float = 0.0) -> None:
        """`words` are the server's own, and `wait` is the seconds that it has asked for."""
        super().__init__(message)
        self.words, self.wait = words or message, wait


class ServerDown(ServerFault):
    """The server is away or busy, whatever the request."""


class Refused(ServerFault):
    """Tried only once more, since waiting will not mend it."""


class Billed(Refused):
    """The server's failure after work that it charges for. The study has spent these tokens, and no design has."""

    def __init__(self, message: str, counts: Counts, words: str | None = None) -> None:
        super().__init__(message, words)
        self.counts = counts


class NoCounts(Billed):
    """A server that gives no counts will go on so."""

    def __init__(self, counts: Counts) -> None:
        super().__init__("the reply has no token counts, so its cost is unknown", counts)


def probe(max_output: int, *, tools: bool, schema: bool = False) -> Request:
    """A small call that shows whether tool calling and token counts work."""
    city = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    weather = {
        "type": "function",
        "function": {"name": "weather", "description": "Get the weather.", "parameters": city},
    }
    asked = [HumanMessage("Use the weather tool for Kyoto.")]
    return Request(asked, max_output, 1, [weather] if tools else (), city if schema else None)
