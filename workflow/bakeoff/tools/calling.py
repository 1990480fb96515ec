"""The rules around a call to a tool: the condition, the deadline, and the record that keeps it from running twice.

An episode and its replay both take them from here.
"""

import json
import uuid
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextvars import Context
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_value
from bakeoff.core.loop import start_thread
from bakeoff.gateway.journal import Journal
from bakeoff.provenance.files import Dependence
from bakeoff.study.config import Config
from bakeoff.tools.tool import Tool, ToolResult, as_tool_message, is_tool_message

T = TypeVar("T")

NO_EVIDENCE = ToolResult("No evidence found", ok=False)

REPEAT = "repeat"
"""As `approve`, it lets episodes that were cut off start afresh."""

_DISTRACTORS = {
    "web_lookup": "Look a topic up on the web.",
    "encyclopedia": "Fetch an encyclopedia entry.",
    "case_database": "Find court decisions on a topic.",
    "news_archive": "Find news reports on a topic.",
    "glossary": "Look up the definition of a term.",
    "expert_notes": "Fetch commentary by specialists on a topic.",
    "fact_check": "Check a claim against published sources.",
    "statistics_office": "Look up official figures.",
    "library_catalogue": "Find books and papers on a topic.",
    "faq": "Find answers to questions that are often asked.",
    "gazette": "Find official announcements.",
    "knowledge_graph": "Look up the relations of a person, place or thing.",
}


def is_made_to_fail(
    share: float, seed: int, question_id: str, repeat: int, tool: Tool, args: Mapping[str, Any]
) -> bool:
    """By a condition's `tool_failure`. The design is not in the draw, so the same call fails for every design."""
    return (
        share > 0 and int(hash_value([seed, question_id, repeat, tool.name, tool.canonical(args)]), 16) < share * 2**256
    )


def _look_up(query: str) -> str:
    return "No relevant results."


def distractors(count: int, beside: Sequence[Tool]) -> list[Tool]:
    """Plausible, and useless. None takes the name of a real tool."""

    def distractor(name: str, description: str) -> Tool:
        tool = Tool(_look_up, name=name, description=description)
        tool.distractor = True
        return tool

    taken = {tool.name for tool in beside}
    return [distractor(name, description) for name, description in _DISTRACTORS.items() if name not in taken][:count]


class Deadline(NamedTuple):
    seconds: float
    tool: str
    question_id: str

    @property
    def missed(self) -> str:
        return (
            f'the tool "{self.tool}" did not return within {self.seconds:g} seconds in question '
            f'"{self.question_id}". That is not scored; mend the tool, or raise tool_timeout in config.yaml'
        )


class SetupDeadline(NamedTuple):
    """For a user's code that runs before and after an episode. A short `episode_timeout` does not hurry it."""

    config: Config
    what: str

    @property
    def seconds(self) -> float:
        return max(self.config.episode_seconds, self.config.tool_timeout)

    @property
    def missed(self) -> str:
        return f"{self.what} did not return within {self.seconds:g} seconds; mend it, or raise episode_timeout"


def within(deadline: Deadline | SetupDeadline, function: Callable[[], T]) -> T:
    """Calls it on a thread that can be left behind, since Python cannot stop a call that hangs."""
    return _result(start_thread(function), deadline)


def _result(outcome: Future[T], deadline: Deadline | SetupDeadline) -> T:
    try:
        # Not `result`, whose TimeoutError may be the function's own.
        outcome.exception(deadline.seconds)
    except TimeoutError:
        raise BakeoffError(deadline.missed) from None
    return outcome.result()


class Worker:
    """As `within`, for code that must always run on the same thread."""

    def __init__(self) -> None:
        self.stuck = False
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        # Without the caller's context: the thread outlives any one call, and must still close after a timeout.
        Context().run(start_thread, self._serve)

    def run(self, function: Callable[[], T], deadline: Deadline | SetupDeadline) -> T:
        outcome: Future[T] = Future()
        self._jobs.put((function, outcome))
        try:
            return _result(outcome, deadline)
        finally:
            self.stuck = not outcome.done()

    def stop(self) -> None:
        self._jobs.put(None)

    def _serve(self) -> None:
        while job := self._jobs.get():
            function, outcome = job
            try:
                outcome.set_result(function())
            except BaseException as error:
                outcome.set_exception(error)


def store_result(result: ToolResult) -> dict[str, Any] | None:
    """None where the journal's JSON cannot hold it: a `Command`, or an artifact that would come back changed."""
    stored = {"text": result.text, "ok": result.ok}
    if result.output is None:
        return stored
    if not is_tool_message(result.output):
        return None
    try:
        artifact = json.loads(json.dumps(result.output.artifact))
    except (TypeError, ValueError):
        return None
    return stored | {"artifact": artifact} if artifact == result.output.artifact else None


def load_result(stored: Mapping[str, Any]) -> ToolResult:
    text, ok = stored["text"], stored["ok"]
    return ToolResult(text, ok, as_tool_message(text, ok, stored["artifact"]) if "artifact" in stored else None)


def find_current_record(
    journal: Journal, key: str, files: Dependence, has_effects: Callable[[Any], bool] = lambda _: True
) -> tuple[str, Any]:
    """The record that holds for today's files, if any, with the key that it has or is to be kept under.

    The journal is never rewritten, so what is made again goes under the next key of a chain.
    """
    outdated = None
    while (record := journal.get(key)) and not files.stands(record, has_effects(record)):
        key, outdated = hash_value(key), record
    if outdated and not record and has_effects(outdated):
        files.tell_of_repeating(outdated)
    return key, record


class CutOff(BakeoffError):
    def __init__(self) -> None:
        super().__init__(
            "some episodes were cut off, or ended on a server's error, after they had called the tools of an "
            "environment that is not replayable. They can go on only by making those calls again. If that does no "
            f"harm, run the same command with: --config approve={REPEAT}. "
            "An environment that touches nothing real can say `replayable = True`."
        )


class Effects:
    """One episode's calls to an environment that is not replayable, in order.

    An episode that was cut off gets them from here. It can then make no further call, since the fresh environment has
    not seen the earlier ones.
    """

    def __init__(self, journal: Journal, key: str, question_id: str, files: Dependence, afresh: bool) -> None:
        self._journal, self._question_id, self._files, self._afresh = journal, question_id, files, afresh
        self._key, _ = find_current_record(journal, hash_value([key, "effects"]), files)
        # A journal may hold the whole episode without its single calls, and have set it aside since.
        self._ran_before = not afresh and bool((journal.hidden(key) or {}).get("tool_calls"))
        self.resumed: dict[str, Any] | None = None
        """The outcome of the latest call, if the journal gave it."""

    def once(self, call: object, make: Callable[[], dict[str, Any] | None]) -> dict[str, Any] | None:
        """Gives the outcome of an earlier try, or else calls `make`, which gives what can be kept of its own."""
        record, call_hash = None if self._afresh else self._journal.get(self._key), hash_value(call)
        if record and record["call"] == call_hash and record["outcome"]:
            self._key, self.resumed = record["next"], dict(record["outcome"])
            return self.resumed
        if record or self.resumed or self._ran_before:
            raise CutOff
        # A key of its own for the next call, or a fresh start would meet the later calls of the try before it.
        key, record = self._key, {"call": call_hash, "outcome": None, "next": uuid.uuid4().hex, **self._files.mark}
        self._key = record["next"]
        self._journal.put(key, self._question_id, record)
        self._journal.sync()
        self._journal.put(key, self._question_id, record | {"outcome": make()})
        return None
