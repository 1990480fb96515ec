"""LangChain's and LangGraph's conventions for tools, recognised without importing either, which takes a second."""

import inspect
import json
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, get_args, get_origin

Kind = Literal["state", "store", "call_id", "runtime", "config", "design"]

_MARKS: dict[Kind, tuple[str, str]] = {
    "state": ("langgraph.prebuilt.tool_node", "InjectedState"),
    "store": ("langgraph.prebuilt.tool_node", "InjectedStore"),
    "call_id": ("langchain_core.tools.base", "InjectedToolCallId"),
    "runtime": ("langgraph.prebuilt.tool_node", "ToolRuntime"),
    "config": ("langchain_core.runnables.config", "RunnableConfig"),
    "design": ("langchain_core.tools.base", "InjectedToolArg"),
}
_ACCESSORS = {"interrupt", "get_config", "ensure_config", "get_runtime", "get_store", "get_stream_writer"}


class Injected(NamedTuple):
    """A parameter that the model is not shown. One of the kind `design` is passed by the design's own node."""

    kind: Kind
    required: bool
    key: str | None = None
    """Set where it is one key of the state."""


def loaded(module: str, name: str) -> tuple[type[Any], ...]:
    """The class, for `isinstance` or `except`. If its module was never imported, nothing can be of it."""
    return (found,) if (found := getattr(sys.modules.get(module), name, None)) else ()


def graph_signals() -> tuple[type[Exception], ...]:
    """What `interrupt()` and its like raise, for the graph to catch."""
    return loaded("langgraph.errors", "GraphBubbleUp")


def _parts(hint: Any) -> Iterator[Any]:
    yield get_origin(hint) or hint
    for inner in get_args(hint):
        yield from _parts(inner)


def injected(hint: Any, required: bool) -> Injected | None:
    for kind, mark in _MARKS.items():
        for part in _parts(hint):
            if any(base in loaded(*mark) for base in (part if isinstance(part, type) else type(part)).__mro__):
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


def missed_the_graph(error: BaseException) -> bool:
    """Whether one of those functions raised it, as they do outside a graph."""
    return any(
        frame.f_code.co_name in _ACCESSORS and frame.f_globals.get("__name__", "").startswith("langgraph.")
        for frame, _ in traceback.walk_tb(error.__traceback__)
    )


def is_graph_output(value: object) -> bool:
    """A `ToolMessage`, a `Command`, or a list of them."""
    parts = value if isinstance(value, list) and value else [value]
    return all(isinstance(part, loaded("langchain_core.messages.tool", "ToolOutputMixin")) for part in parts)


def _is_command(value: object) -> bool:
    return isinstance(value, loaded("langgraph.types", "Command"))


def replies(output: Any) -> list[Any]:
    """The `ToolMessage`s in it that the model reads as the call's result."""
    from langchain_core.messages import ToolMessage, convert_to_messages

    if isinstance(output, list):
        return [reply for part in output for reply in replies(part)]
    if not _is_command(output):
        return [output]
    # A handoff passes on the whole history, with the results of earlier calls.
    return [found for found in convert_to_messages(_messages_of(output)) if isinstance(found, ToolMessage)][-1:]


def _messages_of(command: Any) -> list[Any]:
    messages = command.update.get("messages", []) if isinstance(command.update, Mapping) else command.update
    return messages if isinstance(messages, list) else [messages] * hasattr(messages, "content")


def steers(output: Any) -> bool:
    """Whether it holds a `Command` that does more than reply."""
    if isinstance(output, list):
        return any(map(steers, output))
    if not _is_command(output):
        return False
    keys = output.update.keys() - {"messages"} if isinstance(output.update, Mapping) else ()
    return bool(output.goto or output.graph or keys) or not len(_messages_of(output)) == len(replies(output)) == 1


def text_of(content: str | list[Any]) -> str:
    """A block that is no text, such as an image, is only named."""
    if isinstance(content, str):
        return content
    if not (content and all(isinstance(block, Mapping) for block in content)):
        return json.dumps(content, ensure_ascii=False)
    return "\n".join(block["text"] if block.get("type") == "text" else f"[{block.get('type')}]" for block in content)
