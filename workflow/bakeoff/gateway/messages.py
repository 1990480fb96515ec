"""A model call in plain terms: `Message`, `Request` and `Reply`, and the work on them that all wire formats share.

An *echo* is what a server wants back with its own reply: reasoning, and signatures of it. It goes only to the model
that wrote it, since another would refuse the signature or take the reasoning for its own.
"""

import itertools
import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from bakeoff.core.files import hash_text
from bakeoff.study.models import MAIN, Model

Fields = dict[str, Any]
Schema = dict[str, Any]
Failure = Literal["context_overflow", "model_error"]
BAD_ARGUMENTS = "the arguments of a tool call"
MALFORMED = "malformed arguments"
"""The one key of a call's `args` where its text is no JSON object. An agent gets that text, and may send it back."""
WITHHELD = "the server withheld the reply"
Counts = dict[str, Any]
"""The fields of a `Reply` that hold what the server says of a call's cost, and of its model."""
OPEN_OUTPUT = 8192
"""What the budget holds back for a call without a cap. With less left, the rest is sent as its cap."""

_ROLES_IN_KEYS = {"user": "human", "assistant": "ai"}
_NOT_CONTENT = ("tool_use", "tool_call", "function_call", "thinking", "reasoning", "reasoning_content")
_FENCED = re.compile(r"\s*```(?:json)?\s*\n(.*?)\s*```\s*", re.DOTALL)


class ToolCall(NamedTuple):
    id: str | None
    name: str
    args: Fields


def arguments_text(args: Fields) -> str:
    return str(args[MALFORMED]) if args.keys() == {MALFORMED} else json.dumps(args, ensure_ascii=False)


@dataclass(frozen=True)
class Message:
    role: str
    """`system`, `user`, `assistant` or `tool`. Any other goes to the server as it is."""
    content: str | list[str | Fields]
    """Text, or parts in OpenAI's layout."""
    name: str | None = None
    """The speaker's, or for a result the tool's."""
    calls: Sequence[ToolCall] = ()
    answers: str | None = None
    """The id of the call whose result this is."""
    echo: Fields | None = None
    """That of the reply which this message was."""
    written_as: tuple[str, Any] | None = None
    """The role and content as the caller had them, where an adapter translated them. The journal knows it by these."""
    extra: Fields = field(default_factory=dict)
    """Further fields that an agent gave it, for a server of the agent's own format."""

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        texts = (
            part if isinstance(part, str) else part.get("type") == "text" and part.get("text") for part in self.content
        )
        return "".join(text for text in texts if isinstance(text, str))


@dataclass(frozen=True)
class AgentSettings:
    """What an agent that has its own client asks for, beyond the messages and tools."""

    format: str
    """Its wire format, named as in `Model.wire`."""
    temperature: float | None = None
    """None leaves it to the server."""
    no_call: bool = False
    """The tools are shown, but none may be called."""
    verbatim: Fields = field(default_factory=dict)
    """The rest of its body, for a server of the same format."""
    hints: Fields = field(default_factory=dict)
    """Likewise, but they do not change a reply, so the journal ignores them."""
    translated: Fields = field(default_factory=dict)
    """`verbatim` for a server of another format: by Chat Completions' names, or its own where that has none."""

    def key(self) -> Fields:
        given = {"temperature": self.temperature, "no_call": self.no_call or None, "format": self.format}
        return {name: value for name, value in given.items() if value is not None} | self.translated | self.verbatim

    def sent_to(self, provider: str, known: Collection[str]) -> Fields:
        """`known` are the translated settings that the provider's format has."""
        if provider == self.format:
            return self.hints | self.verbatim
        return {name: value for name, value in self.translated.items() if name in known}

    def lost_on(self, model: Model, known: Collection[str]) -> list[str]:
        """The settings that do not reach the model, unless the config has replaced them or they hold anyway."""
        if model.wire == self.format:
            return []
        lost = {name: value for name, value in self.translated.items() if name not in known}
        if "think" in model.model_fields_set or lost.get("think") == model.think:
            lost.pop("think", None)
        if lost.get("reasoning_effort") == "none" and not model.think:
            del lost["reasoning_effort"]
        return list(lost)


@dataclass(frozen=True)
class Request:
    messages: Sequence[Message]
    max_output: int
    """0 for no cap, which only an agent's request may have."""
    seed: int
    tools: Sequence[Schema] = ()
    schema: Schema | None = None
    stop: Sequence[str] = ()
    must_call: bool = False
    tool_choice: str | None = None
    """With `must_call`, the name of the tool that must be called."""
    response_format: Schema | None = None
    """A design's own, laid out as in OpenAI's API. `schema` is the JSON protocol's."""
    model: str = MAIN
    """Which of the gateway's models is asked: its key in the config, or `USER`."""
    is_answer: bool = False
    """For the JSON protocol: the reply is the design's answer, and takes the task's form."""
    lines: Schema | None = None
    """For the JSON protocol: the reply is a list of lines of this form."""
    agent: AgentSettings | None = None
    """Only of a request that came through the endpoint."""
    embeds: Fields | None = None
    """The body of an agent's request for embeddings, less the model."""

    @property
    def allowance(self) -> int:
        """The output for which the budget must have room."""
        return self.max_output or OPEN_OUTPUT

    def content(self) -> list[Any]:
        """All that the model reads, but for ids, which are random, and echoes, which follow from earlier replies."""
        turns = [
            [
                *(message.written_as or (_ROLES_IN_KEYS.get(message.role, message.role), message.content)),
                [[call.name, call.args] for call in message.calls],
            ]
            for message in self.messages
        ]
        # As text, because the order of a schema's keys decides the order in which the model writes them.
        content = [turns, json.dumps([self.tools, self.schema], ensure_ascii=False), self.must_call]
        # Only where they tell the model something, so that the keys of all other requests stay as they were.
        asked: list[Any] = [self.tool_choice if len(self.tools) > 1 else None, self.response_format]
        if self.agent:
            asked.append(self.agent.key() | (self.embeds or {}))
            asked += [[at, one.name, one.extra] for at, one in enumerate(self.messages) if one.name or one.extra]
        return [*content, json.dumps(asked, ensure_ascii=False)] if any(asked) else content

    def size(self) -> int:
        """In bytes, which no tokenizer's count exceeds."""
        echoes = [message.echo for message in self.messages if message.echo]
        return len(json.dumps([*self.content(), *echoes], ensure_ascii=False).encode("utf-8", "replace"))

    def lacks_a_stop(self, sent: object) -> bool:
        """`extra_body` replaces the request's stop texts, and loses none if it repeats them among its own."""
        return any(text not in (sent if isinstance(sent, list) else [sent]) for text in self.stop)

    def callable_tools(self) -> list[Schema]:
        """Offering only these comes nearest to naming a tool, on a server that cannot be told a name."""
        if self.agent and self.agent.no_call:
            return []
        return [tool for tool in self.tools if tool["function"]["name"] == self.tool_choice] or list(self.tools)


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
    """For a failure that the server reported, the known wording in its error. `retries.Blame` decides if it counts."""
    tokens_cached: int | None = None
    """Of `tokens_in`; None where the server does not say."""
    tokens_reasoning: int | None = None
    """Of `tokens_out`; None where the server does not say."""
    echo: dict[str, Any] | None = None
    """What the server wants back when this reply is part of a history."""
    unhonoured: list[str] = field(default_factory=list)
    """The settings that the server was not held to, such as `tool_choice`, `response_format` or `stop`."""
    tokens_cache_write: int | None = None
    """Of `tokens_in`, and apart from `tokens_cached`; None where the server does not say."""
    tokens_cache_write_long: int | None = None
    """Of `tokens_cache_write`, those kept for an hour."""
    charged: float | None = None
    """What the service says that the call cost, in US dollars."""
    served_model: str | None = None
    """The model that the reply names."""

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

    def as_message(self, call_ids: Sequence[str]) -> Message:
        """What the design gets, and may put in a later request's history."""
        calls = zip(self.tool_calls, call_ids, strict=True)
        # By id, since a design may drop or reorder the calls.
        echo = self.echo and self.echo | {"calls": dict(zip(call_ids, self.echo["calls"], strict=False))}
        made = [ToolCall(id_, call["name"], call["args"]) for call, id_ in calls]
        return Message("assistant", self.text, calls=made, echo=echo)

    @classmethod
    def unread(cls, message: str, failure: Failure, cause: str) -> "Reply":
        """The server refuses such a prompt before the model reads it, so it costs nothing."""
        return cls(message, 0, 0, failure=failure, cause=cause)

    @classmethod
    def unparseable(cls, message: str, request: Request, cause: str | None = None) -> "Reply":
        """The model did the work, but an error carries no counts. Zero would make failing look cheap."""
        written = min(max(len(message) // 4, 1), request.allowance)
        return cls(message, request.size() // 4, written, failure="model_error", tokens_estimated=True, cause=cause)

    @classmethod
    def out_of_output(cls, message: str, request: Request, cause: str) -> "Reply":
        return replace(cls.unparseable(message, request, cause), tokens_out=request.allowance, cut_short=True)


def probe(max_output: int, *, tools: bool, schema: bool = False) -> Request:
    """A small call that shows whether tool calling and token counts work."""
    city = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    weather = {
        "type": "function",
        "function": {"name": "weather", "description": "Get the weather.", "parameters": city},
    }
    asked = [Message("user", "Use the weather tool for Kyoto.")]
    return Request(asked, max_output, 1, [weather] if tools else (), city if schema else None)


@dataclass(frozen=True)
class WireCall:
    id: str
    name: str
    args: Fields
    echo: Fields


@dataclass(frozen=True)
class WireMessage:
    """A `Message` as servers need it: with valid ids, a named tool result, and only this model's echo."""

    role: str
    content: str | list[Fields]
    """Parts only where there is more than plain text."""
    name: str | None = None
    calls: Sequence[WireCall] = ()
    answers: str | None = None
    echo: Fields = field(default_factory=dict)
    extra: Fields = field(default_factory=dict)


def for_the_wire(messages: Sequence[Message], model: Model) -> list[WireMessage]:
    # Nine letters or digits, which Mistral demands and all others take. By position, so a cached prefix stays valid.
    fresh = (f"call{number:05d}" for number in itertools.count(1))
    unanswered: dict[str | None, list[WireCall]] = {}
    history, taken, author = [], set[str](), _author(model)
    for message in messages:
        content = _content(message)
        if message.role == "assistant":
            echo = message.echo if message.echo and message.echo.get("by") == author else {}
            calls = list(_numbered_calls(message, echo.get("calls", {}), fresh, taken))
            unanswered |= {given.id: [] for given in message.calls}
            for given, call in zip(message.calls, calls, strict=True):
                unanswered[given.id].append(call)
            history.append(WireMessage("assistant", content, message.name, calls, echo=echo.get("message", {})))
        elif message.answers is not None:
            waiting = unanswered.get(message.answers)
            asked = waiting.pop(0) if waiting else WireCall(next(fresh), message.name or "", {}, {})
            history.append(WireMessage("tool", content, asked.name, answers=asked.id))
        else:
            history.append(WireMessage(message.role, content, message.name))
        if message.extra:
            history[-1] = replace(history[-1], extra=message.extra)
    return history


def _numbered_calls(
    message: Message, echoes: Mapping[Any, Fields], fresh: Iterator[str], taken: set[str]
) -> Iterator[WireCall]:
    for call in message.calls:
        echo = dict(echoes.get(call.id, {}))
        own = echo.pop("id", None)
        id_ = own if own and own not in taken else next(fresh)
        taken.add(id_)
        yield WireCall(id_, call.name, call.args, echo)


def _content(message: Message) -> str | list[Fields]:
    if isinstance(message.content, str):
        return message.content
    given = [{"type": "text", "text": part} if isinstance(part, str) else part for part in message.content]
    parts = [part for part in given if part.get("type") not in _NOT_CONTENT]
    # Many servers take only a string, above all for a tool's result.
    plain = all(part.get("type") == "text" and "cache_control" not in part for part in parts)
    return "\n".join(part["text"] for part in parts) if plain else parts


def echo_of(model: Model, message: Fields, calls: Sequence[Fields] = ()) -> Fields | None:
    """For `Reply.echo`: fields of the message, and of each of its tool calls."""
    return {"by": _author(model), "message": message, "calls": list(calls)} if message or any(calls) else None


def _author(model: Model) -> str:
    return hash_text(f"{model.wire} {model.name}")[:12]


def sets_thinking(model: Model, request: Request) -> bool:
    """Whether `model.think` is sent. Its default is not, in a body that is passed through."""
    return not request.agent or request.agent.format != model.wire or "think" in model.model_fields_set


def json_format(request: Request) -> Schema | None:
    """The design's format, if it asks for JSON."""
    wanted = request.response_format
    return wanted if wanted and wanted.get("type") != "text" else None


def schema_of(response_format: Schema) -> Schema | None:
    schema: Schema | None = response_format.get("json_schema", {}).get("schema")
    return schema


def asking_for(response_format: Schema, history: Sequence[WireMessage]) -> list[WireMessage]:
    """The history, with the format put into words in the system message."""
    words = "Give your final answer as one JSON object, with no other text."
    if schema := schema_of(response_format):
        words += f" It must fit this JSON schema: {json.dumps(schema, ensure_ascii=False)}"
    if not history or history[0].role != "system":
        return [WireMessage("system", words), *history]
    said = history[0].content
    content = f"{said}\n\n{words}" if isinstance(said, str) else [*said, {"type": "text", "text": words}]
    return [replace(history[0], content=content), *history[1:]]


def as_asked(reply: Reply, request: Request, unhonoured: Sequence[str]) -> Reply:
    """Mends what can be mended afterwards, and adds what the reply shows the server to have ignored."""
    if reply.failure:
        return replace(reply, unhonoured=list(unhonoured))
    text, ignored = reply.text, []
    if "stop" in unhonoured:
        text = re.split("|".join(map(re.escape, request.stop)), text)[0]
    answered = not reply.tool_calls and not reply.cut_short
    if answered and request.tools and request.must_call:
        ignored.append("tool_choice")
    if answered and json_format(request) and not request.schema and is_free_text(reply):
        ignored.append("response_format")
        text = found[1] if (found := _FENCED.fullmatch(text)) else text
    cut_short = reply.cut_short and text == reply.text
    return replace(reply, text=text, cut_short=cut_short, unhonoured=list(dict.fromkeys([*unhonoured, *ignored])))


def is_free_text(reply: Reply) -> bool:
    """Whether the reply is one that no server would let through while it held the model to a JSON object."""
    return not reply.failure and reply.text.lstrip()[:1] not in ("", "{", "[")
