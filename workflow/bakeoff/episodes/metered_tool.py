"""The tools that a design is handed: every call is recorded, and one that cannot be replayed is journalled."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp
from pydantic import Field, SkipValidation

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_text
from bakeoff.core.loop import on_the_shared_loop
from bakeoff.core.tables import Row
from bakeoff.episodes.injection import RUNTIME, Caller, asking_for_runtime, supply
from bakeoff.episodes.ledger import EpisodeOver, Ledger, current, in_thread
from bakeoff.gateway.journal import Journal
from bakeoff.provenance.files import Dependence
from bakeoff.tools.calling import NO_EVIDENCE, Deadline, find_standing, load_result, store_result, within
from bakeoff.tools.tool import Tool, ToolResult, steers

# Where a result came from. Replay lets a `recorded` one stand, and makes all the others again.
Origin = Literal["tool", "environment", "recorded", "unknown", "failure", "distractor"]

STUB = ToolResult("Done.")

IN_HANDED_TOOL = ContextVar("in a handed tool", default=False)
"""Such a tool may be LangChain's, whose callbacks must not record the call again."""
# LangChain passes `_run` nothing but the arguments.
_CALLER: ContextVar[Caller] = ContextVar("caller")


def _as_recorded(args: Mapping[str, Any]) -> str:
    return json.dumps(args, ensure_ascii=False, sort_keys=True, default=str)


def record_tool_call(
    ledger: Ledger,
    name: str,
    args: Mapping[str, Any],
    result: ToolResult,
    origin: Origin,
    seconds: float = 0.0,
    row: Row | None = None,
) -> None:
    ledger.record(
        {
            "tool": name,
            "args": _as_recorded(args),
            "ok": result.ok,
            "result": result.text,
            "result_hash": hash_text(result.text),
            "origin": origin,
            "seconds": seconds,
        },
        row,
    )


class MeteredTool(BaseTool):
    tool: SkipValidation[Tool] = Field(exclude=True, repr=False)
    journal: SkipValidation[Journal] = Field(exclude=True, repr=False)
    files: SkipValidation[Dependence] = Field(exclude=True, repr=False)
    fails: SkipValidation[Callable[..., bool]] = Field(exclude=True, repr=False)
    """Whether the condition makes a call fail, given the question's id, the repeat, the tool and the arguments."""
    timeout: float
    model: SkipValidation[BaseChatModel | None] = Field(default=None, exclude=True, repr=False)
    """Set only for a tool that asks the model."""
    of_environment: bool = False
    """If set, `tool` only describes it: a call goes to the tool of that name in the episode's own environment."""
    stubbed: bool = False
    """If set, the tool does not run, and each call gives `STUB`."""

    def get_input_schema(self, config: RunnableConfig | None = None) -> Any:
        """What a ToolNode reads to know what to inject. The model is shown `args_schema`."""
        return asking_for_runtime() if self.tool.injected else super().get_input_schema(config)

    def run(self, tool_input: Any, *values: Any, **options: Any) -> Any:
        with self._called(tool_input, options.get("tool_call_id")) as args:
            return super().run(args, *values, **options)

    async def arun(self, tool_input: Any, *values: Any, **options: Any) -> Any:
        with self._called(tool_input, options.get("tool_call_id")) as args:
            return await super().arun(args, *values, **options)

    @contextmanager
    def _called(self, given: Any, call_id: str | None) -> Iterator[dict[str, Any]]:
        """Parts the model's arguments from what the graph adds. A text alone is the first argument."""
        args = dict(zip(self.tool.schema["properties"], [given], strict=False) if isinstance(given, str) else given)
        runtime = args.pop(RUNTIME, None) if self.tool.injected else None
        passed = {name: args.pop(name) for name in self.tool.injected if name in args}
        # Under a ToolNode, only the model can have written those.
        token = _CALLER.set(Caller(call_id, runtime, {} if runtime else passed, takes_commands=True))
        try:
            yield args
        finally:
            _CALLER.reset(token)

    def _run(self, /, **args: Any) -> Any:
        return self._reply(args, _CALLER.get())

    async def _arun(self, /, **args: Any) -> Any:
        caller = _CALLER.get(Caller())
        return await in_thread(lambda: self._reply(args, caller))

    def _reply(self, args: Mapping[str, Any], caller: Caller) -> Any:
        result = self._call(args, caller)
        if not isinstance(result.output, ToolMessage):
            return result.output or result.text
        if caller.call_id is None:
            return result.text
        return result.output.model_copy(
            update={"content": result.text, "tool_call_id": caller.call_id, "name": self.name}
        )

    def call(self, args: Mapping[str, Any]) -> ToolResult:
        """For a design that has only the model's arguments to give, and uses only the result's text."""
        return self._call({name: value for name, value in args.items() if name not in self.tool.injected}, Caller())

    def _call(self, args: Mapping[str, Any], caller: Caller) -> ToolResult:
        ledger = current()
        if self.tool.is_async and on_the_shared_loop():
            ledger.fatal = BakeoffError(f'the tool "{self.name}" is async; in an async node, await its ainvoke()')
            raise ledger.fatal
        # An environment's calls are recorded in the order in which they ran, from whichever thread they come.
        with ledger.in_order() if self.of_environment else nullcontext(), ledger.calling(tool=True):
            inside = IN_HANDED_TOOL.set(True)
            try:
                origin, result, seconds = self._serve(ledger, args, caller)
                if not caller.takes_commands and steers(result.output):
                    raise BakeoffError(
                        f'design "{ledger.episode.key.design}" cannot follow the Command that the tool "{self.name}" '
                        "returns, which needs a ToolNode. Leave the tool out of that design's `tools`"
                    )
            except (EpisodeOver, GraphBubbleUp):
                raise
            except Exception as error:
                ledger.fatal = error
                raise
            finally:
                IN_HANDED_TOOL.reset(inside)
            record_tool_call(ledger, self.name, args, result, "distractor" if self.tool.distractor else origin, seconds)
        return result

    def _serve(self, ledger: Ledger, args: Mapping[str, Any], caller: Caller) -> tuple[Origin, ToolResult, float]:
        episode = ledger.episode
        if ledger.fatal:
            raise ledger.fatal
        supplied = supply(self.tool, caller, episode.key.design)
        if self.stubbed:
            return "recorded", STUB, 0.0
        if self.fails(episode.question_id, episode.key.repeat, self.tool, args):
            return "failure", NO_EVIDENCE, 0.0
        if self.of_environment:
            assert ledger.environment
            result, seconds = ledger.environment.timed_call(self.name, args, supplied, caller.call_id)
            return "environment" if ledger.environment.replayable else "recorded", result, seconds
        deadline = Deadline(self.timeout, self.name, episode.question_id)
        run = partial(within, deadline, partial(_timed, self.tool, args, supplied, caller.call_id))
        if self.model:
            # The model's call has its own record, with its tokens and its time.
            prompt, _ = run()
            return "recorded", ToolResult(str(self.model.invoke(prompt.text).text)) if prompt.ok else prompt, 0.0
        if self.tool.needs_graph:
            # The journal can stand in neither for what it reads in the graph, nor for what it writes to the store.
            ledger.repeats = False
            return "recorded", *run()
        if self.tool.deterministic:
            return "tool", *run()
        key = ledger.journal_key([self.name, self.tool.version, args])
        key, stored = find_standing(self.journal, key, self.files)
        if stored:
            return "recorded", load_result(stored), stored["seconds"]
        result, seconds = run()
        if stored := store_result(result):
            self.journal.put(key, episode.question_id, stored | {"seconds": seconds} | self.files.mark)
            self.journal.sync()
        else:
            ledger.repeats = False
        return "recorded", result, seconds


def _timed(call: Callable[..., ToolResult], *values: Any) -> tuple[ToolResult, float]:
    began = time.perf_counter()
    return call(*values), time.perf_counter() - began
