"""`interrupt()` as a question to the user, whose next message resumes the graph."""

import json
import re
from collections.abc import Mapping
from typing import Any

from bakeoff.episodes.state_keys import as_text

_YES = re.compile(r"\W*(y|yes|yeah|yep|ok|okay|sure|approved?|confirm(ed)?|go ahead|proceed|please do)\b|\W*はい", re.I)
_RESERVE = re.compile(r"\b(no|not|don['’]?t|but|wait|instead)\b", re.I)


def _actions(value: Any) -> list[Any]:
    """Those that LangChain's HumanInTheLoopMiddleware wants decided."""
    return list(value.get("action_requests", ())) if isinstance(value, Mapping) else []


def question_in(value: Any) -> str:
    calls = [f"{action['name']} with {json.dumps(action['args'], ensure_ascii=False)}" for action in _actions(value)]
    return f"May I call {', and '.join(calls)}? Say yes or no." if calls else as_text(value)


def resume_with(value: Any, said: str) -> Any:
    """Only a plain yes approves. With any other words, the model is told them."""
    if not (actions := _actions(value)):
        return said
    approves = _YES.match(said) and not _RESERVE.search(said)
    return {"decisions": [{"type": "approve"} if approves else {"type": "reject", "message": said} for _ in actions]}
