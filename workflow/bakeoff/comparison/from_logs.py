"""The outcomes in another harness's log, and what it says of the task, the models and the days on which they ran."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import PureWindowsPath
from statistics import fmean
from typing import Any

from bakeoff.comparison.checks import same_question
from bakeoff.comparison.logs.log import Log, LoggedEpisode, NothingToCompareError, mismatch
from bakeoff.comparison.parts import CREDIT, DOUBTFUL, IDENTITY, MISSING, Given, Part, mishap_of
from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import read_json
from bakeoff.core.health import FAILURES
from bakeoff.core.metrics import DOLLARS
from bakeoff.core.tables import EPISODES, Row
from bakeoff.inputs.rows import FileRow, whole_text
from bakeoff.study.config import BASE


def _day(time: Any) -> str | None:
    """As the log wrote it: most give no time zone."""
    try:
        return date.fromisoformat(str(time)[:10]).isoformat()
    except ValueError:
        return None


def _without_folders(name: str) -> str:
    """A local model is named by its path, and a report must not say where files are."""
    path = PureWindowsPath(name)
    return path.name if path.root or name.startswith((".", "~")) else name


def _model_of(log: Log) -> str | None:
    model = log.model or log.design.get("model") or log.design.get("provider")
    # A promptfoo provider may be an address, with a key in it.
    return _without_folders(whole_text(str(model))) if model and "://" not in str(model) else None


def _of(part: Part) -> dict[str, Iterable[Any]]:
    if log := part.log:
        return {"tasks": [log.task or log.dataset], "models": [_model_of(log)], "days": map(_day, log.times)}
    if not (part.is_study and (file := part.file.with_name("manifest.json")).is_file()):
        return {}
    if "task" not in (manifest := read_json(file)):
        return dict(manifest.get("origin") or {})
    cards = [one["model"] for one in (manifest.get("models") or {}).values()] or [manifest.get("model")]
    days = EPISODES.scan_if_there(file.parent).select("date").unique().collect()["date"]
    return {"tasks": [manifest["task"]], "models": [card["name"] for card in cards if card], "days": days}


def origin_of(parts: Sequence[Part]) -> Row:
    """`partial` names the lists to which some file had nothing to add."""
    told = list(map(_of, parts))
    origin: Row = {"partial": []}
    for key in ("tasks", "models", "days"):
        each = [[_without_folders(whole_text(str(value))) for value in one.get(key, ()) if value] for one in told]
        origin[key] = sorted({value for values in each for value in values})
        if any(each) and (not all(each) or any(key in one.get("partial", ()) for one in told)):
            origin["partial"].append(key)
    return origin


# Logs round their totals, some to three places.
_ROUNDING = 0.0006


def _mishaps(episode: LoggedEpisode) -> list[str]:
    """A harness may score an episode although it logged an error."""
    if episode.score is None:
        return [MISSING]
    kind = mishap_of(episode.error, bool(episode.mishaps)) if episode.error and episode.score < 1 else None
    # Each reader has already left out the scores that it knows to be void.
    return [*episode.mishaps, *filter(None, [DOUBTFUL if kind == MISSING else kind])]


def _record(episode: LoggedEpisode, model: str | None) -> Row:
    mishaps = _mishaps(episode)
    failure = next(filter(None, map(FAILURES.get, mishaps)), None)
    parts = (episode.tokens_in, episode.tokens_out)
    question_id = whole_text(str(episode.question_id))
    return {
        **{"split": "test", "condition": BASE, "design": None, "question_id": question_id, "item_id": question_id},
        **{name: getattr(episode, name) for name in ("tokens_in", "tokens_out", "money", "seconds")},
        **{
            name: text and whole_text(str(text)) for name in ("question", "answer") for text in [getattr(episode, name)]
        },
        "repeat": str(episode.repeat),
        "gold": [whole_text(str(gold)) for gold in episode.gold] or None,
        "tokens": episode.tokens if None in parts else sum(filter(None, parts)),
        "mishaps": " ".join(mishaps) or None,
        "error_kind": None if episode.score == 1 else failure,
        "model": model,
        "correct": episode.score == 1,
        CREDIT: episode.score,
        IDENTITY: episode.identity,
    }


def log_part(given: Given, log: Log) -> Part:
    scores = [episode.score for episode in log.episodes if episode.score is not None]
    errors = Counter(episode.error or "no score" for episode in log.episodes if episode.score is None)
    cause = f"{errors.most_common(1)[0][0]:.150}" if errors else "it has no episodes"
    if not scores:
        raise NothingToCompareError(f"{log.path}: no episode has a score ({cause}), so there is nothing to compare")
    warnings = list(log.warnings)
    # Whatever the harness made of the missing episodes, its mean lies between these.
    least, most = (sum(scores) / len(log.episodes), (sum(scores) + errors.total()) / len(log.episodes))
    if log.stated is not None and not log.partial and not least - _ROUNDING <= log.stated <= most + _ROUNDING:
        whose = " ".join([*log.design.values()][:1])
        raise mismatch(log.path, f"{whose} {log.stated:.1%} for {log.metric}".strip(), f"{fmean(scores):.1%}")
    stated_counts_errors = log.stated is not None and abs(log.stated - least) <= _ROUNDING
    if errors:
        warnings.append(
            f"{log.path.name}: {errors.total()} of {len(log.episodes)} episodes have no outcome, and count as missing, "
            f"not wrong (most often: {cause})"
        )
    if log.stated is not None and abs(log.stated - fmean(scores)) > _ROUNDING:
        warnings.append(
            f"{log.path.name} states {log.stated:.1%} for {log.metric}, but its {len(scores)} scored episodes give "
            f"{fmean(scores):.1%}{': it counts the missing ones as wrong' * stated_counts_errors}"
        )
    rows = [FileRow(log.path, number, {}) for number in range(1, len(log.episodes) + 1)]
    model = _model_of(log)
    records = [_record(episode, model) | {"graded_by": log.judge and whole_text(log.judge)} for episode in log.episodes]
    warnings = list(map(whole_text, warnings))
    return Part(given, log.path, log.format, log.metric, rows, records, log, warnings=warnings, currency=DOLLARS)


def question_sets(parts: Sequence[Part]) -> dict[str, str]:
    """For each task of the logs, the first task that asks the same questions under the same ids."""
    asked: dict[str, dict[str, Row]] = defaultdict(dict)
    for part in parts:
        if part.log:
            asked[part.log.task] |= {record["question_id"]: record for record in part.records}
    sets: dict[str, str] = {}
    for task, own in sorted(asked.items()):
        alike = (
            other
            for other in dict.fromkeys(sets.values())
            if (shared := own.keys() & asked[other].keys())
            and all(same_question(own[id_], asked[other][id_]) for id_ in shared)
        )
        sets[task] = next(alike, task)
    return sets


def join_tasks(parts: Sequence[Part], sets: dict[str, str]) -> None:
    """Where a design has logs of several tasks, each id gets its task's name, and results are broken down by it."""
    of_design = defaultdict(set)
    for part in parts:
        if part.log:
            of_design[part.records[0]["design"]].add(sets[part.log.task])
    if all(len(tasks) == 1 for tasks in of_design.values()):
        return
    for part in parts:
        if part.log and (task := sets[part.log.task]):
            part.extras = ["task"]
            for record in part.records:
                record |= dict.fromkeys(["question_id", "item_id"], f"{task}/{record['question_id']}") | {"task": task}


def unlike_metrics(parts: Sequence[Part], sets: dict[str, str]) -> list[str]:
    """Refuses logs of one task that were read by different metrics, if there is one that they share."""
    by_task = defaultdict(list)
    for part in parts:
        if part.log:
            by_task[part.format, sets[part.log.task]].append(part.log)
    warnings = []
    for logs in by_task.values():
        if len(files := {log.metric: log.path.name for log in logs}) == 1:
            continue
        read = " and ".join(f"{file} by {metric}" for metric, file in files.items())
        if shared := set.intersection(*({log.metric, *log.other_metrics} for log in logs)):
            choices = "; ".join(sorted(shared))
            raise BakeoffError(f"{read} are not scored alike; with --metric or --filter, choose one of: {choices}")
        warnings.append(f"{read} are not scored alike, so a gap between them may come from the scorers")
    return warnings
