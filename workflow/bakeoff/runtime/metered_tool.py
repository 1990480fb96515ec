"""The tools that a design is handed: every call is recorded, and one that cannot be replayed is journalled."""

import json
import time
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, Literal

from langchain_core.tools import BaseTool
from pydantic import Field, SkipValidation

from bakeoff.contract import Tool, ToolResult
from bakeoff.files import hash_text, hash_value
from bakeoff.runtime.journal import Journal
from bakeoff.runtime.ledger import EpisodeOver, Ledger, current

# How replay treats a call: `tool` is run again, `recorded` stands as it is, `unknown` named no tool.
Origin = Literal["tool", "recorded", "unknown"]


def record_tool_call(
    ledger: Ledger, name: str, args: Mapping[str, Any], result: ToolResult, origin: Origin, seconds: float = 0.0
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
        }
    )


class MeteredTool(BaseTool):
    tool: SkipValidation[Tool] = Field(exclude=True, repr=False)
    journal: SkipValidation[Journal] = Field(exclude=True, repr=False)

    @classmethod
    def wrap(cls, tool: Tool, journal: Journal) -> "MeteredTool":
        # LangChain does not validate against a JSON schema, so a call with bad arguments reaches the record.
        return cls(name=tool.name, description=tool.description, args_schema=tool.schema, tool=tool, journal=journal)

    def _run(self, /, *values: Any, **args: Any) -> str:
        ledger = current()
        args = dict(zip(self.tool.schema["properties"], values, strict=False)) | args
        try:
            result, seconds = self._timed(args) if self.tool.deterministic else self._journalled(ledger, args)
        except EpisodeOver:
            raise
        except Exception as error:
            ledger.fatal = error
            raise
        record_tool_call(ledger, self.name, args, result, "tool" if self.tool.deterministic else "recorded", seconds)
        return result.text

    def _timed(self, args: Mapping[str, Any]) -> tuple[ToolResult, float]:
        began = time.perf_counter()
        return self.tool(args), time.perf_counter() - began

    def _journalled(self, ledger: Ledger, args: Mapping[str, Any]) -> tuple[ToolResult, float]:
        content = hash_value([self.name, args])
        ledger.asked[content] += 1
        key = hash_value([ledger.episode.key, content, ledger.asked[content]])
        if stored := self.journal.get(key):
            return ToolResult(stored["text"], stored["ok"]), stored["seconds"]
        result, seconds = self._timed(args)
        self.journal.put(key, ledger.episode.question_id, {**asdict(result), "seconds": seconds})
        self.journal.sync()
        return result, seconds
