"""One episode's account: what it has spent, and every call that it made."""

import asyncio
import json
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from langchain_core.messages import BaseMessage, convert_to_openai_messages
from langchain_core.runnables import ensure_config

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_value
from bakeoff.core.tables import Row
from bakeoff.core.task import Question
from bakeoff.episodes.environment import OpenEnvironment
from bakeoff.study.config import Budget

T = TypeVar("T")

USER_TURN = "user-turn-"
"""How the id of each message of the user starts."""


class Key(NamedTuple):
    split: str
    condition: str
    design: str
    question_id: str
    repeat: int


@dataclass(frozen=True)
class Assignment:
    """An episode that is yet to run."""

    key: Key
    question: Question
    seed: int

    @classmethod
    def of(cls, question: Question, condition: str, design: str, repeat: int, seed: int) -> "Assignment":
        """Every design gets the same seed for a question and repeat. It fits the 32-bit integers of servers."""
        key = Key(question.split or "test", condition, design, question.id, repeat)
        return cls(key, question, int(hash_value([seed, question.id, repeat]), 16) % (2**31 - 1) + 1)

    @property
    def question_id(self) -> str:
        return self.key.question_id


class EpisodeOver(Exception):
    """Ends an episode through the model's or the design's doing."""

    def __init__(self, status: str) -> None:
        super().__init__(status)
        self.status = status


@dataclass
class Ledger:
    episode: Assignment
    budget: Budget
    watch: Callable[[Row], None] | None = None
    environment: OpenEnvironment | None = None
    turns: list[Row] = field(default_factory=list)
    """Those that have ended."""
    calls: list[Row] = field(default_factory=list)
    """Model calls and tool calls, in order; only a tool call has `tool`."""
    findings: list[str] = field(default_factory=list)
    plans: list[Row] = field(default_factory=list)
    place: tuple[int, ...] = ()
    """Of a lane: where in the episode it branched off."""
    asked: Counter[str] = field(default_factory=Counter)
    tokens: int = 0
    model_calls: int = 0
    seconds: float = 0.0
    repeats: bool = True
    """Whether the journal's calls are enough to run it again alike. If not, it is kept whole."""
    fatal: Exception | None = None
    """Kept here as well as raised, so that a design's `except` cannot turn an outage into an answer."""
    lock: threading.RLock = field(default_factory=threading.RLock)
    """Held from admitting a model call to recording it, so that a design's threads cannot overspend."""

    def admit(self, max_output: int) -> int:
        """The most that the next call may write."""
        if self.fatal:
            raise self.fatal
        if self.tokens >= self.budget.tokens or self.model_calls >= self.budget.calls:
            raise EpisodeOver("budget_exhausted")
        return min(max_output, self.budget.tokens - self.tokens)

    @property
    def irreversible(self) -> bool:
        """Whether running the episode again may repeat an effect on something real."""
        return bool(self.environment and self.environment.used and not self.environment.replayable)

    def journal_key(self, request: object) -> str:
        """Asking the same thing twice in an episode gives two keys, and so two replies."""
        content = hash_value(request)
        with self.lock:
            self.asked[content] += 1
            return hash_value([self.episode.key, self.place, content, self.asked[content]])

    def in_order(self) -> AbstractContextManager[Any]:
        """Held around a call to the environment and its record, so that the records are in the order of the effects."""
        return self.lock

    def lane(self, number: int) -> "Ledger":
        """An account for one of several calls that run side by side."""
        place = (*self.place, len(self.calls), number)
        spent: dict[str, Any] = {"tokens": self.tokens, "model_calls": self.model_calls, "fatal": self.fatal}
        return Ledger(self.episode, self.budget, environment=self.environment, place=place, **spent)

    def merge(self, lanes: Sequence["Ledger"]) -> None:
        """Their calls are entered in order, and together they take the time of the slowest."""
        seconds = self.seconds + max(lane.seconds for lane in lanes)
        for lane in lanes:
            self.fatal = self.fatal or lane.fatal
            for call in lane.calls:
                self.record(call)
        self.seconds = seconds

    def record(self, call: Row) -> None:
        call["node"], call["turn"] = _node(), len(self.turns)
        with self.lock:
            self.calls.append(call)
            self.seconds += call["seconds"]
            if "tool" not in call:
                self.tokens += call["tokens_in"] + call["tokens_out"]
                self.model_calls += 1
        if self.watch:
            self.watch(call)


def _node() -> str:
    """The node of the design's own graph, even when the call comes from a graph inside it."""
    metadata = ensure_config().get("metadata", {})
    return str(metadata.get("langgraph_checkpoint_ns", "")).partition(":")[0]


CURRENT: ContextVar[Ledger] = ContextVar("ledger")


def current() -> Ledger:
    if (ledger := CURRENT.get(None)) is None:
        raise BakeoffError(
            "the model and the tools work only inside a node of the graph: not while `build` runs, and from "
            "another thread only through langchain_core.runnables.config.ContextThreadPoolExecutor"
        )
    return ledger


async def aside(function: Callable[[], T]) -> T:
    """For a call that blocks, made from an async node."""
    return await asyncio.to_thread(function)


def note(finding: str) -> None:
    """Count something about this episode, such as a reply that could not be read."""
    if ledger := CURRENT.get(None):
        ledger.findings.append(finding)


def record_plan(prompt: Sequence[BaseMessage], text: str, **parsed: object) -> None:
    """Keep a plan for plans.parquet."""
    if ledger := CURRENT.get(None):
        asked = json.dumps(convert_to_openai_messages(prompt), ensure_ascii=False)
        ledger.plans.append({"step": len(ledger.calls) - 1, "prompt": asked, "text": text, **parsed})
