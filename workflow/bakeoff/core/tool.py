"""A function that a model may call, and what a call gives. Nothing here needs LangChain."""

import inspect
import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from bakeoff.core.errors import BakeoffError

Schema = dict[str, Any]
Guard = Callable[[], AbstractContextManager[None]]
"""Wraps a user's code, to turn its exceptions into messages."""

NO_MATCH = "Nothing matches."


class ToolError(Exception):
    """A call that the tool cannot serve. The model reads the message, and the call is recorded as failed."""


@dataclass(frozen=True)
class ToolResult:
    text: str
    ok: bool = True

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

    def __init__(
        self,
        function: Callable[..., object],
        deterministic: bool = True,
        *,
        name: str | None = None,
        description: str | None = None,
        schema: Schema | None = None,
        asks_model: bool = False,
    ) -> None:
        self.function, self.deterministic, self._given_schema = function, deterministic, schema
        self.name: str = name or function.__name__
        self.description = " ".join((description or function.__doc__ or self.name).split())
        # If set, the function returns a prompt, and the tool's result is the episode's own model's reply to it.
        self.asks_model = asks_model
        self.distractor = False
        # The hash of a user's code, so that an edit does not meet the old code's journalled results.
        self.version = ""
        self.guard: Guard = nullcontext

    @classmethod
    def of(cls, given: Any, guard: Guard, name: str | None = None) -> "Tool":
        """From a function, a method, a `Tool`, or LangChain's @tool, which keeps the function as `func`."""
        with guard():
            function = given.function if isinstance(given, Tool) else given
            function = getattr(given, "func", None) if hasattr(given, "args_schema") else function
            if not inspect.isroutine(function) or inspect.iscoroutinefunction(function):
                raise TypeError(
                    f"the tool {name or given!s:.80} should be a plain function or method, neither async nor a partial"
                )
            named: dict[str, Any] = {
                "name": getattr(given, "name", name),
                "description": getattr(given, "description", None),
            }
            tool = given if isinstance(given, Tool) else cls(function, **named)
            tool.guard = guard
            _ = tool.schema
        return tool

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        function = self.function
        return _arguments_of(function.__func__, 1) if inspect.ismethod(function) else _arguments_of(function, 0)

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

    def __call__(self, args: Mapping[str, Any]) -> ToolResult:
        # A copy, since the function may keep or change a list that is also in the design's messages.
        args = deepcopy(args)
        try:
            if self._given_schema:
                inspect.signature(self.function).bind(**args)
            else:
                args = dict(self._validated(args))
        except ValidationError as error:
            faults = "; ".join(f"{fault['loc'][0]}: {fault['msg'].lower()}" for fault in error.errors())
            return ToolResult.failed(f"bad arguments for {self.name} ({faults}).")
        except TypeError as error:
            return ToolResult.failed(f"bad arguments for {self.name} ({error}).")
        with self.guard():
            try:
                return ToolResult(self._as_text(self.function(**args)))
            except ToolError as error:
                return ToolResult.failed(self._as_text(str(error)))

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


# Cached by a method's function, since each episode's environment brings the same methods again.
@lru_cache(maxsize=512)
def _arguments_of(function: Callable[..., object], skipped: int) -> type[BaseModel]:
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {
        name: (hints.get(name, str), ... if parameter.default is parameter.empty else parameter.default)
        for name, parameter in list(inspect.signature(function).parameters.items())[skipped:]
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }
    # Models write the id 709 as readily as "709".
    return create_model("Arguments", __config__=ConfigDict(coerce_numbers_to_str=True), **fields)


@lru_cache(maxsize=512)
def _schema_of(arguments: type[BaseModel]) -> Schema:
    schema = arguments.model_json_schema()
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)
    return schema


def by_name(tools: Iterable[Tool]) -> dict[str, Tool]:
    named: dict[str, Tool] = {}
    for tool in tools:
        if named.setdefault(tool.name, tool) is not tool:
            raise BakeoffError(f'config.yaml: two tools are called "{tool.name}"; rename one')
    return named
