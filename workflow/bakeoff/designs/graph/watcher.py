"""Seeing what a design calls beside the model and the tools that it was handed."""

import time
from contextvars import ContextVar
from typing import Any, NamedTuple
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import ToolMessage
from langchain_core.tracers.context import register_configure_hook
from langgraph.errors import GraphBubbleUp
from langgraph.types import Command

from bakeoff.core.health import IGNORED
from bakeoff.core.tables import Row
from bakeoff.designs.graph.chat_model import METERED
from bakeoff.designs.graph.state_keys import as_text
from bakeoff.episodes.ledger import LANE, Ledger, note
from bakeoff.episodes.toolbox import IN_HANDED_TOOL, record_tool_call
from bakeoff.tools.tool import ToolResult


class _Begun(NamedTuple):
    row: Row
    name: str
    args: dict[str, Any]
    time: float


class Watcher(BaseCallbackHandler):
    """The journal has none of these calls, so an episode that makes one is kept whole."""

    run_inline = raise_error = True
    ignore_chain = True

    def __init__(self, ledger: Ledger, tools_fail: bool) -> None:
        """`tools_fail` under a condition that makes the handed tools fail, and cannot reach a design's own."""
        self._ledger, self._tools_fail = ledger, tools_fail
        self._tools: dict[UUID, _Begun] = {}
        self._models: dict[UUID, int] = {}

    def on_llm_start(self, serialized: Any, prompts: Any, *, run_id: UUID, **given: Any) -> None:
        self._ledger.owner.check()
        if (given.get("invocation_params") or {}).get("_type") != METERED:
            self.on_other_model(run_id)

    def on_chat_model_start(self, serialized: Any, messages: Any, *, run_id: UUID, **given: Any) -> None:
        self.on_llm_start(serialized, messages, run_id=run_id, **given)

    def on_other_model(self, run_id: UUID) -> None:
        self._models[run_id] = len(_model_calls())

    def on_llm_end(self, response: Any, *, run_id: UUID, **_: Any) -> None:
        """A design's own model class that only passes the call on to the handed one is metered."""
        if run_id in self._models and self._models.pop(run_id) == len(_model_calls()):
            self._ledger.repeats = False
            note("unmetered")

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self.on_llm_end(None, run_id=run_id)

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, *, run_id: UUID, **given: Any) -> None:
        if "of_environment" not in (given.get("metadata") or {}) and not IN_HANDED_TOOL.get():
            self._ledger.owner.check()
            inputs = given.get("inputs")
            self.on_own_tool(run_id, serialized["name"], {"input": input_str} if inputs is None else inputs)

    def on_own_tool(self, run_id: UUID, name: str, args: dict[str, Any]) -> None:
        self._ledger.repeats = False
        if self._tools_fail:
            note(f"{IGNORED}: tool_failure")
        self._tools[run_id] = _Begun(self._ledger.enter(), name, args, time.perf_counter())

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        if isinstance(output, Command):
            update = output.update if isinstance(output.update, dict) else {}
            output = update.get("messages") or update or output.goto
        self._record(
            run_id, ToolResult(as_text(output), not isinstance(output, ToolMessage) or output.status != "error")
        )

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        # An interrupted tool is run again when the graph resumes.
        if not isinstance(error, GraphBubbleUp):
            self._record(run_id, ToolResult.failed(str(error)))

    def _record(self, run_id: UUID, result: ToolResult) -> None:
        if begun := self._tools.pop(run_id, None):
            # The calls that it made itself have their own seconds.
            rows = LANE.get().entries
            seconds = time.perf_counter() - begun.time if rows[-1] is begun.row else 0.0
            record_tool_call(self._ledger, begun.name, begun.args, result, "recorded", seconds, begun.row)


def _model_calls() -> list[Row]:
    return [row for row in LANE.get().rows() if "journal_key" in row]


WATCHER: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
# Unlike a callback in the graph's config, this also reaches a call that is given a config of its own.
register_configure_hook(WATCHER, inheritable=True)
