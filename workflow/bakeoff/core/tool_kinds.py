"""From whatever a user gives as tools to `Tool`s."""

import inspect
from collections.abc import Iterable, Mapping
from copy import copy
from typing import Any

from bakeoff.core.langchain_terms import loaded
from bakeoff.core.loop import settled
from bakeoff.core.tool import Guard, Tool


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
    return isinstance(given, loaded("langchain_core.tools.base", "BaseTool"))


def _as_tool(given: Any, name: str | None) -> Tool:
    if _is_langchains(given):
        from bakeoff.core.langchain_tool import LangChainTool

        return LangChainTool(given, as_released=name is not None)
    if not inspect.isroutine(given.function if isinstance(given, Tool) else given):
        hint = ". To call it, put () after its name" * inspect.isclass(given)
        raise TypeError(
            f"the tool {name or given!s:.80} should be a plain function or method, a LangChain tool, "
            f"or a list of those; neither a class nor a partial{hint}"
        )
    if isinstance(given, Tool):
        return copy(given)
    return Tool(given, name=getattr(given, "name", name), description=getattr(given, "description", None))
