"""Terminal-Bench's `results.json`, from before Harbor. It has SWE-bench's lists of ids too, which lose the repeats."""

from typing import Any

from bakeoff.comparison.logs.log import Choice, Log, LoggedEpisode, Source, check_total, choose, share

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
        case {"results": [{"task_id": _, "is_resolved": _} as first, *_]}:
            return "resolved_ids" in source.first or {"trial_name", "failure_mode"} <= first.keys()
    return False


def read(source: Source, choice: Choice) -> list[Log]:
    metric = choose(source.path, "metric", ["resolved"], choice.metric)
    results, stated = source.first["results"], source.first.get("accuracy")
    resolved = sum(result.get("is_resolved") == 1 for result in results)
    check_total(source.path, "resolved attempts", source.first.get("n_resolved"), resolved)
    check_total(source.path, "unresolved attempts", source.first.get("n_unresolved"), len(results) - resolved)
    episodes = [_episode(result, place, f"{source.path}, {result['task_id']}") for place, result in enumerate(results)]
    return [Log(FORMAT, source.path, metric, episodes, stated=None if stated is None else float(stated))]


def _episode(result: dict[str, Any], place: int, where: str) -> LoggedEpisode:
    failure = result.get("failure_mode")
    return LoggedEpisode(
        question_id=str(result["task_id"]),
        score=None if failure == "agent_installation_failed" else share(result.get("is_resolved") or 0, where),
        repeat=place,
        error=None if failure in _SOUND else str(failure),
        question=result.get("instruction"),
        # It writes 0 for an agent that counts no tokens.
        tokens_in=result.get("total_input_tokens") or None,
        tokens_out=result.get("total_output_tokens") or None,
        mishaps=[_MISHAPS[failure]] if failure in _MISHAPS else [],
    )
