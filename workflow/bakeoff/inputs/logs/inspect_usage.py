"""The agent's part of what a sample of Inspect spent. Its `model_usage` has the grader's part too."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

_OTHER_ROLES = ("grader", "judge", "user")
_SCORERS_WITHOUT_A_MODEL = ("match", "includes", "exact", "f1", "pattern", "answer", "choice")


class Usage(NamedTuple):
    tokens_in: int | None = None
    tokens_out: int | None = None
    money: float | None = None
    warning: str = ""


_UNKNOWN = Usage(warning="the log does not tell the agent's tokens from a grader's, so they are left out")
_REPLAYED = "replies came from Inspect's cache; their tokens are counted here, but not in Inspect's own total"


def total(usages: Iterable[Any]) -> Usage:
    known = [usage for usage in usages if usage]
    if not known:
        return Usage()
    tokens_in, tokens_out = map(sum, zip(*map(_tokens, known), strict=True))
    costs = [usage.get("total_cost") for usage in known]
    return Usage(tokens_in, tokens_out, None if None in costs else sum(costs))


def _tokens(usage: Any) -> tuple[int, int]:
    """Whether cached and reasoning tokens are within the other counts depends on the version and the provider."""
    read, written = usage.get("input_tokens") or 0, usage.get("output_tokens") or 0
    cached = (usage.get("input_tokens_cache_read") or 0) + (usage.get("input_tokens_cache_write") or 0)
    reasoning = usage.get("reasoning_tokens") or 0
    inputs = (read + cached, read) if cached <= read else (read + cached,)
    readings = [(tokens_in, tokens_out) for tokens_out in (written, written + reasoning) for tokens_in in inputs]
    return next((reading for reading in readings if sum(reading) == usage.get("total_tokens")), readings[0])


def agents_usage(spec: Any, sample: Any) -> Usage:
    events = list(_flat(sample.get("events") or (sample.get("transcript") or {}).get("events")))
    if not (calls := list(_calls(events))):
        return _without_events(spec, sample)
    if any(event.get("intermediate") for event in events):
        # An agent with several attempts has each one graded, and those calls look like its own.
        graders = {call.get("model") for call, agents in calls if not agents and not call.get("role")}
        if any(agents and call.get("model") in graders for call, agents in calls):
            return _UNKNOWN
    paid = [(call, agents) for call, agents in calls if call.get("cache") != "read"]
    # Scoring a finished log again may add the grader's calls to the events alone.
    accounts = (_count(_used(call) for call, _ in paid), _count(_used(call) for call, agents in paid if agents))
    if sample.get("model_usage") and _count(sample["model_usage"].values()) not in accounts:
        return _UNKNOWN
    own = [call for call, agents in calls if agents]
    replayed = any(call.get("cache") == "read" for call in own)
    usage = total(map(_used, own))._replace(warning=_REPLAYED if replayed else "")
    if usage.money is None and usage.tokens_in is not None and len(own) == len(calls) and not replayed:
        return usage._replace(money=total((sample.get("model_usage") or {}).values()).money)
    return usage


def _used(call: Any) -> Any:
    return (call.get("output") or {}).get("usage")


def _count(usages: Iterable[Any]) -> int:
    return sum(usage.get("total_tokens") or 0 for usage in usages if usage)


def _flat(events: Any) -> Iterator[Any]:
    """Older logs keep the events of a tool or a subtask within its own."""
    for event in events or []:
        yield event
        yield from _flat(event.get("events"))


def _calls(events: list[Any]) -> Iterator[tuple[Any, bool]]:
    """Each model call, and whether it is the agent's. A scorer runs in a span or, in older logs, a step."""
    scoring_spans, in_scoring_step = set(), False
    for event in events:
        kind, of_scorer = event.get("event"), event.get("type") in ("scorer", "scorers")
        if kind == "span_begin" and (of_scorer or event.get("parent_id") in scoring_spans):
            scoring_spans.add(event["id"])
        elif kind == "step" and of_scorer:
            in_scoring_step = event["action"] == "begin"
        elif kind == "model":
            scoring = in_scoring_step or event.get("span_id") in scoring_spans
            yield event, not scoring and event.get("role") not in _OTHER_ROLES


def _without_events(spec: Any, sample: Any) -> Usage:
    by_model = sample.get("model_usage") or {}
    whole, last = total(by_model.values()), total([_used(sample)])
    if not by_model:
        return whole if last.tokens_in is None else _UNKNOWN
    if whole[:2] == last[:2]:
        return whole
    others = total(usage for role, usage in (sample.get("role_usage") or {}).items() if role in _OTHER_ROLES)
    if others.tokens_in is not None:
        parts: Any = (None if a is None or b is None else a - b for a, b in zip(whole[:3], others[:3], strict=True))
        return Usage(*parts)
    options = {scorer["name"]: scorer.get("options") or {} for scorer in spec.get("scorers") or []}
    scorers = sample.get("scores") or options or [""]
    by_role = ((spec.get("model_roles") or {}).get("grader") or {}).get("model")
    graders = [
        options.get(name, {}).get("model") or by_role for name in scorers if name not in _SCORERS_WITHOUT_A_MODEL
    ]
    if all(isinstance(grader, str) and grader in by_model and grader != spec["model"] for grader in graders):
        return total(usage for model, usage in by_model.items() if model not in graders)
    return _UNKNOWN
