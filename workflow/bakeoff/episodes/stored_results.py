"""A tool's result as the journal holds it."""

import json
from collections.abc import Mapping
from typing import Any

from langchain_core.messages import ToolMessage

from bakeoff.core.tool import ANY_CALL_ID, ToolResult


def store_result(result: ToolResult) -> dict[str, Any] | None:
    """None where JSON cannot hold it: a `Command`, or an artifact that would come back as something else."""
    stored = {"text": result.text, "ok": result.ok}
    if result.output is None:
        return stored
    if not isinstance(result.output, ToolMessage):
        return None
    try:
        artifact = json.loads(json.dumps(result.output.artifact))
    except (TypeError, ValueError):
        return None
    return stored | {"artifact": artifact} if artifact == result.output.artifact else None


def load_result(stored: Mapping[str, Any]) -> ToolResult:
    text, ok = stored["text"], stored["ok"]
    if "artifact" not in stored:
        return ToolResult(text, ok)
    status = "success" if ok else "error"
    return ToolResult(text, ok, ToolMessage(text, tool_call_id=ANY_CALL_ID, artifact=stored["artifact"], status=status))
