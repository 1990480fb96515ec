"""`interrupt()` as a question to the user, whose next message resumes the graph.

LangGraph resumes by running the whole node again, with any calls that it had already made.
"""

import json
import re
import sys
import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.types import Interrupt

from bakeoff.designs.graph.state_keys import as_text
from bakeoff.episodes.ledger import note

# Each must match the whole message, so that no further word can turn its sense.
_YES = re.compile(r"(yes|y|approved?|true|はい)( (please|thanks|thank you|no problem|go ahead|お願いします))*")
_NO = re.compile(r"(no|n|reject(ed)?|false|いいえ)( (thanks|thank you))?")
_DECISIONS = ("approve", "edit", "reject", "respond")
_LIBRARIES = {"langgraph", "langchain", "langchain_core", "pydantic", "bakeoff"}
_SAVED = "__bakeoff_user_reply__"


def _stated(said: str) -> list[dict[str, Any]]:
    """The decisions of a message in JSON, in the terms of LangChain's HumanInTheLoopMiddleware."""
    with suppress(ValueError):
        given = json.loads(said)
        given = given.get("decisions", [given]) if isinstance(given, dict) else given
        if isinstance(given, list) and all(isinstance(one, dict) and one.get("type") in _DECISIONS for one in given):
            return given
    return []


def _approves(said: str) -> bool:
    if decisions := _stated(said):
        return all(decision["type"] == "approve" for decision in decisions)
    words = re.sub(r"[\s.,!。、]+", " ", unicodedata.normalize("NFKC", said)).strip().lower()
    if not (_YES.fullmatch(words) or _NO.fullmatch(words)):
        note("unclear_approval")
    return bool(_YES.fullmatch(words))


class UserReply(str):
    """The text that `interrupt()` returns. As a condition, it is true only if it approves."""

    __slots__ = ()

    def __bool__(self) -> bool:
        # A library that handles the text only asks whether there is any.
        if sys._getframe(1).f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
            return len(self) > 0
        return _approves(self)


@dataclass(frozen=True)
class KeepingReplies:
    """For a checkpointer, which would give a `UserReply` back as plain text."""

    serde: SerializerProtocol

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        return self.serde.dumps_typed(_mapped(obj, lambda it: {_SAVED: str(it)} if type(it) is UserReply else it))

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        loaded = self.serde.loads_typed(data)
        return _mapped(loaded, lambda it: UserReply(it[_SAVED]) if type(it) is dict and _SAVED in it else it)


def _mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    if type(value) is dict:
        value = {key: _mapped(part, change) for key, part in value.items()}
    elif type(value) in (list, tuple):
        value = type(value)(_mapped(part, change) for part in value)
    return change(value)


def _actions(value: Any) -> list[Any]:
    """Those that LangChain's HumanInTheLoopMiddleware wants decided."""
    return list(value.get("action_requests", ())) if isinstance(value, Mapping) else []


def question_in(value: Any) -> str:
    calls = [f"{action['name']} with {json.dumps(action['args'], ensure_ascii=False)}" for action in _actions(value)]
    return f"May I call {', and '.join(calls)}? Say yes or no." if calls else as_text(value)


def resume_with(asked: Interrupt, said: str) -> Any:
    """Only a stated decision or a plain yes approves. With any other words, the model is told them."""
    if not (actions := _actions(asked.value)):
        wants_bool = (getattr(asked, "response_schema", None) or {}).get("type") == "boolean"
        return _approves(said) if wants_bool else UserReply(said)
    decisions = _stated(said) or [{"type": "approve"} if _approves(said) else {"type": "reject", "message": said}]
    if len(decisions) not in (1, len(actions)):
        # How many calls there are is the model's choice, so the same turn may suit another design.
        note("unclear_approval")
        decisions = [{"type": "reject", "message": said}]
    return {"decisions": decisions * (len(actions) // len(decisions))}
