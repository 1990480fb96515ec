"""Inspect AI's logs, as .eval or .json. Its sample in one epoch is an episode, and an epoch is a repeat."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from statistics import fmean
from typing import Any

from bakeoff.inputs.logs.inspect_archive import is_archive, unpack
from bakeoff.inputs.logs.inspect_sample import episode_of, scores_of
from bakeoff.inputs.logs.inspect_usage import agents_usage, total
from bakeoff.inputs.logs.log import (
    Choice,
    Log,
    LoggedEpisode,
    NothingToCompareError,
    Source,
    choose,
    identity_of,
    share,
)
from bakeoff.inputs.text import check_count

FORMAT = "Inspect AI"

_WORDS = {"c": 1.0, "p": 0.5, "i": 0.0, "n": 0.0, "yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_SECRET = re.compile("key|token|secret|passw|auth|header|://", re.IGNORECASE)
_NO_PART_OF_A_DESIGN = ("max_connections", "adaptive_connections", "max_retries", "timeout", "attempt_timeout", "batch")


def recognises(source: Source) -> bool:
    spec = source.first.get("eval") if isinstance(source.first, dict) else None
    return is_archive(source) or (isinstance(spec, dict) and "task" in spec and "model" in spec)


def read(source: Source, choice: Choice) -> list[Log]:
    if is_archive(source):
        return [_log(source, choice, *unpack(source))]
    return [_log(source, choice, header, _with_usage(header)) for header in source.documents]


def _with_usage(header: Any) -> list[Any]:
    """The oldest logs keep the usage of a sample's last call alone. That is all of it where the run's total agrees."""
    samples: list[Any] = header.get("samples") or []
    last = [(sample.get("output") or {}).get("usage") for sample in samples]
    whole = total(((header.get("stats") or {}).get("model_usage") or {}).values())
    if whole.tokens_in is None or total(last)[:2] != whole[:2]:
        return samples
    return [{"model_usage": {"": usage}, **sample} for sample, usage in zip(samples, last, strict=True)]


def _log(source: Source, choice: Choice, header: Any, samples: Any) -> Log:
    spec, status, entries = header["eval"], header.get("status", "started"), _entries(header)
    found, notes = {}, Counter[str]()
    for sample in samples:
        usage = agents_usage(spec, sample)
        episode, scores = episode_of(sample, usage), scores_of(sample, entries[0]["name"] if entries else "score")
        found[episode.question_id, episode.repeat] = episode, scores
        notes[usage.warning] += 1
    if not found:
        raise NothingToCompareError(
            f'{source.path}: it holds no samples, so there is nothing to compare (its status is "{status}"); '
            "run the task to its end, without --no-log-samples"
        )
    metrics = {name for _, scores in found.values() for name in scores}
    # A scorer of dicts gives a bare NaN where it has no score.
    metrics -= {name.rpartition(".")[0] for name in metrics}
    metric = _metric(source, choice, spec, metrics)
    episodes = [_scored(source, episode, metric, scores.get(metric) or {}) for episode, scores in found.values()]
    warnings = [f"in {count:,} of {len(found):,} episodes, {note}" for note, count in notes.items() if note]
    if status != "success":
        warnings.append(f'the run did not finish: its status is "{status}"')
        unreached = (key for key in _planned(source, spec) if key not in found)
        episodes += [LoggedEpisode(id_, None, epoch, "the run ended before this episode") for id_, epoch in unreached]
    reducers = spec.get("config", {}).get("epochs_reducer") or ["mean"]
    repeated = len({episode.repeat for episode in episodes}) > 1
    if repeated and "mean" not in reducers:
        warnings.append(f"Inspect reduced its epochs by {', '.join(reducers)}; here each epoch counts as a repeat")
    plain = [entry for entry in entries if not repeated or (entry.get("reducer") or reducers[0]) == "mean"]
    return Log(
        FORMAT,
        source.path,
        metric,
        sorted(episodes, key=lambda episode: (len(episode.question_id), episode.question_id, episode.repeat)),
        design=_design(header),
        task=spec["task"].rpartition("/")[2],
        run=spec.get("run_id", ""),
        attempt=(spec["task_id"], str(spec.get("created"))) if spec.get("task_id") else None,
        other_metrics=sorted(metrics - {metric}),
        stated=_stated(plain, metric, episodes),
        warnings=[f"{source.path.name}: {warning}" for warning in warnings],
        times=[spec.get("created"), (header.get("stats") or {}).get("completed_at")],
    )


def _entries(header: Any) -> list[Any]:
    """What the log says of each scorer. The oldest logs have one, with its metrics beside it."""
    results = header.get("results") or {}
    if results.get("scorer"):
        return [{**results["scorer"], "metrics": results.get("metrics") or {}}]
    return list(results.get("scores") or [])


def _metric(source: Source, choice: Choice, spec: Any, metrics: set[str]) -> str:
    """A scorer, or `scorer.key` where its value is a dict. Either part is enough where it leaves one."""

    def meant(name: str | None) -> set[str]:
        return metrics & {name} or {full for full in metrics if name in full.split(".", 1)}

    if choice.metric is not None and (fitting := meant(choice.metric)):
        return choose(source.path, "metric", fitting, None)
    # The headline in `results` is merely the first scorer, unless the task declared one.
    headline = spec.get("headline_metric") or {}
    scorer, key = headline.get("scorer"), headline.get("score")
    declared = list(meant(f"{scorer}.{key}") or meant(key or scorer))
    wanted = choice.metric if metrics else None
    return choose(source.path, "metric", metrics, wanted, declared if len(declared) == 1 else ())


def _scored(source: Source, episode: LoggedEpisode, metric: str, score: Any) -> LoggedEpisode:
    if episode.error:
        return episode
    value, reason = score.get("value"), score.get("reason")
    if isinstance(value, str):
        with suppress(ValueError):
            value = _WORDS[value.lower()] if value.lower() in _WORDS else float(value)
    if value is None or value != value or reason in ("grader_failed", "scoring_failed"):
        return replace(episode, error=f"{metric} gave no score" + (f": {reason}" if reason else ""))
    where = f"{source.path}, sample {episode.question_id}, {metric}"
    return replace(episode, score=share(value, where), answer=score.get("answer") or episode.answer)


def _planned(source: Source, spec: Any) -> list[tuple[str, int]]:
    ids, epochs = spec.get("dataset", {}).get("sample_ids") or [], spec.get("config", {}).get("epochs") or 1
    check_count(f"{source.path}, its samples and epochs", len(ids) * int(epochs), "rows")
    return [(str(id_), epoch) for id_ in ids for epoch in range(1, epochs + 1)]


def _stated(entries: list[Any], metric: str, episodes: Sequence[LoggedEpisode]) -> float | None:
    figures = [
        figure["value"]
        for entry in entries
        if metric in (entry["name"], f"{entry.get('scorer')}.{entry['name']}")
        for name, figure in (entry.get("metrics") or {}).items()
        if name in ("accuracy", "mean") and not (figure.get("params") or figure.get("options"))
    ]
    if not figures or not isinstance(figures[0], int | float) or not math.isfinite(figures[0]):
        return None
    by_question = defaultdict(list)
    for episode in episodes:
        if episode.score is not None:
            by_question[episode.question_id].append(episode.score)
    # Inspect averages each question first, which is not the mean of the episodes where some have failed.
    uneven = len(set(map(len, by_question.values()))) > 1
    return None if uneven and math.isclose(fmean(map(fmean, by_question.values())), figures[0]) else float(figures[0])


def _design(header: Any) -> dict[str, str]:
    spec, plan = header["eval"], header.get("plan") or {}
    steps = plan.get("steps") or []
    solvers = [spec["solver"]] if spec.get("solver") else [step["solver"] for step in steps]
    names = [name.rpartition("/")[2].rpartition("@")[2] for name in solvers]
    design = {"model": spec["model"], "solver": "+".join(name for name in names if name != "generate") or "generate"}
    roles = {role: model for role, model in (spec.get("model_roles") or {}).items() if role != "grader"}
    settings = {
        "task": spec.get("task_args"),
        "config": (spec.get("model_generate_config") or {}) | (plan.get("config") or {}),
        "role": {role: model.get("model") if isinstance(model, dict) else model for role, model in roles.items()},
        "solver": spec.get("solver_args"),
        "limit": {key: value for key, value in spec.get("config", {}).items() if key.endswith("_limit")},
        **{f"step {number}": step.get("params_passed", step.get("params")) for number, step in enumerate(steps, 1)},
    }
    for part, values in settings.items():
        for key, value in (values or {}).items():
            if value is not None and key not in _NO_PART_OF_A_DESIGN:
                design[f"{part}.{key}"] = f"{key}={_brief(key, value)}"
    return design


def _brief(key: str, value: Any) -> str:
    """A hash stands for a prompt, which is too long for a name, and for what may be a secret."""
    text = value if isinstance(value, str) else json.dumps(value)
    secret = not isinstance(value, int | float) and _SECRET.search(f"{key} {text}")
    return text if len(text) <= 24 and text.isprintable() and not secret else identity_of(value)[:6]
