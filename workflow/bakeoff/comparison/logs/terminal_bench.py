"""Terminal-Bench's `results.json`, from before Harbor. It has SWE-bench's lists of ids too, which lose the repeats."""

from typing import Any

from bakeoff.comparison.logs.log import Choice, Log, LoggedEpisode, Source, choose

FORMAT = "Terminal-Bench"

_SOUND = (None, "unset", "none")
_MISHAPS = {
    "agent_timeout": "budget_exhausted",
    "fatal_llm_parse_error": "model_error",
    "context_length_exceeded": "context_overflow",
    "output_length_exceeded": "cut_short",
}


def recognises(source: Source) -> bool:
    match source.first:
        case {"results": [{"task_id": _, "is_resolved": _}, *_]}:
            return "resolved_ids" in source.first
    return False


def read(source: Source, choice: Choice) -> list[Log]:
    metric = choose(source.path, "metric", ["resolved"], choice.metric)
    episodes = [_episode(result, place) for place, result in enumerate(source.first["results"])]
    return [Log(FORMAT, source.path, metric, episodes, stated=source.first.get("accuracy"))]


def _episode(result: dict[str, Any], place: int) -> LoggedEpisode:
    failure = result.get("failure_mode")
    return LoggedEpisode(
        question_id=str(result["task_id"]),
        score=None if failure == "agent_installation_failed" else float(bool(result.get("is_resolved"))),
        repeat=place,
        error=None if failure in _SOUND else str(failure),
        question=result.get("instruction"),
        # It writes 0 for an agent that counts no tokens.
        tokens_in=result.get("total_input_tokens") or None,
        tokens_out=result.get("total_output_tokens") or None,
        mishaps=[_MISHAPS[failure]] if failure in _MISHAPS else [],
    )
