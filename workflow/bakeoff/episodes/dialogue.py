"""A design's graph, and one episode's thread through it."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, convert_to_messages
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import add_messages
from langgraph.pregel import Pregel
from langgraph.types import Command, Interrupt

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_value
from bakeoff.core.loop import run_async
from bakeoff.episodes.interrupts import question_in, resume_with
from bakeoff.episodes.langgraph_private import SIDE_BY_SIDE, input_types, is_async, parts
from bakeoff.episodes.ledger import USER_TURN, Ledger
from bakeoff.episodes.metered_tool import MeteredTool
from bakeoff.episodes.state_keys import MESSAGES, StateKeys
from bakeoff.study.config import Design

# A compiled graph does not show these two, so they are looked for in the design's source.
_ASYNC_MIDDLEWARE = re.compile(r"async def awrap_\w+_call|@(wrap_\w+_call|dynamic_prompt)\b.*\n\s*async def")
_INTERRUPTS = re.compile(r"\binterrupt\(|\bHumanInTheLoopMiddleware\(")


@dataclass(frozen=True)
class Agent:
    """A compiled graph, with what it takes to run it."""

    graph: Runnable[Any, Any]
    keys: StateKeys
    awaited: bool
    interrupts: bool

    @classmethod
    def of(cls, graph: Runnable[Any, Any], design: Design, tools: Collection[BaseTool], source: str) -> "Agent":
        found = list(parts(graph))
        direct = {tool.name for tool in (*found, *tools) if isinstance(tool, BaseTool) and tool.return_direct}
        outputs = getattr(graph, "output_channels", ())
        keys = StateKeys.find(design, input_types(graph), () if isinstance(outputs, str) else outputs, direct)
        if isinstance(graph, Pregel) and (graph.interrupt_before_nodes or graph.interrupt_after_nodes):
            # A breakpoint asks nothing.
            graph = graph.copy({"interrupt_before_nodes": (), "interrupt_after_nodes": ()})
        awaited = any(is_async(part) for part in found if not isinstance(part, MeteredTool)) or bool(
            _ASYNC_MIDDLEWARE.search(source)
        )
        return cls(graph, keys, awaited, bool(_INTERRUPTS.search(source)))


class Said(NamedTuple):
    answer: str
    question: str = ""
    """That of an `interrupt()`."""


class Dialogue:
    def __init__(self, agent: Agent, ledger: Ledger) -> None:
        self._agent, self._ledger, self._graph = agent, ledger, agent.graph
        self._history: list[BaseMessage] = []
        self._unasked: list[Interrupt] = []
        self._answers: dict[str, Any] = {}
        saver = getattr(agent.graph, "checkpointer", None)
        self._remembers = isinstance(saver, BaseCheckpointSaver)
        if isinstance(saver, BaseCheckpointSaver):
            # In place of the design's own, which may be a real database, or hold an earlier run of this episode.
            self._save_with(InMemorySaver(serde=saver.serde))
        serial = ledger.one_at_a_time or (getattr(agent.graph, "config", None) or {}).get("max_concurrency") == 1
        thread = {"thread_id": hash_value(ledger.episode.key)[:32]}
        # Threads inside a node, such as those of ToolNode and `batch`, have no lanes, and so must take turns.
        self._config = RunnableConfig(max_concurrency=1, configurable=thread | ({} if serial else SIDE_BY_SIDE))

    def _save_with(self, saver: InMemorySaver) -> None:
        assert isinstance(self._agent.graph, Pregel)
        self._graph = self._agent.graph.copy({"checkpointer": saver})

    def reply_to(self, text: str) -> Said:
        if self._unasked:
            asked = self._unasked.pop(0)
            self._answers[asked.id] = resume_with(asked.value, text)
            if self._unasked:
                return Said("", question_in(self._unasked[0].value))
            answers, self._answers = self._answers, {}
            return self._run(Command(resume=answers))
        if self._agent.interrupts and not self._remembers and isinstance(self._graph, Pregel):
            self._save_with(InMemorySaver())
        self._history.append(HumanMessage(text, id=f"{USER_TURN}{len(self._ledger.turns)}"))
        return self._run(self._agent.keys.state(self._history[-1:] if self._remembers else self._history))

    def _run(self, given: Any) -> Said:
        graph, config = self._graph, self._config
        state = run_async(graph.ainvoke(given, config)) if self._agent.awaited else graph.invoke(given, config)
        fields = state if isinstance(state, Mapping) else {}
        messages = convert_to_messages(fields.get(MESSAGES) or ())
        known = {message.id for message in self._history if message.id}
        start = max((place + 1 for place, m in enumerate(messages) if m.id in known), default=0)
        written = messages[start:]
        self._unasked = self._in_fixed_order(fields.get("__interrupt__", ()))
        if self._unasked:
            self._history = _merged(self._history, messages)
            last = written[-1] if written else None
            said = last.text.strip() if isinstance(last, AIMessage) and not last.tool_calls else ""
            return Said(said, question_in(self._unasked[0].value))
        answer = self._agent.keys.answer(state, written)
        # Servers refuse a history with a call that never got its result, and a bare string was not the user's.
        if written and (getattr(written[-1], "tool_calls", None) or (answer and written[-1].type == "human")):
            messages.pop()
        self._history = _merged(self._history, messages)
        if answer and not isinstance(self._history[-1], AIMessage):
            self._history.append(AIMessage(answer))
        return Said(answer)

    def _in_fixed_order(self, interrupts: Collection[Interrupt]) -> list[Interrupt]:
        if interrupts and not getattr(self._graph, "checkpointer", None):
            raise BakeoffError(
                f'design "{self._ledger.episode.key.design}" meets an interrupt(), from which only a graph with a '
                "checkpointer can go on; compile it with checkpointer=InMemorySaver()"
            )
        return sorted(interrupts, key=lambda interrupt: question_in(interrupt.value))


def _merged(history: list[Any], messages: list[Any]) -> list[BaseMessage]:
    merged: Any = add_messages(history, messages)
    return list(merged)
