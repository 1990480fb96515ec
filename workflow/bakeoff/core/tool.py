"""A function that a model may call, and what a call gives. Nothing here needs LangChain."""

import inspect
import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ValidationError

from bakeoff.core import langchain_terms as terms
from bakeoff.core.errors import BakeoffError
from bakeoff.core.loop import settled
from bakeoff.core.signatures import arguments_of, injected_into, schema_of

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
    def injected(self) -> Mapping[str, terms.Injected]:
        return {} if self._given_schema else injected_into(self.function)

    @cached_property
    def needs_graph(self) -> bool:
        """If so, its arguments alone are not enough to make a call again."""
        return bool(self.injected or terms.graph_accessors(self.function))

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        return arguments_of(self.function)

    @cached_property
    def schema(self) -> Schema:
        return {"properties": {}} | self._given_schema if self._given_schema else schema_of(self._arguments)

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
                if isinstance(error, (ToolError, *terms.loaded("langchain_core.tools.base", "ToolException"))):
                    return ToolResult.failed(self._as_text(str(error)))
                if isinstance(error, terms.graph_signals()):
                    passing = error
                elif terms.missed_the_graph(error):
                    passing = NeedsGraph(f'the tool "{self.name}" needs more of a graph than it has here: {error}')
                else:
                    raise
        # Out here, since the guard would take an interrupt for a bug.
        raise passing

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
        if not terms.is_graph_output(output):
            return ToolResult(self._as_text(output))
        replies = terms.replies(output)
        text = self._as_text("\n".join(terms.text_of(reply.content) for reply in replies))
        return ToolResult(text, all(reply.status != "error" for reply in replies), output)

    def _as_text(self, result: object) -> str:
        try:
            text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False, default=_spelt_out)
            text.encode()
        except (TypeError, ValueError, RecursionError) as error:
            raise BakeoffError(f'the tool "{self.name}" should return valid text or a JSON value: {error}') from None
        return text


def _spelt_out(value: object) -> str:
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
