"""Running the episodes of one design."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, convert_to_messages
from langchain_core.runnables import Runnable

from bakeoff.core.files import hash_value
from bakeoff.core.tables import Row
from bakeoff.episodes.connection import Connection
from bakeoff.episodes.journal import Journal
from bakeoff.episodes.ledger import CURRENT, Episode, EpisodeOver, Ledger
from bakeoff.episodes.threads import serialise_parsing
from bakeoff.study.config import Budget


@dataclass(frozen=True)
class Records:
    episode: Row
    model_calls: list[Row]
    tool_calls: list[Row]
    plans: list[Row]


@dataclass(frozen=True)
class Runner:
    graph: Runnable[Any, Any]
    budget: Budget
    journal: Journal
    connection: Connection | None

    def __post_init__(self) -> None:
        serialise_parsing()

    def run_all(self, episodes: Sequence[Episode], on_done: Callable[[int], None]) -> list[Records]:
        """`on_done` hears of each episode, with the tokens that it did not find in the journal.

        The first failure, or a signal, stops new calls; those in flight still finish and reach the journal.
        """
        failures: list[Exception] = []

        def run_one(episode: Episode) -> Records | None:
            if failures:
                return None
            try:
                records = self.run(episode)
            except Exception as error:
                failures.append(error)
                self._cancel()
                return None
            on_done(self.connection.paid.pop(episode.key, 0) if self.connection else 0)
            return records

        # Twice the slots, so that a request is ready whenever a slot comes free.
        with ThreadPoolExecutor(2 * self.connection.model.slots if self.connection else 1) as pool:
            try:
                records = [done for done in pool.map(run_one, episodes) if done]
            except BaseException:
                self._cancel()
                pool.shutdown(wait=False, cancel_futures=True)
                raise
        if failures:
            raise failures[0]
        if self.connection:
            self.connection.confirm()
        self.journal.sync()
        return records

    def run(self, episode: Episode, watch: Callable[[Row], None] | None = None) -> Records:
        ledger = Ledger(episode, self.budget, watch)
        token = CURRENT.set(ledger)
        try:
            # Branches run one at a time, in the graph's order, so that the same replies give the same records.
            state = self.graph.invoke({"messages": [HumanMessage(episode.question)]}, {"max_concurrency": 1})
            answer = _answer(state)
            status = "answered" if answer else self._silence(ledger)
        except EpisodeOver as over:
            answer, status = "", over.status
        except Exception:
            # A design's own handling of an outage may fail in turn; the outage is the cause.
            if ledger.fatal is None:
                raise
        finally:
            CURRENT.reset(token)
            if self.connection:
                self.connection.leave(episode)
        if ledger.fatal:
            raise ledger.fatal
        return self._records(ledger, status, answer)

    def _cancel(self) -> None:
        if self.connection:
            self.connection.cancelled.set()

    def _silence(self, ledger: Ledger) -> str:
        """An empty reply that the budget cut off is the budget's doing."""
        last = ledger.calls[-1] if ledger.calls else {}
        return "budget_exhausted" if last.get("cut_short") and ledger.tokens >= self.budget.tokens else "no_answer"

    def _records(self, ledger: Ledger, status: str, answer: str) -> Records:
        key = ledger.episode.key._asdict()
        calls = [{**key, "step": step, **call} for step, call in enumerate(ledger.calls)]
        model_calls = [call for call in calls if "tool" not in call]
        tool_calls = [call for call in calls if "tool" in call]
        episode = {
            **key,
            "status": status,
            "answer": answer,
            "tokens_in": sum(call["tokens_in"] for call in model_calls),
            "tokens_out": sum(call["tokens_out"] for call in model_calls),
            "tokens": ledger.tokens,
            "model_calls": len(model_calls),
            "tool_calls": len(tool_calls),
            "distractor_calls": sum(call["origin"] == "distractor" for call in tool_calls),
            "seconds": self._seconds(ledger),
            "tokens_estimated": any(call["tokens_estimated"] for call in model_calls),
            "findings": ledger.findings,
        }
        return Records(episode, model_calls, tool_calls, [{**key, **plan} for plan in ledger.plans])

    def _seconds(self, ledger: Ledger) -> float:
        """The time of the first run through these very calls."""
        calls = [call.get("journal_key") or call["result_hash"] for call in ledger.calls]
        key = hash_value([ledger.episode.key, "seconds", calls])
        if (seconds := self.journal.get(key)) is None:
            self.journal.put(key, ledger.episode.question_id, seconds := ledger.seconds)
        return float(seconds)


def _answer(state: Any) -> str:
    """A graph that ends on a tool's result, on a call for one or on the question has not answered."""
    if not isinstance(state, Mapping) or "messages" not in state:
        raise TypeError('the graph should return a state with "messages", whose last one is the answer')
    last = convert_to_messages(state["messages"][-1:])
    return last[0].text.strip() if last and isinstance(last[0], AIMessage) and not last[0].tool_calls else ""
