"""Each kind of tool that a user may give, as a `Tool`: a function, one of LangChain's, a toolkit, a list of them.

LangChain is imported only once one of its tools has been given.
"""

import inspect
import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ValidationError, create_model

from bakeoff.core.errors import BakeoffError
from bakeoff.core.loop import settled
from bakeoff.tools.tool import (
    ANY_CALL_ID,
    BadArguments,
    Guard,
    Injected,
    Schema,
    Tool,
    as_injected,
    class_if_loaded,
    injected_into,
    types_of,
)

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool
    from pydantic import v1

# Of JSON-RPC.
_INVALID_PARAMS = -32602


def as_tools(given: Any, guard: Guard, name: str | None = None) -> list[Tool]:
    """`given` is a tool, a toolkit or MCP client, or a list or dict of those. `name` is config.yaml's for it."""
    with guard():
        given = settled(given)
        if hasattr(given, "get_tools") and not inspect.isclass(given):
            return as_tools(given.get_tools(), guard)
        if not _is_langchains(given) and isinstance(given, Iterable) and not isinstance(given, str):
            members = given.values() if isinstance(given, Mapping) else given
            tools = [tool for member in members for tool in as_tools(member, guard)]
            # The order of a set differs from run to run, and each order is another request.
            return sorted(tools, key=lambda tool: tool.name) if isinstance(given, set | frozenset) else tools
        tool = _as_tool(given, name)
        tool.guard = guard
        _ = tool.schema
        return [tool]


def _is_langchains(given: object) -> bool:
    return isinstance(given, class_if_loaded("langchain_core.tools.base", "BaseTool"))


def _as_tool(given: Any, name: str | None) -> Tool:
    if _is_langchains(given):
        return LangChainTool(given)
    if not inspect.isroutine(given.function if isinstance(given, Tool) else given):
        hint = ". To call it, put () after its name" * inspect.isclass(given)
        raise TypeError(
            f"the tool {name or given!s:.80} should be a plain function or method, a LangChain tool, "
            f"or a list of those; neither a class nor a partial{hint}"
        )
    if isinstance(given, Tool):
        return copy(given)
    return Tool(given, name=getattr(given, "name", name), description=getattr(given, "description", None))


class LangChainTool(Tool):
    """It runs through its own `run`, with its own schema and error handling."""

    def __init__(self, tool: "BaseTool") -> None:
        self._tool = tool
        function = getattr(tool, "func", None) or getattr(tool, "coroutine", None) or _method_of(tool)
        self.of_mcp |= str(getattr(function, "__module__", "")).startswith("langchain_mcp_adapters")
        super().__init__(function, False if self.of_mcp else None, name=tool.name, description=tool.description or None)
        self.return_direct = tool.return_direct
        self.is_async = self.is_async or function is getattr(tool, "coroutine", None)

    @cached_property
    def _inferred_arguments(self) -> type[BaseModel]:
        """The arguments of a subclass that has no `args_schema`."""
        from langchain_core.utils.pydantic import get_fields

        fields: dict[str, Any] = {
            name: (field.annotation, field)
            for name, field in get_fields(self._tool.get_input_schema()).items()
            if name in self.schema["properties"]
        }
        return create_model("Arguments", **fields)

    @cached_property
    def injected(self) -> dict[str, Injected]:
        from langchain_core.tools.base import get_all_basemodel_annotations
        from langchain_core.utils.pydantic import get_fields

        found: dict[str, Injected] = {}
        # As in LangChain, annotations that only a type checker can resolve leave the schema to say it all.
        with suppress(NameError):
            found |= injected_into(self.function) if inspect.isroutine(self.function) else {}
        if isinstance(schema := self._tool.args_schema, type):
            required = {name for name, field in get_fields(schema).items() if _is_required(field)}
            hints = get_all_basemodel_annotations(schema)
            found |= {name: kind for name, hint in hints.items() if (kind := as_injected(hint, name in required))}
        # ToolNode goes by this name alone, and the MCP adapter relies on that.
        if "runtime" in found:
            found["runtime"] = found["runtime"]._replace(kind="runtime")
        return found

    @cached_property
    def needs_graph(self) -> bool:
        """Every MCP tool takes the runtime, and does without it."""
        return not self.of_mcp and super().needs_graph

    @cached_property
    def schema(self) -> Schema:
        from langchain_core.utils.function_calling import convert_to_openai_tool

        told: Schema = {"properties": {}} | convert_to_openai_tool(self._tool)["function"]["parameters"]
        told["properties"] = {name: part for name, part in told["properties"].items() if name not in self.injected}
        if "required" in told:
            told["required"] = [name for name in told["required"] if name not in self.injected]
        return told

    def _coerced(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """A plan's steps give every argument as text, and models write the id 709 as readily as "709"."""
        coerced = dict(args)
        for name, value in args.items():
            if name not in self.schema["properties"]:
                continue
            types = types_of(self.schema["properties"][name])
            if value is None and "null" not in types:
                del coerced[name]
            elif isinstance(value, str) and not types & {"string", None}:
                with suppress(ValueError):
                    coerced[name] = json.loads(value)
            elif type(value) in (int, float) and types - {"null"} == {"string"}:
                coerced[name] = str(value)
        return coerced

    def canonical(self, args: Mapping[str, Any]) -> Mapping[str, Any]:
        defaults = {name: part["default"] for name, part in self.schema["properties"].items() if "default" in part}
        return defaults | self._coerced(args)

    def _checked(self, args: Mapping[str, Any]) -> dict[str, Any]:
        args, schema = self._coerced(args), self._tool.args_schema
        if isinstance(schema, type):
            return args
        # LangChain itself checks nothing against a JSON schema, or where there is none.
        if missing := [name for name in self.schema.get("required", ()) if name not in args]:
            raise BadArguments("; ".join(f"{name}: field required" for name in missing))
        known = {name: value for name, value in args.items() if name in self.schema["properties"]}
        if schema is None and not hasattr(self._tool, "func"):
            validated = self._inferred_arguments.model_validate(known)
            return {name: getattr(validated, name) for name in known}
        return args if self.of_mcp or self.schema.get("additionalProperties") else known

    def _run(self, args: dict[str, Any], supplied: Mapping[str, Any], call_id: str | None) -> object:
        from langchain_core.runnables import ensure_config
        from pydantic import v1

        tool = self._tool
        args |= {name: value for name, value in supplied.items() if self.injected[name].kind != "config"}
        # Given an id, LangChain makes a message of the result, and only that holds a status or an artifact.
        as_message = tool.handle_tool_error or tool.handle_validation_error or tool.response_format != "content"
        call_id = (call_id or ANY_CALL_ID) if as_message or self.injected else None
        # Without the graph's callbacks, which have heard of this call from the handed tool.
        options: dict[str, Any] = {"config": ensure_config(), "tool_call_id": call_id}
        try:
            return settled(tool.arun(args, **options) if self.is_async else tool.run(args, **options))
        except (ValidationError, v1.ValidationError) as error:
            if not _is_from_schema(error, tool.args_schema):
                raise
            if faults := [fault for fault in error.errors() if fault["loc"] and fault["loc"][0] in self.injected]:
                where = ".".join(map(str, faults[0]["loc"]))
                raise BakeoffError(
                    f'the tool "{self.name}" does not take what the design\'s graph has for it ({where}: '
                    f"{faults[0]['msg'].lower()}); offer it only to designs with such a state, through their `tools`"
                ) from None
            raise BadArguments.of(error) from None
        except Exception as error:
            if is_refusal_of_arguments(error):
                raise BadArguments(error) from None
            raise


def is_refusal_of_arguments(error: Exception) -> bool:
    """Whether an MCP server has refused a call's arguments, which is the model's to mend."""
    refusal: Any = error
    return (
        isinstance(error, class_if_loaded("mcp.shared.exceptions", "McpError"))
        and refusal.error.code == _INVALID_PARAMS
    )


def _method_of(tool: "BaseTool") -> Callable[..., object]:
    """LangChain demands a `_run` of every subclass, so an async tool often has one that only raises."""
    from langchain_core.tools import BaseTool

    only_raises = "NotImplementedError" in inspect.unwrap(tool._run).__code__.co_names
    return tool._arun if only_raises and type(tool)._arun is not BaseTool._arun else tool._run


def _is_required(field: Any) -> bool:
    return bool(field.is_required() if hasattr(field, "is_required") else field.required)


def _is_from_schema(error: "ValidationError | v1.ValidationError", schema: object) -> bool:
    """Whether it is about the arguments, and not about something that the tool's own code validates."""
    if not isinstance(error, ValidationError):
        return error.model is schema
    is_model = isinstance(schema, type) and issubclass(schema, BaseModel)
    return is_model and error.title == (schema.model_config.get("title") or schema.__name__)  # type: ignore[attr-defined]
