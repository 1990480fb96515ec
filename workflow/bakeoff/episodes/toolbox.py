"""The tools that a design is handed. Every call is recorded, and one that cannot be replayed is journalled.

Nothing here belongs to a framework. An adapter wraps each `RecordedTool` as its kind of design expects, and calls it
from within an episode:

    tools = {each.tool.name: each for each in toolbox.offered(of_environment)}
    tools["search"].call({"query": "lighthouse"}).text
"""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

from bakeoff.core.errors import BakeoffError, EpisodeOver
from bakeoff.core.files import hash_text, hash_value
from bakeoff.core.loop import on_the_shared_loop
from bakeoff.core.records import question_of
from bakeoff.core.tables import QUESTIONS, Row
from bakeoff.episodes.environment import open_environment
from bakeoff.episodes.ledger import Ledger, current
from bakeoff.gateway.journal import Journal
from bakeoff.provenance.files import Dependence, Dependencies
from bakeoff.study.config import Design
from bakeoff.study.folder import Study
from bakeoff.study.tools import refuse_unknown
from bakeoff.tools.calling import (
    NO_EVIDENCE,
    Deadline,
    distractors,
    find_current_record,
    is_made_to_fail,
    load_result,
    store_result,
    within,
)
from bakeoff.tools.offered import DesignTools
from bakeoff.tools.tool import Tool, ToolResult, does_more_than_reply, graph_signals

# Where a result came from. Replay lets a `recorded` one stand, and makes all the others again.
Origin = Literal["tool", "environment", "recorded", "unknown", "failure", "distractor"]

_STUB = ToolResult("Done.")

IN_HANDED_TOOL = ContextVar("in a handed tool", default=False)
"""Such a tool may be LangChain's, whose callbacks must not record the call again."""


class Toolbox:
    """The tools of one design under one condition."""

    def __init__(
        self,
        study: Study,
        design: Design,
        condition: str,
        journal: Journal,
        ask_model: Callable[[str], str] | None,
        *,
        stubbed: bool = False,
    ) -> None:
        """If `stubbed`, no tool runs, and each gives a short fixed text."""
        self._study, self._design, self._journal, self._stubbed = study, design, journal, stubbed
        self._ask_model = ask_model
        self._config, self._condition = study.config.under(condition), study.config.condition(condition)
        self._files = Dependencies(study)
        self._tools = DesignTools(study, design)
        self._of_environments: dict[str, Tool] = {}
        self._unopened = study.table(QUESTIONS).iter_rows(named=True) if design.tools and study.has_environment else ()

    def offered(self, of_environment: Sequence[Tool]) -> list["RecordedTool"]:
        self._check_names(of_environment)
        real = list(self._tools.beside(of_environment).values())
        offered = [*real, *distractors(self._condition.extra_tools, real)]
        return [self._recorded(tool, tool in of_environment) for tool in offered]

    def _check_names(self, of_environment: Sequence[Tool]) -> None:
        """Environments may differ in their tools, so a name is unknown only if no question's has it."""
        seen = self._of_environments
        seen |= {tool.name: tool for tool in of_environment}
        while unknown := self._tools.unknown(seen.values()):
            if (row := next(iter(self._unopened), None)) is None:
                refuse_unknown(self._design, unknown[0], {*self._tools.known, *seen})
            with open_environment(self._study, question_of(row)) as environment:
                seen |= environment.tools if environment else {}

    def _recorded(self, tool: Tool, of_environment: bool) -> "RecordedTool":
        if not (tool.entry or tool.deterministic or of_environment):
            tool.version = hash_value([sorted(self._files.running_code.own.values()), self._config.task_options])
        return RecordedTool(
            tool=tool,
            journal=self._journal,
            files=self._files.of_tool(tool.entry),
            is_made_to_fail=partial(is_made_to_fail, self._condition.tool_failure, self._config.seed),
            timeout=self._config.tool_timeout,
            ask_model=self._ask_model if tool.asks_model else None,
            of_environment=of_environment,
            stubbed=self._stubbed,
        )


class Caller(NamedTuple):
    """What an adapter brings to a call beside the model's arguments."""

    call_id: str | None = None
    injected_values: Callable[[], Mapping[str, Any]] = dict
    """Those that it has for the tool's injected parameters."""
    takes_commands: bool = False
    """Whether it can follow a `Command` that does more than reply."""


@dataclass(frozen=True, eq=False)
class RecordedTool:
    tool: Tool
    of_environment: bool
    """If set, `tool` only describes it: a call goes to the tool of that name in the episode's own environment."""
    ask_model: Callable[[str], str] | None
    """Set only for a tool that asks the model."""
    journal: Journal
    files: Dependence
    is_made_to_fail: Callable[[str, int, Tool, Mapping[str, Any]], bool]
    """By the condition, given the question's id, the repeat, the tool and the arguments."""
    timeout: float
    stubbed: bool

    def call(self, args: Mapping[str, Any], caller: Caller = Caller()) -> ToolResult:  # noqa: B008
        """`args` are the model's, which cannot set an injected parameter."""
        ledger, name = current(), self.tool.name
        args = {key: value for key, value in args.items() if key not in self.tool.injected}
        if self.tool.is_async and on_the_shared_loop():
            ledger.fatal = BakeoffError(f'the tool "{name}" is async; in an async node, await its ainvoke()')
            raise ledger.fatal
        # An environment's calls are recorded in the order in which they ran, from whichever thread they come.
        with ledger.in_order() if self.of_environment else nullcontext(), ledger.calling(tool=True):
            inside = IN_HANDED_TOOL.set(True)
            try:
                origin, result, seconds = self._run(ledger, args, caller)
                if not caller.takes_commands and does_more_than_reply(result.output):
                    raise BakeoffError(
                        f'design "{ledger.episode.key.design}" cannot follow the Command that the tool "{name}" '
                        "returns, which needs a ToolNode. Leave the tool out of that design's `tools`"
                    )
            except Exception as error:
                if not isinstance(error, (EpisodeOver, *graph_signals())):
                    ledger.fatal = error
                raise
            finally:
                IN_HANDED_TOOL.reset(inside)
            record_tool_call(ledger, name, args, result, "distractor" if self.tool.distractor else origin, seconds)
        return result

    def _run(self, ledger: Ledger, args: Mapping[str, Any], caller: Caller) -> tuple[Origin, ToolResult, float]:
        episode, tool = ledger.episode, self.tool
        if ledger.fatal:
            raise ledger.fatal
        supplied = caller.injected_values()
        _require_injected(tool, supplied, episode.key.design)
        if self.stubbed:
            return "recorded", _STUB, 0.0
        if self.is_made_to_fail(episode.question_id, episode.key.repeat, tool, args):
            return "failure", NO_EVIDENCE, 0.0
        if self.of_environment:
            assert ledger.environment
            result, seconds = ledger.environment.timed_call(tool.name, args, supplied, caller.call_id)
            return "environment" if ledger.environment.replayable else "recorded", result, seconds
        deadline = Deadline(self.timeout, tool.name, episode.question_id)
        run = partial(within, deadline, partial(_timed, tool, args, supplied, caller.call_id))
        if self.ask_model:
            # The model's call has its own record, with its tokens and its time.
            prompt, _ = run()
            return "recorded", ToolResult(self.ask_model(prompt.text)) if prompt.ok else prompt, 0.0
        if tool.needs_graph:
            # The journal can stand in neither for what it reads in the graph, nor for what it writes to the store.
            ledger.repeats = False
            return "recorded", *run()
        if tool.deterministic:
            return "tool", *run()
        return "recorded", *self._run_once(ledger, args, run)

    def _run_once(
        self, ledger: Ledger, args: Mapping[str, Any], run: Callable[[], tuple[ToolResult, float]]
    ) -> tuple[ToolResult, float]:
        """Where an earlier try of the episode has made this call, the journal gives its result."""
        key = ledger.journal_key([self.tool.name, self.tool.version, args])
        key, stored = find_current_record(self.journal, key, self.files)
        if stored:
            return load_result(stored), stored["seconds"]
        result, seconds = run()
        if stored := store_result(result):
            self.journal.put(key, ledger.episode.question_id, stored | {"seconds": seconds} | self.files.mark)
            self.journal.sync()
        else:
            ledger.repeats = False
        return result, seconds


def _require_injected(tool: Tool, supplied: Mapping[str, Any], design: str) -> None:
    for name, parameter in tool.injected.items():
        if parameter.required and name not in supplied:
            lack = {"state": f'its state has no key "{parameter.key}"', "store": "its graph has no store"}
            raise BakeoffError(
                f'design "{design}" cannot give the tool "{tool.name}" its parameter "{name}": '
                f"{lack.get(parameter.kind, 'its node passes none')}. Leave the tool out of that design's `tools`"
            )


def _timed(call: Callable[..., ToolResult], *values: Any) -> tuple[ToolResult, float]:
    began = time.perf_counter()
    return call(*values), time.perf_counter() - began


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
            "args": json.dumps(args, ensure_ascii=False, sort_keys=True, default=str),
            "ok": result.ok,
            "result": result.text,
            "result_hash": hash_text(result.text),
            "origin": origin,
            "seconds": seconds,
        },
        row,
    )
