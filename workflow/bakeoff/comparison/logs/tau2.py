"""tau2's results: one file, or `results.json` with a file for each episode in `simulations/`."""

from pathlib import Path
from typing import Any

from bakeoff.comparison.logs.log import (
    Choice,
    Log,
    LoggedEpisode,
    NothingToCompareError,
    Source,
    call_text,
    choose,
    conversation,
    documents_in,
    last_reply,
    peek,
    share,
    showable,
    text_of,
)

FORMAT = "tau2"

_MISHAPS = {
    "max_steps": "step_limit",
    "timeout": "budget_exhausted",
    "too_many_errors": "model_error",
    "agent_error": "model_error",
    "context_window_exceeded": "context_overflow",
}
_DOUBTFUL = ("user_error", "unexpected_error")


def recognises(source: Source) -> bool:
    if source.path.is_dir():
        return (source.path / "simulations").is_dir() and _is_results(peek(source.path / "results.json"))
    return _is_results(source.first)


def _is_results(results: Any) -> bool:
    match results:
        case {"info": {"agent_info": _, "environment_info": _}} | {"simulations": [{"reward_info": _}, *_]}:
            return True
    return False


def read(source: Source, choice: Choice) -> list[Log]:
    file = Source(source.path / "results.json") if source.path.is_dir() else source
    results, metric = file.first, choose(source.path, "metric", ["reward"], choice.metric)
    simulations = results.get("simulations") or _kept_apart(results, file.path.parent / "simulations")
    if not simulations:
        raise NothingToCompareError(f"{source.path}: it holds no simulations, so there is nothing to compare")
    info, tasks = results.get("info") or {}, {str(task["id"]): task for task in results.get("tasks") or ()}
    episodes = [_episode(each, place, tasks, source.path) for place, each in enumerate(simulations)]
    warnings = []
    if (planned := len(tasks) * (info.get("num_trials") or 1)) > len(episodes):
        warnings.append(f"it holds {len(episodes)} of the {planned} episodes that were planned")
    if doubtful := sum(each.get("termination_reason") in _DOUBTFUL for each in simulations):
        warnings.append(f"{' or '.join(_DOUBTFUL)} ended {doubtful} of its episodes, which keep tau2's reward")
    warnings = [f"{source.path.name}: {each}" for each in warnings]
    domain = (info.get("environment_info") or {}).get("domain_name") or ""
    times = [each.get("start_time") or results.get("timestamp") for each in simulations]
    bases = (basis for each in simulations for basis in (each.get("reward_info") or {}).get("reward_basis") or ())
    judge = "nl_assertions" if "NL_ASSERTION" in bases else None
    return [
        Log(FORMAT, source.path, metric, episodes, _design(info), domain, warnings=warnings, times=times, judge=judge)
    ]


def _kept_apart(results: dict[str, Any], folder: Path) -> list[Any]:
    """The index has the reward of an episode whose own file is gone."""
    if "simulations" in results and not results.get("simulation_index"):
        return []
    index = {e["id"]: e | {"reward_info": {"reward": e.get("reward")}} for e in results.get("simulation_index") or ()}
    return list((index | {each["id"]: each for each in documents_in(folder, "*.json").values()}).values())


def _design(info: dict[str, Any]) -> dict[str, str]:
    agent, user = info.get("agent_info") or {}, (info.get("user_info") or {}).get("llm")
    design = {
        "model": agent.get("llm"),
        "agent": agent.get("implementation"),
        "retrieval": info.get("retrieval_config"),
        **showable(agent.get("llm_args") or {}),
        "user": user and f"user={user}",
    }
    return {key: str(value) for key, value in design.items() if value}


def _episode(simulation: dict[str, Any], place: int, tasks: dict[str, Any], path: Path) -> LoggedEpisode:
    question_id, reason = str(simulation["task_id"]), simulation.get("termination_reason")
    reward = (simulation.get("reward_info") or {}).get("reward")
    error: str | None
    if reason == "infrastructure_error" or (reward is None and reason not in _MISHAPS):
        score, error = None, text_of((simulation.get("info") or {}).get("error")) or f"no reward ({reason})"
    else:
        score, error = share(reward or 0, f"{path}, task {question_id}"), reason if reason in _DOUBTFUL else None
    chat = simulation.get("messages") or ()
    # The greeting, and a history that the task starts from, were not written by the model and have no usage.
    paid = [message for message in chat if message.get("role") == "assistant" and message.get("usage")]
    messages = conversation(message for message in chat if message.get("requestor") != "user")
    task = tasks.get(question_id, {})
    return LoggedEpisode(
        question_id=question_id,
        score=score,
        repeat=place if simulation.get("trial") is None else int(simulation["trial"]),
        error=error,
        question=_question(task),
        gold=_gold(task.get("evaluation_criteria") or {}),
        answer=last_reply(messages),
        tokens_in=_total([message["usage"].get("prompt_tokens") for message in paid]),
        tokens_out=_total([message["usage"].get("completion_tokens") for message in paid]),
        # tau2 writes 0 for a model whose price it does not know, and nothing where the task has a history.
        money=simulation.get("agent_cost") or _total([message.get("cost") for message in paid]) or None,
        seconds=simulation.get("duration") or None,
        mishaps=[_MISHAPS[reason]] if reason in _MISHAPS else [],
        messages=messages,
    )


def _total(parts: list[Any]) -> Any:
    return sum(parts) if parts and None not in parts else None


def _question(task: dict[str, Any]) -> str | None:
    told = (task.get("user_scenario") or {}).get("instructions")
    if isinstance(told, dict):
        parts = (told.get(key) for key in ("reason_for_call", "known_info", "unknown_info", "task_instructions"))
        told = "\n\n".join(filter(None, parts))
    return text_of(told or task.get("ticket")) or None


def _gold(criteria: dict[str, Any]) -> list[str]:
    actions = [call_text(action["name"], action.get("arguments")) for action in criteria.get("actions") or ()]
    return [*actions, *(criteria.get("communicate_info") or ()), *(criteria.get("nl_assertions") or ())]
