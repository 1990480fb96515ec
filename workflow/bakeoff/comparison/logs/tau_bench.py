"""tau-bench's results: a list with an entry for each episode."""

from typing import Any

from bakeoff.comparison.logs.log import (
    Choice,
    Log,
    LoggedEpisode,
    Source,
    call_text,
    choose,
    conversation,
    last_reply,
    overflowed,
    share,
)

FORMAT = "tau-bench"

_KEYS = {"task_id", "reward", "info", "traj", "trial"}
_OF_A_TABLE = {"design", "model", "agent", "system"}


def recognises(source: Source) -> bool:
    entry = source.first[0] if isinstance(source.first, list) and source.first else None
    if not isinstance(entry, dict) or not {"task_id", "reward"} <= entry.keys():
        return False
    kept = [isinstance(entry.get("info"), dict), isinstance(entry.get("traj"), list)]
    if entry.keys() <= _KEYS:
        return any(kept) or "trial" in entry
    return all(kept) and not entry.keys() & _OF_A_TABLE


def read(source: Source, choice: Choice) -> list[Log]:
    metric = choose(source.path, "metric", ["reward"], choice.metric)
    entries = [entry for document in source.documents for entry in document]
    episodes = [
        _episode(entry, place, f"{source.path}, task {entry['task_id']}") for place, entry in enumerate(entries)
    ]
    missing = sum(episode.score is None for episode in episodes)
    warning = f"tau-bench's own average counts as wrong the {missing} of its episodes that an error stopped"
    return [Log(FORMAT, source.path, metric, episodes, warnings=[f"{source.path.name}: {warning}"] if missing else [])]


def _episode(entry: dict[str, Any], place: int, where: str) -> LoggedEpisode:
    info = entry.get("info") or {}
    task = info.get("task") or {}
    error = None if info.get("error") is None else str(info["error"]) or "an error with no message"
    mishap = _mishap(info)
    messages = conversation(entry.get("traj") or ())
    actions = [call_text(action["name"], action.get("kwargs")) for action in task.get("actions") or ()]
    return LoggedEpisode(
        question_id=str(entry["task_id"]).removesuffix(".0"),
        score=None if error and not mishap else share(entry["reward"], where),
        repeat=int(entry.get("trial", place)),
        error=error,
        question=task.get("instruction"),
        gold=[*actions, *map(str, task.get("outputs") or ())],
        answer=last_reply(messages),
        mishaps=[mishap] if mishap else [],
        messages=messages,
    )


def _mishap(info: dict[str, Any]) -> str | None:
    """The agent's own failure, which tau-bench catches like any other exception."""
    if info.get("error") is None:
        # The reward is worked out only when the conversation ends by itself.
        return "step_limit" if "reward_info" in info and info["reward_info"] is None else None
    traceback = info.get("traceback") or ""
    if overflowed(f"{info['error']} {traceback}"):
        return "context_overflow"
    return "model_error" if "message_to_action" in traceback else None
