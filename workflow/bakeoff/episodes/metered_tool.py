"""The tools that a design is handed: every call is recorded, and one that cannot be replayed is journalled."""

import json
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import asdict
from functools import partial
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool
from pydantic import Field, SkipValidation

from bakeoff.core.files import hash_text
from bakeoff.core.tables import Row
from bakeoff.core.tool import Tool, ToolResult
from bakeoff.episodes.conditions import NO_EVIDENCE
from bakeoff.episodes.deadline import Deadline, within
from bakeoff.episodes.journal import Journal
from bakeoff.episodes.ledger import EpisodeOver, Ledger, current

# Where a result came from. Replay lets a `recorded` one stand, and makes all the others again.
Origin = Literal["tool", "environment", "recorded", "unknown", "failure", "distractor"]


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


class MeteredTool(BaseTool):
    tool: SkipValidation[Tool] = Field(exclude=True, repr=False)
    journal: SkipValidation[Journal] = Field(exclude=True, repr=False)
    fails: SkipValidation[Callable[..., bool]] = Field(exclude=True, repr=False)
    """Whether the condition makes a call fail, given the question's id, the repeat, the tool and the arguments."""
    timeout: float
    model: SkipValidation[BaseChatModel | None] = Field(default=None, exclude=True, repr=False)
    """Set only for a tool that asks the model."""
    of_environment: bool = False
    """If set, `tool` only describes it: a call goes to the tool of that name in the episode's own environment."""

    def _run(self, /, *values: Any, **args: Any) -> str:
        return self.call(dict(zip(self.tool.schema["properties"], values, strict=False)) | args).text

    def call(self, args: Mapping[str, Any]) -> ToolResult:
        ledger = current()
        # An environment's calls are recorded in the order in which they ran, from whichever thread they come.
        with ledger.in_order() if self.of_environment else nullcontext():
            try:
                origin, result, seconds = self._serve(ledger, args)
            except EpisodeOver:
                raise
            except Exception as error:
                ledger.fatal = error
                raise
            record_tool_call(ledger, self.name, args, result, "distractor" if self.tool.distractor else origin, seconds)
        return result

    def _serve(self, ledger: Ledger, args: Mapping[str, Any]) -> tuple[Origin, ToolResult, float]:
        if ledger.fatal:
            raise ledger.fatal
        if self.fails(ledger.episode.question_id, ledger.episode.key.repeat, self.tool, args):
            return "failure", NO_EVIDENCE, 0.0
        if self.of_environment:
            assert ledger.environment
            # Never from the journal: the tools that follow would find the environment without its effect.
            origin: Origin = "environment" if ledger.environment.replayable else "recorded"
            return origin, *_timed(partial(ledger.environment.call, self.name), args)
        deadline = Deadline(self.timeout, self.name, ledger.episode.question_id)
        if self.model:
            # The model's call has its own record, with its tokens and its time.
            prompt = within(deadline, partial(self.tool, args))
            return "recorded", ToolResult(str(self.model.invoke(prompt.text).text)) if prompt.ok else prompt, 0.0
        if self.tool.deterministic:
            return "tool", *within(deadline, partial(_timed, self.tool, args))
        key = ledger.journal_key([self.name, self.tool.version, args])
        if stored := self.journal.get(key):
            return "recorded", ToolResult(stored["text"], stored["ok"]), stored["seconds"]
        result, seconds = within(deadline, partial(_timed, self.tool, args))
        self.journal.put(key, ledger.episode.question_id, {**asdict(result), "seconds": seconds})
        self.journal.sync()
        return "recorded", result, seconds


def _timed(call: Callable[[Mapping[str, Any]], ToolResult], args: Mapping[str, Any]) -> tuple[ToolResult, float]:
    began = time.perf_counter()
    return call(args), time.perf_counter() - began
