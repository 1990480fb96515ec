"""The values of a tool's injected parameters, from the graph that calls it."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, NamedTuple

from langchain_core.runnables import ensure_config
from langchain_core.tools import InjectedToolArg
from pydantic import BaseModel, create_model

from bakeoff.core.errors import BakeoffError
from bakeoff.designs.graph.langgraph_private import graph_state, in_a_graph
from bakeoff.tools.tool import ANY_CALL_ID, Injected, Tool

RUNTIME = "bakeoff_runtime"
"""The argument under which a ToolNode hands over its `ToolRuntime`, which has all that a tool can ask for."""

_ABSENT = object()


class Caller(NamedTuple):
    """What comes with a call beside the model's arguments."""

    call_id: str | None = None
    runtime: Any = None
    """The `ToolRuntime`, where a ToolNode calls."""
    passed: Mapping[str, Any] = {}
    """The injected values that a design's own node passes."""
    takes_commands: bool = False


@cache
def asking_for_runtime() -> type[BaseModel]:
    from langgraph.prebuilt import ToolRuntime

    fields: dict[str, Any] = {RUNTIME: (Annotated[Any, InjectedToolArg, ToolRuntime], None)}
    return create_model("Injected", **fields)


def supply(tool: Tool, caller: Caller, design: str) -> dict[str, Any]:
    wanted = {name: parameter for name, parameter in tool.injected.items() if name not in caller.passed}
    runtime = caller.runtime or (_runtime(caller.call_id) if wanted else None)
    supplied = dict(caller.passed)
    for name, parameter in wanted.items():
        if (value := _value(parameter, runtime)) is not _ABSENT:
            supplied[name] = value
        elif parameter.required:
            lack = {"state": f'its state has no key "{parameter.key}"', "store": "its graph has no store"}
            raise BakeoffError(
                f'design "{design}" cannot give the tool "{tool.name}" its parameter "{name}": '
                f"{lack.get(parameter.kind, 'its node passes none')}. Leave the tool out of that design's `tools`"
            )
    return supplied


def _runtime(call_id: str | None) -> Any:
    """As a ToolNode would make it, for a node of another kind."""
    from langgraph.prebuilt import ToolRuntime
    from langgraph.runtime import Runtime, get_runtime

    config = ensure_config()
    # A design may also be a plain Runnable.
    state, graph = (graph_state(config), get_runtime()) if in_a_graph(config) else ({}, Runtime())
    return ToolRuntime(state, graph.context, config, graph.stream_writer, call_id or ANY_CALL_ID, graph.store)


def _value(parameter: Injected, runtime: Any) -> Any:
    if parameter.kind == "state":
        # A ToolNode may be called with the messages alone.
        state = {"messages": runtime.state} if isinstance(runtime.state, list) else runtime.state
        if parameter.key is None:
            return state
        return (state if isinstance(state, Mapping) else vars(state)).get(parameter.key, _ABSENT)
    store = _ABSENT if runtime.store is None else runtime.store
    values = {"store": store, "call_id": runtime.tool_call_id, "runtime": runtime, "config": ensure_config()}
    return values.get(parameter.kind, _ABSENT)
