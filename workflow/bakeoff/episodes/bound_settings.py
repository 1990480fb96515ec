"""What a design binds to the model: the part that goes into the request, and the names of the rest."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from langchain_core.utils.function_calling import convert_to_json_schema, convert_to_openai_tool

from bakeoff.models.calls import Reply, Request
from bakeoff.study.model_config import Model
from bakeoff.tools.tool import Schema

_HANDLED = {"tools", "tool_choice", "parallel_tool_calls", "response_format", "format", "answer", "lines", "stream"}
_FREE_CHOICE, _ANY_TOOL = (None, False, "auto", "none"), (True, "any", "required")


def schema_format(schema: Any, strict: bool | None = None) -> Schema:
    """From a pydantic class, a TypedDict or a JSON schema."""
    if isinstance(schema, dict) and not schema.keys() & {"title", "name", "function"}:
        schema = {"title": "reply", **schema}
    whole = convert_to_json_schema(schema, strict=strict)
    named = {"name": whole["title"], "schema": whole, **({"strict": True} if strict else {})}
    return {"type": "json_schema", "json_schema": named}


def _response_format(bound: Mapping[str, Any]) -> Schema | None:
    """`format` is Ollama's word for it."""
    match bound.get("response_format") or bound.get("format"):
        case None | "" | {"type": "text"}:
            return None
        case "json":
            return {"type": "json_object"}
        case {"type": "json_object" | "json_schema"} as given:
            return dict(given)
        case schema:
            return schema_format(schema)


def with_settings(request: Request, bound: Mapping[str, Any]) -> Request:
    tools = [
        tool if isinstance(tool, dict) and "function" in tool else convert_to_openai_tool(tool)
        for tool in bound.get("tools") or ()
    ]
    choice = bound.get("tool_choice")
    if isinstance(choice, Mapping):
        choice = choice.get("function", choice).get("name") or choice.get("type")
    must_call = bool(tools) and choice not in _FREE_CHOICE
    named = choice if must_call and choice not in _ANY_TOOL else None
    if named and named not in (offered := [tool["function"]["name"] for tool in tools]):
        raise NameError(f'tool_choice names "{named}", but the tools are {", ".join(offered)}')
    return replace(
        request, tools=tools or (), must_call=must_call, tool_choice=named, response_format=_response_format(bound)
    )


def not_honoured(bound: Mapping[str, Any], model: Model, request: Request, reply: Reply) -> Iterator[str]:
    """Decoding is the config's, where the freeze and the report can see it. A limit on calls shows in the reply."""
    holds = {"temperature": model.temperature, "strict": False, "model": model.name, "n": 1}
    holds |= dict.fromkeys(("max_tokens", "max_completion_tokens", "num_predict"), model.max_output)
    for name, value in bound.items():
        if name not in _HANDLED and not name.startswith("ls_") and value not in (None, holds.get(name)):
            yield name
    # A server that cannot force a call has lost nothing if the model makes it anyway.
    yield from (name for name in reply.unhonoured if name != "tool_choice")
    called = [call["name"] for call in reply.tool_calls]
    if reply.failure or reply.cut_short:
        return
    skipped = request.must_call and (not called or request.tool_choice not in (None, *called))
    if skipped or (called and bound.get("tool_choice") == "none"):
        yield "tool_choice"
    if len(called) > 1 and bound.get("parallel_tool_calls") is False:
        yield "parallel_tool_calls"
