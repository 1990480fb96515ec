"""Reading the lines of Ollama's reply."""

import ast
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from bakeoff.models.calls import BAD_ARGUMENTS, Counts, NoCounts, Reply, Request, ServerFault
from bakeoff.models.history import Fields, echo_of
from bakeoff.study.model_config import Model
from bakeoff.tools.tool import Schema


def reply_of(lines: Sequence[Fields], request: Request, model: Model) -> Reply:
    """Lines in another layout raise what a wrong key or type does."""
    last = lines[-1] if lines else {}
    if not last.get("done") or last.get("done_reason") == "load":
        raise ServerFault("the reply was cut short")
    pieces = [line.get("message") or {} for line in lines]
    text, thinking = ("".join(piece.get(name) or "" for piece in pieces) for name in ("content", "thinking"))
    calls = [call.get("function") for piece in pieces for call in piece.get("tool_calls") or ()]
    read, cached = int(last.get("prompt_eval_count") or 0), last.get("prompt_eval_cached_count")
    counts: Counts = {
        "tokens_in": read,
        "tokens_out": int(last.get("eval_count") or 0),
        "tokens_cached": cached and min(int(cached), read),
    }
    if not all(
        isinstance(call, dict) and "name" in call and isinstance(call.get("arguments") or {}, dict) for call in calls
    ):
        return Reply.unparseable(f"{BAD_ARGUMENTS} are no object", request).counted(counts)
    # Ollama leaves out a count of zero, which only an empty reply can truly have.
    if not read or ((text or calls) and not counts["tokens_out"]):
        raise NoCounts(counts)
    return Reply(
        text=text,
        tool_calls=[{"name": call["name"], "args": _args(call, request.tools)} for call in calls],
        cut_short=last.get("done_reason") == "length",
        echo=echo_of(model, {"thinking": thinking} if thinking else {}),
        **counts,
    )


def _args(call: Fields, tools: Sequence[Schema]) -> Fields:
    """Some of Ollama's parsers leave a list or an object as text, and some put the tool's name among its arguments."""
    tool: Schema = next((tool["function"] for tool in tools if tool["function"]["name"] == call["name"]), {})
    declared = (tool.get("parameters") or {}).get("properties") or {}
    return {
        name: _unquoted(value) if isinstance(value, str) and not _takes_text(declared.get(name)) else value
        for name, value in (call.get("arguments") or {}).items()
        if (name, value) != ("functionName", call["name"])
    }


def _takes_text(schema: Any) -> bool:
    return isinstance(schema, dict) and (
        "string" in (schema.get("type") or "") or any(map(_takes_text, schema.get("anyOf") or ()))
    )


def _unquoted(text: str) -> Any:
    if text.lstrip().startswith(("[", "{")):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return json.loads(json.dumps(parse(text)))
    return text
