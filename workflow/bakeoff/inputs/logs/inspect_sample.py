"""One sample of an Inspect log: its question, conversation and mishaps, and the values that its scorers gave."""

from typing import Any

from bakeoff.inputs.logs.inspect_usage import Usage
from bakeoff.inputs.logs.log import LoggedEpisode, Message, identity_of

_LIMITS = {"context": "context_overflow", "message": "step_limit", "turn": "step_limit"}
_STOPS = {"max_tokens": "cut_short", "length": "cut_short", "model_length": "context_overflow"}


def episode_of(sample: Any, usage: Usage) -> LoggedEpisode:
    """It has no score yet: the metric is chosen once every sample has been seen."""
    attachments = sample.get("attachments") or (sample.get("transcript") or {}).get("content") or {}
    asked, target, choices = sample["input"], sample.get("target"), sample.get("choices")
    if isinstance(asked, list):
        asked = "\n\n".join(_text(turn["content"], attachments) for turn in asked if turn["role"] == "user")
    question, output = _text(asked, attachments), sample.get("output") or {}
    reply = (output.get("choices") or [{}])[0]
    mishaps = [_STOPS.get(reply.get("stop_reason"))]
    if limit := sample.get("limit"):
        mishaps.append(_LIMITS.get(limit["type"], "budget_exhausted"))
    return LoggedEpisode(
        str(sample["id"]),
        None,
        sample.get("epoch", 1),
        error=_error(sample),
        question=question,
        # A task may shuffle its choices anew for each run.
        identity=identity_of([question, sorted(choices)]) if choices else None,
        gold=[str(gold) for gold in (target if isinstance(target, list) else [target]) if gold not in (None, "")],
        answer=_text(output.get("completion") or reply.get("message", {}).get("content"), attachments) or None,
        tokens_in=usage.tokens_in,
        tokens_out=usage.tokens_out,
        money=usage.money,
        seconds=sample.get("total_time"),
        mishaps=[kind for kind in dict.fromkeys(mishaps) if kind],
        messages=_conversation(sample.get("messages") or [], attachments),
    )


def scores_of(sample: Any, only_scorer: str) -> dict[str, Any]:
    """By scorer, or by `scorer.key` where the value is a dict. In the oldest logs a sample does not name its scorer."""
    scores: dict[str, Any] = {}
    for scorer, score in (
        {only_scorer: sample["score"]} if sample.get("score") else sample.get("scores") or {}
    ).items():
        value = score.get("value")
        if isinstance(value, dict):
            scores |= {f"{scorer}.{key}": score | {"value": part} for key, part in value.items()}
        else:
            scores[scorer] = score
    return scores


def _error(sample: Any) -> str | None:
    if error := sample.get("error"):
        return str(error.get("message") or "an error" if isinstance(error, dict) else error)
    return "the sample was marked as invalid" if sample.get("invalidation") else None


def _text(content: Any, attachments: Any) -> str:
    if isinstance(content, list):
        shown = (part for part in content if part.get("type") != "reasoning")
        return "\n".join(_text(part.get("text", f"[{part.get('type')}]"), attachments) for part in shown)
    return str(_resolved(content or "", attachments))


def _resolved(value: Any, attachments: Any) -> Any:
    if isinstance(value, dict):
        return {key: _resolved(part, attachments) for key, part in value.items()}
    if isinstance(value, list):
        return [_resolved(part, attachments) for part in value]
    if isinstance(value, str) and value.startswith(("attachment://", "tc://")):
        return attachments.get(value.partition("://")[2], value)
    return value


def _conversation(turns: Any, attachments: Any) -> list[Message]:
    messages = []
    asked: dict[str, tuple[str, Any]] = {}
    for turn in turns:
        text = _text(turn.get("content"), attachments)
        if turn["role"] == "tool":
            tool, args = asked.get(turn.get("tool_call_id"), (turn.get("function") or "", None))
            error = turn.get("error") or turn.get("tool_error")
            said = error.get("message") if isinstance(error, dict) else error
            messages.append(Message("tool", text or said or "", tool=tool, args=args, ok=not error))
        else:
            calls = turn.get("tool_calls") or []
            made = [(call["function"], _resolved(call.get("arguments"), attachments)) for call in calls]
            asked |= {call.get("id"): pair for call, pair in zip(calls, made, strict=True)}
            messages.append(Message(turn["role"], text, tuple(made)))
    return messages
