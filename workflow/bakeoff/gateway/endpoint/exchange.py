"""What the endpoint's formats share: reading an agent's body, and remembering the replies of an episode."""

import json
import re
import threading
import uuid
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from bakeoff.core.files import hash_value
from bakeoff.gateway.messages import MALFORMED, AgentSettings, Fields, Message, Reply, Request, Schema, ToolCall

CREATED = 1_700_000_000
"""Every reply's timestamp. The real time would change the next request of an agent that quotes a reply."""
NUMBER = (int, float)
Content = str | list[str | Fields]

_DECODER = json.JSONDecoder(strict=False)
_REQUIRED: Any = object()
_KINDS = {str: "text", int: "a whole number", float: "a number", bool: "true or false", list: "a list"}


class BadRequest(Exception):
    """The real service would refuse it too, so it is the agent's own fault. The agent is shown the text."""

    def __init__(self, reason: str, status: int = 400) -> None:
        super().__init__(reason)
        self.status = status


class Unsupported(BadRequest):
    """The real service might serve it, so what the agent does next says nothing about the agent."""


def unsupported(what: str) -> Unsupported:
    return Unsupported(f"{what:.120} cannot be served: remove it from the agent for this study")


class Body:
    """An object of a request, whose fields are taken one by one, so that what is left over is known.

    A field that is null counts as absent.
    """

    def __init__(self, given: object, place: str = "") -> None:
        if not isinstance(given, dict):
            raise BadRequest(f"{place or 'the body'} must be a JSON object")
        self.given: Fields = given
        self.rest = {k: v for k, v in given.items() if v is not None} if None in given.values() else given.copy()
        self._prefix = f"{place}." if place else ""

    def place(self, name: str) -> str:
        return self._prefix + name

    def take(self, name: str, kind: type | tuple[type, ...], default: Any = _REQUIRED) -> Any:
        if name not in self.rest:
            if default is _REQUIRED:
                raise BadRequest(f"{self.place(name)} is missing")
            return default
        if not isinstance(value := self.rest.pop(name), kind):
            kinds = kind if isinstance(kind, tuple) else (kind,)
            raise BadRequest(f"{self.place(name)} must be {' or '.join(_KINDS.get(k, 'an object') for k in kinds)}")
        return value

    def inner(self, name: str) -> "Body":
        return Body(self.take(name, dict, {}), self.place(name))

    def each(self, name: str) -> list["Body"]:
        if name not in self.rest:
            return []
        return [Body(one, f"{self._prefix}{name}[{at}]") for at, one in enumerate(self.take(name, list))]

    def text_or_each(self, name: str) -> "str | list[Body]":
        return self.each(name) if isinstance(self.rest.get(name), list) else str(self.take(name, str, ""))

    def texts(self, name: str) -> list[str]:
        if not (given := self.take(name, (str, list), None)):
            return []
        found = [given] if isinstance(given, str) else given
        if not all(isinstance(one, str) for one in found):
            raise BadRequest(f"{self.place(name)} must be a list of texts")
        return [one for one in found if one]

    def cap(self, name: str) -> int:
        """0 if there is none."""
        if (cap := self.take(name, NUMBER, None)) is not None and not 1 <= cap < 2**31:
            raise BadRequest(f"{self.place(name)} must be a positive number of tokens")
        return int(cap or 0)

    def some(self, names: Collection[str]) -> Fields:
        return {name: self.rest.pop(name) for name in names if name in self.rest}

    def refuse(self, *names: str) -> None:
        for name in names:
            if self.rest.pop(name, None) not in (None, False, "", []):
                raise unsupported(f"`{self.place(name)}`")

    def unsupported(self, kind: object) -> Unsupported:
        return unsupported(f'{self._prefix[:-1]}, of type "{kind!s:.50}",')


def text_part(text: str) -> Fields:
    return {"type": "text", "text": text}


def image_part(url: str, detail: str | None = None) -> Fields:
    return {"type": "image_url", "image_url": {"url": url, **({"detail": detail} if detail else {})}}


def function_tool(given: Body, schema: str = "parameters") -> Schema:
    """In Chat Completions' layout."""
    function = {
        "name": given.take("name", str),
        "description": given.take("description", str, None),
        "parameters": given.take(schema, dict, None),
        "strict": given.take("strict", bool, None),
    }
    return {"type": "function", "function": {name: value for name, value in function.items() if value is not None}}


def schema_format(schema: Schema, **more: Any) -> Schema:
    return {"type": "json_schema", "json_schema": {"name": "reply", **more, "schema": schema}}


def arguments_in(call: Body) -> Fields:
    given = call.take("arguments", (str, dict), {})
    try:
        args = _DECODER.decode(given or "{}") if isinstance(given, str) else given
        # Half a surrogate pair may hide in an escape.
        if isinstance(given, str) and "\\u" in given:
            as_json(args).encode()
    except (ValueError, RecursionError):
        args = None
    return args if isinstance(args, dict) else {MALFORMED: given}


def request_of(
    model: str,
    messages: Sequence[Message],
    agent: AgentSettings,
    *,
    cap: int,
    tools: Sequence[Schema],
    choice: str = "auto",
    named: str | None = None,
    stop: Sequence[str] = (),
    response_format: Schema | None = None,
) -> Request:
    """`choice` is auto, none or required, and `named` the one tool that is required."""
    if not messages:
        raise BadRequest("the request has no messages")
    if choice not in ("auto", "none", "required"):
        raise unsupported(f'the tool_choice "{choice:.50}"')
    if named and named not in [tool["function"]["name"] for tool in tools]:
        raise BadRequest(f'tool_choice names "{named:.80}", which is not among the tools')
    return Request(
        list(_images_after_results(messages)),
        cap,
        0,
        tools,
        stop=stop,
        must_call=bool(tools) and (choice == "required" or bool(named)),
        tool_choice=named,
        response_format=response_format,
        model=model,
        agent=replace(agent, no_call=True) if tools and choice == "none" else agent,
    )


def _images_after_results(messages: Sequence[Message]) -> Iterator[Message]:
    """Most servers take only text as a tool's result, and nothing between the results of one reply's calls."""
    images: list[str | Fields] = []
    for message in messages:
        if message.role != "tool" and images:
            yield Message("user", images)
            images = []
        if message.role == "tool" and not isinstance(message.content, str):
            others = [part for part in message.content if isinstance(part, dict) and part["type"] != "text"]
            images += others
            message = replace(message, content=[part for part in message.content if part not in others])
        yield message
    if images:
        yield Message("user", images)


@dataclass(frozen=True)
class Answer:
    """A reply, with all that a format needs to write it."""

    body: Fields
    """The request's, as it came."""
    model: str
    reply: Reply
    tag: str
    """The stem of its ids: the same on a replay, and unique in the episode."""

    @property
    def calls(self) -> list[ToolCall]:
        return [
            ToolCall(f"call_{self.tag}{at}", call["name"], call["args"])
            for at, call in enumerate(self.reply.tool_calls)
        ]

    def reasoning(self, names: Collection[str]) -> Fields:
        """Those of these fields in which the server gave its reasoning."""
        said = self.reply.echo["message"] if self.reply.echo else {}
        return {name: said[name] for name in names if name in said}


class Memory:
    """An episode's replies so far. An agent's format may not carry their echoes, or may name a reply by its id."""

    def __init__(self) -> None:
        self.items: dict[str, Fields] = {}
        """Of the Responses API, by id."""
        self.conversations: dict[str, list[Fields]] = {}
        """The items up to the end of each response, by its id."""
        self._echoing: dict[str | None, Answer] = {}
        self._times: Counter[str] = Counter()
        self._lock = threading.Lock()

    def answer(self, body: Fields, request: Request, reply: Reply) -> Answer:
        # Not by order of arrival, which differs from run to run among calls that overlap.
        stem = hash_value([len(request.messages), request.messages[-1].text, reply.text, reply.tool_calls])
        with self._lock:
            self._times[stem] += 1
            answer = Answer(body, request.model, reply, hash_value([stem, self._times[stem]])[:20])
        if reply.echo:
            calls = answer.calls
            self._echoing |= dict.fromkeys([_said(reply.text, calls), *(call.id for call in calls)], answer)
        return answer

    def with_echoes(self, request: Request) -> Request:
        if not self._echoing:
            return request
        messages = [self._with_echo(one) if one.role == "assistant" else one for one in request.messages]
        return replace(request, messages=messages)

    def _with_echo(self, message: Message) -> Message:
        if message.calls and (answer := self._echoing.get(message.calls[0].id)):
            calls: Sequence[ToolCall] = answer.calls
        elif answer := self._echoing.get(_said(message.text, message.calls)):
            calls = message.calls
        else:
            return message
        return replace(message, echo=answer.reply.as_message([str(call.id) for call in calls]).echo)


_WRITTEN_CALL_ID = re.compile(r"""['"]id['"]: ['"]([0-9a-f-]{36})['"], ['"]type['"]: ['"]function""")


def with_steady_ids(request: Request) -> Request:
    """smolagents draws a UUID for a call that it read from text, and writes it into every later prompt.

    No run would find those requests in the journal. Another UUID, made from the call's place, costs as many tokens.
    """
    texts = (one.text for one in request.messages if one.role == "assistant")
    drawn = dict.fromkeys(found for text in texts for found in _WRITTEN_CALL_ID.findall(text))
    if not drawn:
        return request
    steady = {old: str(uuid.uuid5(uuid.NAMESPACE_OID, str(place))) for place, old in enumerate(drawn)}
    ids = re.compile("|".join(steady))

    def steadied(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: steadied(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(steadied, value))
        return ids.sub(lambda found: steady[found[0]], value) if isinstance(value, str) else value

    return replace(request, messages=[replace(one, content=steadied(one.content)) for one in request.messages])


def _said(text: str, calls: Sequence[ToolCall]) -> str:
    return json.dumps([call[1:] for call in calls] or text.strip(), sort_keys=True)


class Format(Protocol):
    """Each is a module beside this one."""

    STREAM_TYPE: str
    STREAMS_BY_DEFAULT: bool

    def read(self, body: Body, memory: Memory) -> Request: ...

    def whole(self, answer: Answer, memory: Memory) -> Fields: ...

    def stream(self, whole: Fields, answer: Answer) -> str: ...

    def error(self, status: int, code: str, message: str) -> Fields: ...


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def named_events(events: Iterable[Fields]) -> str:
    # In ASCII, since some clients also end a line at Unicode's line separators.
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
