"""One episode's thread through a graph: each turn as a run of it, and what its exceptions mean.

An exception that a reply may have caused ends the episode, since every rerun would read that reply again. Any other
stops the job.
"""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.exceptions import OutputParserException
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, convert_to_messages
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.tools import BaseTool, ToolException
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.errors import GraphRecursionError, InvalidUpdateError
from langgraph.graph import add_messages
from langgraph.pregel import Pregel
from langgraph.types import Command, Interrupt
from pydantic import ValidationError

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_value
from bakeoff.core.health import IGNORED
from bakeoff.core.loop import run_async
from bakeoff.designs.graph.interrupts import KeepingReplies, question_in, resume_with
from bakeoff.designs.graph.langgraph_private import (
    CACHE,
    IN_TURN,
    SAVER,
    SIDE_BY_SIDE,
    input_types,
    is_async,
    main_graph,
    parts,
    unwrapped,
)
from bakeoff.designs.graph.memory import keep_in_memory
from bakeoff.designs.graph.state_keys import MESSAGES, USER_TURN, WHOLE, StateKeys
from bakeoff.designs.graph.tools import MeteredTool
from bakeoff.episodes.design import Answer, Turn
from bakeoff.episodes.ledger import Ledger
from bakeoff.study.config import Design
from bakeoff.tools.tool import Guard, graph_accessors

# A compiled graph does not show these two, so they are looked for in the design's source.
_ASYNC_MIDDLEWARE = re.compile(r"async def awrap_\w+_call|@(wrap_\w+_call|dynamic_prompt)\b.*\n\s*async def")
_INTERRUPTS = re.compile(r"\binterrupt\(|\bHumanInTheLoopMiddleware\(")


@dataclass(frozen=True)
class CompiledGraph:
    """A compiled graph, with what it takes to run it."""

    graph: Runnable[Any, Any]
    keys: StateKeys
    awaited: bool
    saver: BaseCheckpointSaver[Any] | None
    """The design's own, which no episode uses: it may be a real database, or hold an earlier run."""
    interrupts: bool
    caches: bool
    stores: bool

    @classmethod
    def of(
        cls, graph: Runnable[Any, Any], design: Design, tools: Collection[MeteredTool], source: str
    ) -> "CompiledGraph":
        found, bare, main = list(parts(graph)), unwrapped(graph), main_graph(graph)
        direct = {tool.name for tool in (*found, *tools) if isinstance(tool, BaseTool) and tool.return_direct}
        outputs = getattr(bare, "output_channels", ())
        graphs = [part for part in found if isinstance(part, Pregel)]
        for each in graphs:
            # A breakpoint asks nothing.
            each.interrupt_before_nodes = each.interrupt_after_nodes = ()
            keep_in_memory(each)
        awaited = any(is_async(part) for part in found if not isinstance(part, MeteredTool))
        asks = _INTERRUPTS.search(source) or any("interrupt" in graph_accessors(each.tool.function) for each in tools)
        return cls(
            graph,
            StateKeys.find(design, input_types(bare), () if isinstance(outputs, str) else outputs, direct),
            awaited or bool(_ASYNC_MIDDLEWARE.search(source)),
            saver=main.checkpointer if main and isinstance(main.checkpointer, BaseCheckpointSaver) else None,
            interrupts=bool(main and asks),
            caches=any(each.cache is not None for each in graphs),
            stores=any(each.store is not None for each in graphs),
        )


# What LangChain's limits on calls, and LangGraph's prebuilt agent, write in the model's name where they end a run.
_AT_A_LIMIT = re.compile(
    r"Model call limits exceeded: |(Tool|'.+' tool) call limit reached: |Sorry, need more steps to process this request"
)


class Dialogue:
    """A graph as the `Design` of one episode."""

    def __init__(self, compiled: CompiledGraph, ledger: Ledger) -> None:
        self._compiled, self._ledger = compiled, ledger
        self._history: list[BaseMessage] = []
        self._unasked: list[Interrupt] = []
        self._answers: dict[str, Any] = {}
        self._before_asking: list[BaseMessage] = []
        self._saver = InMemorySaver(serde=KeepingReplies(compiled.saver.serde)) if compiled.saver else None
        self._thread = {"thread_id": hash_value(ledger.episode.key)[:32]}
        self._earlier: Mapping[str, Any] = {}
        serial = (getattr(compiled.graph, "config", None) or {}).get("max_concurrency") == 1
        # With a shared cache, an episode would get another's replies for nothing.
        cache: dict[str, Any] = {CACHE: InMemoryCache()} if compiled.caches else {}
        self._settings = cache | ({} if serial else SIDE_BY_SIDE)
        self._concurrency = 1 if serial else IN_TURN
        # A store's items carry the time, and a database may have changed.
        ledger.repeats &= not compiled.stores

    def reply(self, turn: Turn) -> Answer:
        answer = self._answer(turn)
        return answer._replace(at_step_limit=bool(_AT_A_LIMIT.match(answer.text)))

    def _answer(self, turn: Turn) -> Answer:
        text = turn.text
        if self._unasked:
            asked = self._unasked.pop(0)
            self._answers[asked.id] = resume_with(asked, text)
            if self._unasked:
                return Answer("", question_in(self._unasked[0].value))
            answers, self._answers = self._answers, {}
            return self._answer_in(self._run(Command(resume=answers)), resumed_with=text)
        if self._compiled.interrupts and not self._compiled.saver:
            self._saver = InMemorySaver(serde=KeepingReplies(JsonPlusSerializer()))
        self._earlier, self._before_asking = self._versions(), []
        self._history.append(HumanMessage(text, id=f"{USER_TURN}{turn.number}"))
        return self._answer_in(
            self._run(self._compiled.keys.state(self._history[-1:] if self._compiled.saver else self._history))
        )

    def _run(self, given: Any) -> Any:
        """The state that the graph ends in, without what only an earlier turn has written."""
        graph, saver = self._compiled.graph, {SAVER: self._saver} if self._saver else {}
        # Threads inside a node, such as those of ToolNode and `batch`, have no lanes, and so must take turns.
        config = RunnableConfig(max_concurrency=self._concurrency, configurable=self._thread | self._settings | saver)
        with self._ledger.timed():
            if self._compiled.awaited:
                state = run_async(self._ledger.owner.as_task(graph.ainvoke(given, config)))
            else:
                state = graph.invoke(given, config)
        if self._compiled.keys.inputs.get(WHOLE) and isinstance(state, list):
            return {MESSAGES: state}
        if not (self._earlier and isinstance(state, Mapping)):
            return state
        stale = {name for name, version in self._versions().items() if self._earlier.get(name) == version}
        return {name: value for name, value in state.items() if name not in stale}

    def _versions(self) -> Mapping[str, Any]:
        """Of each key of the saved state. A write changes it."""
        checkpoint = self._saver.get({"configurable": self._thread}) if self._saver else None
        return checkpoint["channel_versions"] if checkpoint else {}

    def _answer_in(self, state: Any, resumed_with: str | None = None) -> Answer:
        fields = state if isinstance(state, Mapping) else {}
        messages = convert_to_messages(fields.get(MESSAGES) or ())
        known = {message.id for message in self._history if message.id}
        start = max((place + 1 for place, m in enumerate(messages) if m.id in known), default=0)
        written = messages[start:]
        # A graph that only takes down the user's words and ends stands by what it wrote before it asked.
        if all(message.type == "human" and message.text == resumed_with for message in written):
            written = []
        self._unasked = self._in_fixed_order(fields.get("__interrupt__", ()))
        if self._unasked:
            self._history, self._before_asking = _merged(self._history, messages), written or self._before_asking
            last = written[-1] if written else None
            said = last.text.strip() if isinstance(last, AIMessage) and not last.tool_calls else ""
            return Answer(said, question_in(self._unasked[0].value))
        answer = self._compiled.keys.answer(state, written or self._before_asking)
        # Servers refuse a history with a call that never got its result, and a bare string was not the user's.
        if written and (getattr(written[-1], "tool_calls", None) or (answer and written[-1].type == "human")):
            messages.pop()
        self._history = _merged(self._history, messages)
        if answer and not isinstance(self._history[-1], AIMessage):
            self._history.append(AIMessage(answer))
        return Answer(answer)

    def _in_fixed_order(self, interrupts: Collection[Interrupt]) -> list[Interrupt]:
        if interrupts and not self._saver:
            raise BakeoffError(
                f'design "{self._ledger.episode.key.design}" meets an interrupt(), from which only a graph with a '
                "checkpointer can go on; compile it with checkpointer=InMemorySaver()"
            )
        return sorted(interrupts, key=lambda interrupt: question_in(interrupt.value))


def _merged(history: list[Any], messages: list[Any]) -> list[BaseMessage]:
    merged: Any = add_messages(history, messages)
    return list(merged)


# What code raises on data that it did not expect. Any other exception is a bug or an outage.
_OF_DATA = (
    ValueError,
    LookupError,
    AttributeError,
    TypeError,
    ArithmeticError,
    AssertionError,
    SyntaxError,
    ToolException,
)
_WHATEVER_THE_DATA = (NameError, ImportError, NotImplementedError, InvalidUpdateError)
_HINTS = {
    "KeyError": "If that key of the state should hold the question, name it as the design's `input`.",
    "'NoneType' object": "If that is the graph's context, have `build` return graph.bind(context=…).",
}


class DesignStopped(BakeoffError):
    """By an exception that other replies or results of tools might have spared it."""


def status_after(error: BaseException, guard: Guard, ledger: Ledger) -> str:
    status = _status(error, ledger)
    try:
        with guard():
            raise error
    except BakeoffError as located:
        if status is None:
            if isinstance(error, BakeoffError):
                raise
            hints = (hint for sign, hint in _HINTS.items() if sign in str(located))
            kind = DesignStopped if ledger.calls and not isinstance(error, _WHATEVER_THE_DATA) else BakeoffError
            raise kind("\n".join([str(located), *hints])) from None
        # Results must not say where files are.
        ledger.error = re.sub(r"^.*?([^/]+\.py)", r"\1", str(located), count=1)
    return status


def _status(error: BaseException, ledger: Ledger) -> str | None:
    from langchain.agents.middleware import PIIDetectionError
    from langchain.agents.middleware.model_call_limit import ModelCallLimitExceededError
    from langchain.agents.middleware.tool_call_limit import ToolCallLimitExceededError
    from langchain.agents.structured_output import StructuredOutputError

    # The question alone may set it off.
    if isinstance(error, PIIDetectionError):
        return "design_error"
    if not ledger.model_calls:
        return None
    if isinstance(error, GraphRecursionError | ModelCallLimitExceededError | ToolCallLimitExceededError):
        return "step_limit"
    if isinstance(error, ValidationError | OutputParserException | StructuredOutputError | json.JSONDecodeError):
        return "model_error"
    if not isinstance(error, _OF_DATA):
        return None
    # `with_structured_output` gives None for a reply without the call that was asked for.
    skipped = any(row.get("finding") == f"{IGNORED}: tool_choice" for row in ledger.rows)
    return "model_error" if skipped else "design_error"
