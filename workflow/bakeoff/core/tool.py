"""What a task hands to the runtime, and through it to a design. Nothing here needs LangChain."""

import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

Schema = dict[str, Any]
Exposure = Literal["none", "snippet", "full"]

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


@dataclass(frozen=True)
class Tool:
    """A function that a model may call. Its name, docstring and annotations are what the model is told."""

    function: Callable[..., object]
    deterministic: bool = True
    version: str = ""
    """Of a user's tool: the hash of its code, so that an edit does not meet the old code's journalled results."""
    distractor: bool = False
    asks_model: bool = False
    """If set, the function returns a prompt, and the tool's result is the episode's own model's reply to it."""

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or self.name).split())

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        hints = get_type_hints(self.function, include_extras=True)
        fields: dict[str, Any] = {
            name: (hints.get(name, str), ... if parameter.default is parameter.empty else parameter.default)
            for name, parameter in inspect.signature(self.function).parameters.items()
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        }
        # Models write `"article": 709` as readily as `"709"`.
        return create_model(self.name, __config__=ConfigDict(coerce_numbers_to_str=True), **fields)

    @cached_property
    def schema(self) -> Schema:
        schema = self._arguments.model_json_schema()
        for part in (schema, *schema["properties"].values()):
            part.pop("title", None)
        return schema

    def _validated(self, args: Mapping[str, Any]) -> BaseModel:
        return self._arguments.model_validate({name: value for name, value in args.items() if value is not None})

    def canonical(self, args: Mapping[str, Any]) -> Mapping[str, Any]:
        """The same for two ways to write one call, such as with a default spelt out."""
        try:
            return self._validated(args).model_dump(mode="json")
        except ValidationError:
            return args

    def __call__(self, args: Mapping[str, Any]) -> ToolResult:
        try:
            given = self._validated(args)
        except ValidationError as error:
            faults = "; ".join(f"{fault['loc'][0]}: {fault['msg'].lower()}" for fault in error.errors())
            return ToolResult.failed(f"bad arguments for {self.name} ({faults}).")
        try:
            result = self.function(**dict(given))
        except ToolError as error:
            return ToolResult.failed(str(error))
        return ToolResult(result if isinstance(result, str) else json.dumps(result, ensure_ascii=False, default=str))


@dataclass(frozen=True)
class Checked:
    """What `check(answer)` found out about one citation."""

    name: str
    exists: bool
    opened: bool
    """Whether a tool has returned its full text in this episode."""
    tool: str
    args: Mapping[str, str]
    """With `tool`, the call that opens it."""


Check = Callable[[str], list[Checked]]


@dataclass(frozen=True)
class Constraints:
    """Narrows the JSON protocol, so that a model without native tool calling stays on the task."""

    first_tools: Sequence[str]
    """An episode must begin with the first of these that it is offered."""
    arguments: Mapping[str, Schema]
    """Stricter schemas, by the name of the argument."""
    answer: Schema
    render: Callable[[Any], str]
    """Turns a value of the `answer` schema, which may be cut short, into the text of an answer."""


@dataclass(frozen=True)
class Toolbox:
    """All that a task gives an episode."""

    tools: Sequence[Tool]
    guide: Constraints
    variables: Mapping[str, object] = field(default_factory=dict)
    """For the prompts."""
    check: Callable[[str, str, Sequence[tuple[str, str]]], list[Checked]] | None = None
    """Takes the answer, the question's law, and each (tool, result) of the episode so far."""
