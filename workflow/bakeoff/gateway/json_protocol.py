"""Tools for a model without native tool calling: the server holds its reply to a JSON schema."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from urllib.parse import unquote

from bakeoff.core.task import Constraints
from bakeoff.gateway.messages import Message, Reply, Request, Schema
from bakeoff.inputs.prompts import Prompts
from bakeoff.study.models import Model

_CLOSERS = {"{": "}", "[": "]"}
_TURN = re.compile(r"^(user|assistant):\s", re.MULTILINE)


@dataclass(frozen=True)
class JsonProtocol:
    prompts: Prompts
    constraints: Constraints | None

    def _thinks(self, request: Request) -> bool:
        """Whether the model is told to reason before it acts, for which the schema must then leave room."""
        told = self.prompts.get("react")
        return bool(told) and any(one.role == "system" and str(told) in one.text for one in request.messages)

    def for_call(self, model: Model, request: Request) -> "JsonProtocol":
        """An agent with its own client is measured on its own prompts, without the task's guidance."""
        return self if model.guided and not request.agent else replace(self, constraints=None)

    def encode(self, request: Request) -> Request:
        """A call without tools stays free text, unless it is for the answer or for `lines` of a given form."""
        thinks = self._thinks(request)
        if request.agent and request.agent.no_call:
            request = replace(request, tools=())
        history = [self._as_text(message, thinks) for message in request.messages]
        if (lines := request.lines) and self.constraints:
            history = [_as_lines(m, lines["items"]["pattern"]) if m.role == "assistant" else m for m in history]
            return replace(
                request,
                messages=history,
                schema=_object({"lines": {"type": "array", "minItems": 1, **lines}}),
                stop=["\n\n"],
            )
        if not request.tools and (request.response_format or not (request.is_answer and self.constraints)):
            return replace(request, messages=history)
        offered = [tool["function"] for tool in request.tools]
        system: list[str] = [message.text for message in history if message.role == "system"]
        system.append(self.prompts.render("json_protocol", tools=offered))
        turns = [message for message in history if message.role != "system"]
        begun = any(message.role == "tool" for message in request.messages)
        return replace(
            request,
            messages=[Message("system", "\n\n".join(system)), *self._example(offered, thinks), *turns],
            tools=(),
            tool_choice=None,
            response_format=None,
            schema=self._schema(offered, request, begun=begun, thinks=thinks),
            # A schema allows whitespace after the object, and a small model goes on writing it.
            stop=[*request.stop, "\n\n"] if self.constraints else request.stop,
        )

    def decode(self, reply: Reply, asked: Request) -> Reply:
        """An answer that was cut short stands as far as it got, as free text would. Half a tool call does not."""
        if reply.failure or not reply.text.strip():
            return reply
        whole = _parse(partial(json.loads, strict=False), reply.text)
        value = _parse(_parse_cut_json, reply.text) if whole is None else whole
        match value:
            case {"tool": str(name), "arguments": dict(args)} if whole:
                return replace(reply, text=str(value.get("thought", "")), tool_calls=[{"name": name, "args": args}])
            case {"answer": shaped} if asked.response_format and whole:
                return replace(reply, text=json.dumps(shaped, ensure_ascii=False))
            case {"lines": list(lines)}:
                return replace(reply, text="\n".join(map(str, lines)))
            case {"answer": str(text)}:
                shaped = self.constraints and self.constraints.answer["type"] == "string"
                return replace(reply, text=self.constraints.render(text) if self.constraints and shaped else text)
            case {"answer": dict(fields)} if self.constraints:
                return replace(reply, text=self.constraints.render(fields))
        return replace(reply, failure="model_error")

    def _schema(self, offered: Sequence[Schema], request: Request, *, begun: bool, thinks: bool) -> Schema:
        opening = self.constraints.first_tools if self.constraints and not begun else ()
        opening = [request.tool_choice] if request.tool_choice else opening
        first = [tool for name in opening for tool in offered if tool["name"] == name][:1]
        choices = [_object({"tool": {"const": t["name"]}, "arguments": self._arguments(t)}) for t in first or offered]
        if not first and not request.must_call:
            choices.append(_object({"answer": self._answer(request.response_format)}))
        if thinks:
            # As further choices, since servers put an optional field last, where a thought is of no use.
            choices += [_object({"thought": {"type": "string"}, **choice["properties"]}) for choice in choices]
        return choices[0] if len(choices) == 1 else {"anyOf": choices}

    def _answer(self, response_format: Schema | None) -> Schema:
        if response_format:
            # It will not stand at the top, from where its references count.
            return without_refs(response_format.get("json_schema", {}).get("schema", {"type": "object"}))
        return self.constraints.answer if self.constraints else {"type": "string"}

    def _arguments(self, tool: Schema) -> Schema:
        schema: Schema = tool.get("parameters", {"type": "object"})
        if not self.constraints or "$defs" in schema:
            return schema
        # Of the optional arguments, a guided model fills in those that are constrained, and no others.
        return _object(
            {
                name: self.constraints.arguments.get(name, given)
                for name, given in schema.get("properties", {}).items()
                if name in self.constraints.arguments or name in schema.get("required", ())
            }
        )

    def _example(self, offered: Sequence[Schema], thinks: bool) -> list[Message]:
        if not self.constraints:
            return []
        parts = _TURN.split(self.prompts.render("example", tools=[tool["name"] for tool in offered], thinks=thinks))
        return [Message(role, text.strip()) for role, text in zip(parts[1::2], parts[2::2], strict=True)]

    @staticmethod
    def _as_text(message: Message, thinks: bool) -> Message:
        if message.role == "tool":
            return Message("user", f"Result:\n{message.text}")
        if message.calls:
            calls: list[Any] = [{"tool": call.name, "arguments": call.args} for call in message.calls]
            if thinks and message.text:
                calls[0] = {"thought": message.text, **calls[0]}
            return Message("assistant", "\n".join(json.dumps(call, ensure_ascii=False) for call in calls))
        return message


def _object(properties: dict[str, Schema]) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _parse(parser: Callable[[str], Any], text: str) -> Any:
    try:
        return parser(text)
    except (ValueError, RecursionError):
        return None


def _as_lines(message: Message, pattern: str) -> Message:
    """An earlier reply, as the schema would have had it written."""
    lines = [line for line in message.text.splitlines() if re.match(pattern, line)]
    return Message("assistant", json.dumps({"lines": lines}, ensure_ascii=False))


def _parse_cut_json(text: str) -> Any:
    """The longest start of `text` that is JSON once its open string, lists and objects are closed; else None."""
    closers, in_string, escaped = "", False, False
    for char in text:
        if in_string:
            in_string, escaped = escaped or char != '"', char == "\\" and not escaped
        elif char == '"':
            in_string = True
        elif char in _CLOSERS:
            closers = _CLOSERS[char] + closers
        elif char in _CLOSERS.values():
            if not closers.startswith(char):
                return None
            closers = closers[1:]
    if in_string:
        text = (text[:-1] if escaped else text) + '"'
    while text:
        try:
            return json.loads(text + closers, strict=False)
        except json.JSONDecodeError as error:
            text = text[: min(error.pos, len(text) - 1)]
    return None


def without_refs(schema: Schema) -> Schema:
    """With each `$ref` replaced by what it points to. One that points to a part around itself is dropped."""

    def inlined(part: Any, within: tuple[str, ...]) -> Any:
        if isinstance(part, list):
            return [inlined(item, within) for item in part]
        if not isinstance(part, dict):
            return part
        own = {key: value if key == "$defs" else inlined(value, within) for key, value in part.items()}
        if not isinstance(own.get("$ref"), str) or (ref := own.pop("$ref")) in within:
            return own
        target: Any = schema
        for step in unquote(ref).split("/")[1:]:
            target = target[int(step) if isinstance(target, list) else step.replace("~1", "/").replace("~0", "~")]
        target = inlined(target, (*within, ref))
        return (target if isinstance(target, dict) else {}) | own if own else target

    return dict(inlined(schema, ()))
