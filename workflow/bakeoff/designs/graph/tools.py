"""The recorded tools as LangChain's, which is how a graph's `build` gets them.

This adds what only a graph has: the values of injected parameters, results that are messages or `Command`s, and
`run_together`. Conditions, deadlines and records are those of `episodes/toolbox.py`.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import Annotated, Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import BaseTool, InjectedToolArg
from pydantic import BaseModel, Field, SkipValidation, create_model

from bakeoff.core.loop import start_thread
from bakeoff.designs.graph.chat_model import MeteredModel
from bakeoff.designs.graph.langgraph_private import graph_state, in_a_graph
from bakeoff.episodes.ledger import LANE, Lane, Ledger, calls_among, current, in_thread
from bakeoff.episodes.toolbox import Caller, RecordedTool
from bakeoff.gateway.gateway import TEMPLATE_TOKENS
from bakeoff.tools.tool import ANY_CALL_ID, Injected, Tool, ToolResult

Call = tuple[BaseTool, Mapping[str, Any]]

_RUNTIME = "bakeoff_runtime"
"""The argument under which a ToolNode hands over its `ToolRuntime`, which has all that a tool can ask for."""
_ABSENT = object()
# LangChain passes `_run` nothing but the arguments.
_CALLER: ContextVar[Caller] = ContextVar("caller")


class MeteredTool(BaseTool):
    recorded: SkipValidation[RecordedTool] = Field(exclude=True, repr=False)
    model: SkipValidation[BaseChatModel | None] = Field(default=None, exclude=True, repr=False)
    """Set only for a tool that asks the model."""

    @classmethod
    def of(cls, recorded: RecordedTool, model: BaseChatModel | None, id_arguments: Sequence[str]) -> "MeteredTool":
        tool = recorded.tool
        # LangChain does not validate against a JSON schema, so a call with bad arguments reaches the record.
        return cls(
            name=tool.name,
            description=tool.description,
            args_schema=tool.schema,
            return_direct=tool.return_direct,
            metadata={"id_arguments": id_arguments, "of_environment": recorded.of_environment},
            recorded=recorded,
            model=model if recorded.ask_model else None,
        )

    @property
    def tool(self) -> Tool:
        return self.recorded.tool

    def call(self, args: Mapping[str, Any]) -> ToolResult:
        """For a design that has only the model's arguments to give, and uses only the result's text."""
        return self.recorded.call(args, Caller(injected_values=partial(_injected_values, self.tool)))

    def get_input_schema(self, config: RunnableConfig | None = None) -> Any:
        """What a ToolNode reads to know what to inject. The model is shown `args_schema`."""
        return _asking_for_runtime() if self.tool.injected else super().get_input_schema(config)

    def run(self, tool_input: Any, *values: Any, **options: Any) -> Any:
        with self._model_arguments(tool_input, options.get("tool_call_id")) as args:
            return super().run(args, *values, **options)

    async def arun(self, tool_input: Any, *values: Any, **options: Any) -> Any:
        with self._model_arguments(tool_input, options.get("tool_call_id")) as args:
            return await super().arun(args, *values, **options)

    @contextmanager
    def _model_arguments(self, given: Any, call_id: str | None) -> Iterator[dict[str, Any]]:
        """Parts them from what the graph adds, which goes to `_CALLER`. A text alone is the first argument."""
        args = dict(zip(self.tool.schema["properties"], [given], strict=False) if isinstance(given, str) else given)
        runtime = args.pop(_RUNTIME, None) if self.tool.injected else None
        passed = {name: args.pop(name) for name in self.tool.injected if name in args}
        # Under a ToolNode, only the model can have written those.
        values = partial(_injected_values, self.tool, call_id, runtime, {} if runtime else passed)
        token = _CALLER.set(Caller(call_id, values, takes_commands=True))
        try:
            yield args
        finally:
            _CALLER.reset(token)

    def _run(self, /, **args: Any) -> Any:
        return self._reply(args, _CALLER.get())

    async def _arun(self, /, **args: Any) -> Any:
        caller = _CALLER.get(Caller(injected_values=partial(_injected_values, self.tool)))
        return await in_thread(lambda: self._reply(args, caller))

    def _reply(self, args: Mapping[str, Any], caller: Caller) -> Any:
        result = self.recorded.call(args, caller)
        if not isinstance(result.output, ToolMessage):
            return result.output or result.text
        if caller.call_id is None:
            return result.text
        return result.output.model_copy(
            update={"content": result.text, "tool_call_id": caller.call_id, "name": self.name}
        )


def asking(model: BaseChatModel) -> Callable[[str], str]:
    """For the tools that ask the model. Through the graph's own model, their calls have its roles and callbacks."""
    return lambda prompt: str(model.invoke(prompt).text)


@cache
def _asking_for_runtime() -> type[BaseModel]:
    from langgraph.prebuilt import ToolRuntime

    fields: dict[str, Any] = {_RUNTIME: (Annotated[Any, InjectedToolArg, ToolRuntime], None)}
    return create_model("Injected", **fields)


def _injected_values(
    tool: Tool, call_id: str | None = None, runtime: Any = None, passed: Mapping[str, Any] = {}
) -> dict[str, Any]:
    """Those that a design's own node has `passed`, and the others from a ToolNode's `runtime` or the running graph."""
    wanted = {name: parameter for name, parameter in tool.injected.items() if name not in passed}
    runtime = runtime or (_runtime(call_id) if wanted else None)
    found = {name: _value(parameter, runtime) for name, parameter in wanted.items()}
    return {**passed, **{name: value for name, value in found.items() if value is not _ABSENT}}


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


def run_together(calls: Sequence[Call]) -> list[ToolResult]:
    """Runs them side by side, with the budget and the records of the same calls made in order.

    The results are in the order of the calls. The tools must be those that the design was handed.
    """
    ledger = current()
    return [result for batch in _batches(ledger, calls) for result in _run_batch(ledger, batch)]


def _batches(ledger: Ledger, calls: Sequence[Call]) -> Iterator[list[Call]]:
    """A call to the model joins those before it only if even their worst case leaves it a full allowance.

    A call to the environment goes alone, since what it finds there depends on the order.
    """
    batch: list[Call] = []
    tokens = model_calls = 0
    for tool, args in calls:
        assert isinstance(tool, MeteredTool)
        if tool.recorded.of_environment:
            yield from filter(None, [batch, [(tool, args)]])
            batch, tokens, model_calls = [], 0, 0
            continue
        if isinstance(tool.model, MeteredModel):
            most = tool.model.connection.model.max_output
            spare = ledger.budget.tokens - ledger.tokens - tokens
            if model_calls and (spare < most or ledger.model_calls + model_calls >= ledger.budget.calls):
                yield batch
                batch, tokens, model_calls = [], 0, 0
            # A token is at least a byte.
            tokens += len(json.dumps(args, ensure_ascii=False).encode()) + TEMPLATE_TOKENS + most
            model_calls += 1
        batch.append((tool, args))
    if batch:
        yield batch


def _run_batch(ledger: Ledger, batch: list[Call]) -> list[ToolResult]:
    def run(tool: BaseTool, args: Mapping[str, Any], lane: Lane) -> ToolResult:
        assert isinstance(tool, MeteredTool)
        with ledger.running(lane):
            return tool.call(args)

    made = len(calls_among(LANE.get().past()))
    lanes = [ledger.branch() for _ in batch]
    for number, lane in enumerate(lanes):
        lane.place = (*lane.place, made, number)
    futures = [start_thread(partial(run, *call, lane)) for call, lane in zip(batch, lanes, strict=True)]
    # Where one fails, the others still end, and are recorded.
    wait(futures)
    return [future.result() for future in futures]
