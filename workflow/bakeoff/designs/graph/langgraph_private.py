"""All that rests on LangGraph's insides. pyproject.toml bounds its version for this."""

import asyncio
import inspect
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext, suppress
from contextvars import Context
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from langchain_core.runnables import utils as runnable_utils
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.runnables.config import ContextThreadPoolExecutor
from langchain_core.tools import BaseTool, StructuredTool, Tool
from langgraph._internal._constants import (
    CONFIG_KEY_CACHE,
    CONFIG_KEY_CHECKPOINTER,
    CONFIG_KEY_READ,
    CONFIG_KEY_RUNNER_SUBMIT,
)
from langgraph.constants import START
from langgraph.pregel import Pregel

from bakeoff.core.loop import start_thread
from bakeoff.designs.graph.state_keys import WHOLE
from bakeoff.episodes.ledger import CURRENT, Lane, Ledger, current


def _submit(run: Callable[..., Any], task: Any, *args: Any, **options: Any) -> Any:
    """Starts one of the tasks of a step in a lane of its own. LangGraph calls it for each, in the graph's order."""
    ledger, metadata = current(), task.config["metadata"]
    step = metadata["langgraph_checkpoint_ns"].rpartition("|")[0], metadata["langgraph_step"]
    # A @task of the functional API starts when it is called, and not with a step.
    lane = ledger.branch(step, at_once=not options.get("__next_tick__"))
    given = {name: value for name, value in options.items() if not name.startswith("__")}
    start = _as_task if inspect.iscoroutinefunction(run) else _in_thread
    return start(ledger, lane, lambda: run(task, *args, **given))


class _Outcome(Future[Any]):
    """Where several branches fail, the first ends the graph, which can then no longer save the others' failures."""

    def add_done_callback(self, save: Callable[[Future[Any]], object]) -> None:
        def unless_ended(future: Future[Any]) -> None:
            with suppress(RuntimeError):
                save(future)

        super().add_done_callback(unless_ended)


def _in_thread(ledger: Ledger, lane: Lane, run: Callable[[], Any]) -> Future[Any]:
    def serve() -> Any:
        try:
            with ledger.running(lane):
                return run()
        except BaseException:
            ledger.await_others(lane)
            raise

    return start_thread(serve, _Outcome())


def _as_task(ledger: Ledger, lane: Lane, run: Callable[[], Any]) -> asyncio.Future[Any]:
    async def serve() -> Any:
        try:
            with ledger.running(lane):
                return await run()
        except Exception:
            await asyncio.to_thread(ledger.await_others, lane)
            raise

    return asyncio.shield(ledger.owner.as_task(serve()))


SIDE_BY_SIDE: dict[str, Any] = {CONFIG_KEY_RUNNER_SUBMIT: lambda: _submit}
"""For `configurable`. The graph's tasks then overlap whatever `max_concurrency` says."""
SAVER, CACHE = CONFIG_KEY_CHECKPOINTER, CONFIG_KEY_CACHE
"""Keys of `configurable`, whose values take the place of what the graph was compiled with."""


class _InTurn(int):
    """Tells bakeoff's own `max_concurrency` from a design's."""


IN_TURN = _InTurn(1)
"""For `max_concurrency`. What `batch`, `RunnableParallel` and ToolNode would run side by side takes turns, since it
has no lanes, but its seconds count as if it did not."""


def _at_once(group: Any, limit: object) -> AbstractContextManager[None]:
    if limit is not IN_TURN or (ledger := CURRENT.get(None)) is None:
        return nullcontext()
    return ledger.as_if_at_once(vars(group).setdefault("bakeoff_began", ledger.clock()))


def _submit_in_turn(pool: Any, function: Any, /, *args: Any, **kwargs: Any) -> Future[Any]:
    # LangGraph's own background work comes with a context to run in.
    is_background = isinstance(getattr(function, "__self__", None), Context)
    timing = _at_once(pool, None if is_background else pool._max_workers)

    def run() -> Any:
        with timing:
            return function(*args, **kwargs)

    return _SUBMIT(pool, run)


def _gate_in_turn(semaphore: asyncio.Semaphore, coroutine: Any) -> Any:
    timing = _at_once(semaphore, semaphore._value)

    async def run() -> Any:
        async with semaphore:
            with timing:
                return await coroutine

    return run()


_SUBMIT = ContextThreadPoolExecutor.submit
ContextThreadPoolExecutor.submit = _submit_in_turn  # type: ignore[assignment,method-assign]
runnable_utils.gated_coro = _gate_in_turn  # type: ignore[assignment]


def parts(runnable: Any) -> Iterator[Any]:
    """The runnable with all that it is seen to hold: nodes, conditions, graphs inside it, and their tools."""
    yield runnable
    inner = [*getattr(runnable, "steps", ()), *getattr(runnable, "tools_by_name", {}).values()]
    inner += getattr(getattr(runnable, "mapper", runnable), "steps__", {}).values()
    if isinstance(runnable, Pregel):
        branches = getattr(getattr(runnable, "builder", None), "branches", {})
        inner = [node.bound for node in runnable.nodes.values()]
        inner += [branch.path for named in branches.values() for branch in named.values()]
    elif isinstance(bound := getattr(runnable, "bound", None), Runnable):
        inner = [bound]
    for part in inner:
        yield from parts(part)


def unwrapped(runnable: Any) -> Any:
    """Without what `bind`, `with_retry` and their like put around it."""
    return unwrapped(runnable.bound) if isinstance(runnable, RunnableBindingBase) else runnable


def main_graph(runnable: Any) -> Pregel[Any] | None:
    """The graph that it is, or the only one in its chain."""
    runnable = unwrapped(runnable)
    graphs = [step for step in map(unwrapped, getattr(runnable, "steps", [runnable])) if isinstance(step, Pregel)]
    return graphs[0] if len(graphs) == 1 else None


def is_async(part: Any) -> bool:
    """Whether it runs only when awaited."""
    if isinstance(part, BaseTool) and not isinstance(part, StructuredTool | Tool):
        return type(part)._arun is not BaseTool._arun
    awaited = getattr(part, "afunc", None) or getattr(part, "coroutine", None)
    return awaited is not None and getattr(part, "func", None) is None


def input_types(graph: Runnable[Any, Any]) -> dict[str, Any]:
    """By key of the state, or under `WHOLE` for an input that declares no keys."""
    if builder := getattr(graph, "builder", None):
        channels = builder.schemas[builder.input_schema]
    else:
        channels = {WHOLE: getattr(graph, "channels", {}).get(START)}
    return {name: getattr(channel, "ValueType", None) for name, channel in channels.items()}


def in_a_graph(config: RunnableConfig) -> bool:
    return CONFIG_KEY_READ in config["configurable"]


def graph_state(config: RunnableConfig) -> Any:
    """The state of the graph whose node is running, without the channels that stand for its edges."""
    read = config["configurable"][CONFIG_KEY_READ]
    _, channels, *_ = read.args
    return read([name for name in channels if ":" not in name and not name.startswith("__")])


def nodes() -> list[str]:
    """From the node of the design's own graph to the running one, through any graphs inside it."""
    namespace = str(ensure_config().get("metadata", {}).get("langgraph_checkpoint_ns", ""))
    return [part.partition(":")[0] for part in namespace.split("|")]
