"""A tool: a function that a model may call, what the model is told of it, and what a call gives.

`Tool` comes first, then the reading of a signature, then the conventions of LangChain and LangGraph that a plain
function may follow. Those are recognised without importing either library, which takes a second.
"""

import inspect
import json
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from bakeoff.core.errors import BakeoffError
from bakeoff.core.loop import settled

Schema = dict[str, Any]
Guard = Callable[[], AbstractContextManager[None]]
"""Wraps a user's code, to turn its exceptions into messages."""

NO_MATCH = "Nothing matches."
ANY_CALL_ID = "call"
"""For a tool that wants the id of a call that has none, such as a step of a plan."""


class ToolError(Exception):
    """A call that the tool cannot serve. The model reads the message, and the call is recorded as failed."""


class BadArguments(Exception):
    @classmethod
    def of(cls, error: Any) -> "BadArguments":
        """From pydantic's error. One about the arguments as a whole has no place."""
        faults = ([*fault["loc"][:1], fault["msg"].lower()] for fault in error.errors())
        return cls("; ".join(": ".join(map(str, fault)) for fault in faults))


class NeedsGraph(BakeoffError):
    """A tool reached for the graph that calls it, and there is none."""


@dataclass(frozen=True)
class ToolResult:
    text: str
    ok: bool = True
    output: Any = field(default=None, compare=False)
    """The `ToolMessage` or `Command` that the tool gave, which may hold more than the text."""

    @classmethod
    def failed(cls, reason: str) -> "ToolResult":
        return cls(f"Error: {reason}", ok=False)

    @classmethod
    def unknown_tool(cls, name: str) -> "ToolResult":
        return cls.failed(f'there is no tool called "{name}".')


Kind = Literal["state", "store", "call_id", "runtime", "config", "design"]


class Injected(NamedTuple):
    """A parameter that the model is not shown. One of the kind `design` is passed by the design's own node."""

    kind: Kind
    required: bool
    key: str | None = None
    """Set where it is one key of the state."""


class Tool:
    """The model is told the function's name, docstring and annotations, unless others are given here.

    >>> Tool(lambda a, b: a + b, name="add")({"a": "x", "b": "y"}).text
    'xy'

    With a `schema` of its own, the function gets the arguments as the model wrote them.
    """

    of_mcp = False

    def __init__(
        self,
        function: Callable[..., object],
        deterministic: bool | None = None,
        *,
        name: str | None = None,
        description: str | None = None,
        schema: Schema | None = None,
        asks_model: bool = False,
    ) -> None:
        self.function, self._given_schema = function, schema
        is_built_in = str(getattr(function, "__module__", "")).startswith("bakeoff.")
        # Only with True does a call ever run twice. None leaves that to its entry in the config, or its environment.
        self.deterministic = True if deterministic is None and is_built_in else deterministic
        self.name: str = name or function.__name__
        self.description = " ".join((description or function.__doc__ or self.name).split())
        # If set, the function returns a prompt, and the tool's result is the episode's own model's reply to it.
        self.asks_model = asks_model
        self.is_async = inspect.iscoroutinefunction(function)
        self.distractor = self.return_direct = False
        # The hash of a user's code, so that an edit does not meet the old code's journalled results.
        self.version = ""
        # The entry of `tools` in the config that brought it, if one did.
        self.entry: Any = None
        self.guard: Guard = nullcontext

    @cached_property
    def injected(self) -> Mapping[str, Injected]:
        return {} if self._given_schema else injected_into(self.function)

    @cached_property
    def needs_graph(self) -> bool:
        """If so, its arguments alone are not enough to make a call again."""
        return bool(self.injected or graph_accessors(self.function))

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        if inspect.ismethod(self.function):
            return _arguments_of(self.function.__func__, skipped=1)
        return _arguments_of(self.function, skipped=0)

    @cached_property
    def schema(self) -> Schema:
        return {"properties": {}} | self._given_schema if self._given_schema else _schema_of(self._arguments)

    def _validated(self, args: Mapping[str, Any]) -> BaseModel:
        return self._arguments.model_validate({name: value for name, value in args.items() if value is not None})

    def canonical(self, args: Mapping[str, Any]) -> Mapping[str, Any]:
        """The same for two ways to write one call, such as with a default spelt out."""
        try:
            return args if self._given_schema else self._validated(args).model_dump(mode="json")
        except ValidationError:
            return args

    def __call__(
        self, args: Mapping[str, Any], supplied: Mapping[str, Any] = {}, call_id: str | None = None
    ) -> ToolResult:
        """`supplied` has the values of the injected parameters."""
        with self.guard():
            try:
                try:
                    # A copy, since the function may keep or change a list that is also in the design's messages.
                    checked = self._checked(deepcopy(args))
                except ValidationError as error:
                    raise BadArguments.of(error) from None
                return self._as_result(self._run(checked, supplied, call_id))
            except BadArguments as error:
                return ToolResult.failed(f"bad arguments for {self.name} ({error}).")
            except Exception as error:
                if isinstance(error, (ToolError, *class_if_loaded("langchain_core.tools.base", "ToolException"))):
                    return ToolResult.failed(self._as_text(str(error)))
                if isinstance(error, graph_signals()):
                    unguarded = error
                elif _is_for_lack_of_a_graph(error):
                    unguarded = NeedsGraph(f'the tool "{self.name}" needs more of a graph than it has here: {error}')
                else:
                    raise
        # Out here, since the guard would take an interrupt for a bug.
        raise unguarded

    def _checked(self, args: Mapping[str, Any]) -> dict[str, Any]:
        if not self._given_schema:
            return dict(self._validated(args))
        try:
            inspect.signature(self.function).bind(**args)
        except TypeError as error:
            raise BadArguments(error) from None
        return dict(args)

    def _run(self, args: dict[str, Any], supplied: Mapping[str, Any], call_id: str | None) -> object:
        return settled(self.function(**args, **supplied))

    def _as_result(self, output: object) -> ToolResult:
        if not _is_graph_output(output):
            return ToolResult(self._as_text(output))
        messages = _tool_messages(output)
        text = self._as_text("\n".join(_text_of(reply.content) for reply in messages))
        return ToolResult(text, all(reply.status != "error" for reply in messages), output)

    def _as_text(self, result: object) -> str:
        try:
            text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False, default=_as_json_text)
            text.encode()
        except (TypeError, ValueError, RecursionError) as error:
            raise BakeoffError(f'the tool "{self.name}" should return valid text or a JSON value: {error}') from None
        return text


def _as_json_text(value: object) -> str:
    """A date or a decimal has a text. An object that shows only its address tells the model nothing."""
    if re.search(r"^<.* at 0x[0-9a-f]+>$", text := str(value)):
        raise TypeError(f"it returned a {type(value).__name__}")
    return text


def by_name(tools: Iterable[Tool]) -> dict[str, Tool]:
    named: dict[str, Tool] = {}
    for tool in tools:
        if named.setdefault(tool.name, tool) is not tool:
            raise BakeoffError(f'config.yaml: two tools are called "{tool.name}"; rename one')
    return named


def injected_into(function: Callable[..., object]) -> Mapping[str, Injected]:
    return _injected_into(function.__func__ if inspect.ismethod(function) else function)


@lru_cache(maxsize=512)
def _injected_into(function: Callable[..., object]) -> Mapping[str, Injected]:
    hints = get_type_hints(function, include_extras=True)
    return {
        name: found
        for name, parameter in inspect.signature(function).parameters.items()
        if (found := as_injected(hints.get(name), parameter.default is parameter.empty))
    }


# Cached by a method's function, since each episode's environment brings the same methods again.
@lru_cache(maxsize=512)
def _arguments_of(function: Callable[..., object], skipped: int) -> type[BaseModel]:
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {
        name: (hints.get(name, str), ... if parameter.default is parameter.empty else parameter.default)
        for name, parameter in list(inspect.signature(function).parameters.items())[skipped:]
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        and name not in injected_into(function)
    }
    # Models write the id 709 as readily as "709".
    return create_model("Arguments", __config__=ConfigDict(coerce_numbers_to_str=True), **fields)


@lru_cache(maxsize=512)
def _schema_of(arguments: type[BaseModel]) -> dict[str, Any]:
    schema = arguments.model_json_schema()
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)
    return schema


def types_of(argument: Mapping[str, Any]) -> set[str | None]:
    """The JSON types that an argument's schema allows; None where it does not say."""
    types = [option.get("type") for option in argument.get("anyOf", [argument])]
    return {name for given in types for name in (given if isinstance(given, list) else [given])}


_ANNOTATIONS: dict[Kind, tuple[str, str]] = {
    "state": ("langgraph.prebuilt.tool_node", "InjectedState"),
    "store": ("langgraph.prebuilt.tool_node", "InjectedStore"),
    "call_id": ("langchain_core.tools.base", "InjectedToolCallId"),
    "runtime": ("langgraph.prebuilt.tool_node", "ToolRuntime"),
    "config": ("langchain_core.runnables.config", "RunnableConfig"),
    "design": ("langchain_core.tools.base", "InjectedToolArg"),
}
_ACCESSORS = {"interrupt", "get_config", "ensure_config", "get_runtime", "get_store", "get_stream_writer"}


def class_if_loaded(module: str, name: str) -> tuple[type[Any], ...]:
    """The class, for `isinstance` or `except`. If its module was never imported, nothing can be of it."""
    return (found,) if (found := getattr(sys.modules.get(module), name, None)) else ()


def graph_signals() -> tuple[type[Exception], ...]:
    """What `interrupt()` and its like raise, for the graph to catch."""
    return class_if_loaded("langgraph.errors", "GraphBubbleUp")


def _nested_hints(hint: Any) -> Iterator[Any]:
    yield get_origin(hint) or hint
    for inner in get_args(hint):
        yield from _nested_hints(inner)


def as_injected(hint: Any, required: bool) -> Injected | None:
    """None where the annotation is that of an ordinary argument."""
    for kind, annotation in _ANNOTATIONS.items():
        for part in _nested_hints(hint):
            if any(
                base in class_if_loaded(*annotation)
                for base in (part if isinstance(part, type) else type(part)).__mro__
            ):
                return Injected(kind, required, getattr(part, "field", None) if kind == "state" else None)
    return None


def graph_accessors(function: Callable[..., object]) -> set[str]:
    """Which of `interrupt`, `get_store` and their like its own code calls."""
    function = inspect.unwrap(function)
    names = getattr(getattr(function, "__code__", None), "co_names", ())
    found = (getattr(function, "__globals__", {}).get(name) for name in names)
    return {
        value.__name__
        for value in found
        if inspect.isfunction(value)
        and value.__name__ in _ACCESSORS
        and value.__module__.startswith(("langgraph.", "langchain_core."))
    }


def _is_for_lack_of_a_graph(error: BaseException) -> bool:
    """Whether `interrupt`, `get_store` or their like raised it, as they do outside a graph."""
    return any(
        frame.f_code.co_name in _ACCESSORS and frame.f_globals.get("__name__", "").startswith("langgraph.")
        for frame, _ in traceback.walk_tb(error.__traceback__)
    )


def _is_graph_output(value: object) -> bool:
    """A `ToolMessage`, a `Command`, or a list of them."""
    parts = value if isinstance(value, list) and value else [value]
    return all(isinstance(part, class_if_loaded("langchain_core.messages.tool", "ToolOutputMixin")) for part in parts)


def as_tool_message(text: str, ok: bool, artifact: object) -> object:
    """Only one of LangChain's tools gives an artifact, so only its result comes here."""
    from langchain_core.messages import ToolMessage

    return ToolMessage(text, tool_call_id=ANY_CALL_ID, artifact=artifact, status="success" if ok else "error")


def is_tool_message(value: object) -> bool:
    return isinstance(value, class_if_loaded("langchain_core.messages.tool", "ToolMessage"))


def _is_command(value: object) -> bool:
    return isinstance(value, class_if_loaded("langgraph.types", "Command"))


def _tool_messages(output: Any) -> list[Any]:
    """The `ToolMessage`s in it that the model reads as the call's result."""
    from langchain_core.messages import convert_to_messages

    if isinstance(output, list):
        return [reply for part in output for reply in _tool_messages(part)]
    if not _is_command(output):
        return [output]
    # A handoff passes on the whole history, with the results of earlier calls.
    return [found for found in convert_to_messages(_messages_of(output)) if is_tool_message(found)][-1:]


def _messages_of(command: Any) -> list[Any]:
    messages = command.update.get("messages", []) if isinstance(command.update, Mapping) else command.update
    return messages if isinstance(messages, list) else [messages] * hasattr(messages, "content")


def does_more_than_reply(output: Any) -> bool:
    """Whether it holds a `Command` that goes to a node, or writes anything but the call's one result."""
    if isinstance(output, list):
        return any(map(does_more_than_reply, output))
    if not _is_command(output):
        return False
    keys = output.update.keys() - {"messages"} if isinstance(output.update, Mapping) else ()
    return (
        bool(output.goto or output.graph or keys) or not len(_messages_of(output)) == len(_tool_messages(output)) == 1
    )


def _text_of(content: str | list[Any]) -> str:
    """A block that is no text, such as an image, is only named."""
    if isinstance(content, str):
        return content
    if not (content and all(isinstance(block, Mapping) for block in content)):
        return json.dumps(content, ensure_ascii=False)
    return "\n".join(block["text"] if block.get("type") == "text" else f"[{block.get('type')}]" for block in content)
