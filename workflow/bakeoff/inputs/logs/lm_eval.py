"""lm-evaluation-harness's samples: a line for each document and filter, with the run's results file beside them."""

import hashlib
import json
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.logs.lm_eval_run import Run, is_results, run_of
from bakeoff.inputs.logs.log import (
    Choice,
    Log,
    LoggedEpisode,
    Message,
    NothingToCompareError,
    Source,
    choose,
    identity_of,
    share,
)

FORMAT = "lm-evaluation-harness"

_FLEXIBLE = "flexible-extract"
_USUAL_METRICS = ("acc", "exact_match", "prompt_level_strict_acc", "pass@1", "pass_at_1")
_NO_METRICS = ("doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics")
_QUESTION_KEYS = ("question", "Question", "problem", "query", "prompt", "input", "goal", "sentence", "text")


def recognises(source: Source) -> bool:
    line = next(iter(_lines(source)), None)
    return is_results(source.first) or (isinstance(line, dict) and {"doc_id", "filtered_resps"} <= line.keys())


def _lines(source: Source) -> list[Any]:
    """Until version 0.4.3, a .jsonl file held one list."""
    return source.first if isinstance(source.first, list) else source.documents


def read(source: Source, choice: Choice) -> list[Log]:
    if not is_results(source.first):
        run = run_of(source.path)
        return [_log(source.path, _lines(source), run, run.task_of(source.path), choice)]
    run, logs, unusable = Run(source.path, source.first), [], {}
    # What `simple_evaluate` returns has the samples within it.
    within = [(source.path, task, lines) for task, lines in (source.first.get("samples") or {}).items()]
    for path, task, lines in within or ((path, task, _lines(Source(path))) for task, path in run.files.items()):
        try:
            logs.append(_log(path, lines, run, task, choice))
        except NothingToCompareError as error:
            unusable[task] = error
    if not logs:
        raise next(iter(unusable.values()), None) or NothingToCompareError(
            f"{source.path}: it holds only totals, and no samples file of its run is beside it, so there is nothing "
            "to compare; run lm_eval with --log_samples"
        )
    left_out = [f"{source.path.name}: {task} has no score from 0 to 1, and is left out" for task in unusable]
    return [replace(logs[0], warnings=[*logs[0].warnings, *left_out]), *logs[1:]]


def _log(path: Path, lines: list[Any], run: Run, task: str, choice: Choice) -> Log:
    by_filter = _by_filter(lines, run.filters(task))
    # The results file writes the two as "exact_match,strict-match", and so may the user.
    wanted, _, wanted_filter = (choice.metric or "").partition(",")
    filter_ = choose(path, "filter", by_filter, choice.filter or wanted_filter.strip() or None, [_FLEXIBLE])
    chosen = by_filter[filter_]
    found, shares = _metrics(chosen), _shares(chosen, run, task)
    if found and not shares and not wanted:
        raise NothingToCompareError(
            f"{path}: none of its metrics ({', '.join(found)}) scores a document from 0 to 1 with 1 as the best, so "
            "there is nothing to compare"
        )
    metric = choose(path, "metric", found if wanted else shares, wanted or None, _USUAL_METRICS)
    episodes = [_episode(path, line, metric, filter_) for line in chosen]
    if run.lower_is_better(task, metric):
        raise BakeoffError(f"{path}: a lower {metric} is better, so it is no score; choose another with --metric")
    id_, count = Counter(episode.question_id for episode in episodes).most_common(1)[0]
    if count > 1:
        raise BakeoffError(f"{path}: doc_id {id_} is in it {count} times; give each task and each run its own file")
    every = {_label(name, other) for other, group in by_filter.items() for name in _shares(group, run, task)}
    return Log(
        FORMAT,
        path,
        _label(metric, filter_),
        episodes,
        design=run.design(),
        task=task,
        run=run.time,
        other_metrics=sorted(every - {_label(metric, filter_)}),
        stated=run.stated(task, metric, filter_),
        warnings=run.gaps(path, task, len(episodes)),
        times=[run.time],
    )


def _label(metric: str, filter_: str) -> str:
    return metric if filter_ == "none" else f"{metric},{filter_}"


def _by_filter(lines: list[Any], declared: list[str]) -> dict[str, list[Any]]:
    """Older versions name no filter, but write a document's lines in the order of the task's filters."""
    most = max(Counter(line["doc_id"] for line in lines).values(), default=0)
    numbered = ["none"] if most == 1 else [str(number + 1) for number in range(most)]
    names = declared if len(declared) >= most else numbered
    groups, seen = defaultdict(list), Counter[Any]()
    for line in lines:
        groups[line.get("filter") or names[seen[line["doc_id"]]]].append(line)
        seen[line["doc_id"]] += 1
    return dict(groups)


def _metrics(lines: list[Any]) -> list[str]:
    names = (name for line in lines for name in line.get("metrics") or line)
    return [name for name in dict.fromkeys(names) if name not in _NO_METRICS and not name.endswith("_hash")]


def _shares(lines: list[Any], run: Run, task: str) -> list[str]:
    """Not perplexity, which is logged as a log-likelihood, nor BLEU or F1, which are logged as pairs."""

    def is_share(name: str) -> bool:
        values = [line[name] for line in lines if not _unscored(line.get(name))]
        return bool(values) and all(isinstance(value, int | float) and 0 <= value <= 1 for value in values)

    usable = (name for name in _metrics(lines) if name in _USUAL_METRICS or is_share(name))
    return [name for name in usable if not run.lower_is_better(task, name)]


def _unscored(value: Any) -> bool:
    return value is None or value != value


def _episode(path: Path, line: Any, metric: str, filter_: str) -> LoggedEpisode:
    value, doc, target = line.get(metric), line.get("doc"), line.get("target")
    arguments = line.get("arguments") or []
    requests = [list(request.values()) for request in arguments.values()] if isinstance(arguments, dict) else arguments
    gold = [str(part) for part in (target if isinstance(target, list) else [target]) if part is not None]
    messages = [Message("user", str(requests[0][0]))] if requests else []
    answer = None
    if requests and isinstance(requests[0][-1], str) and len(requests[0]) == 2:
        gold, answer = _of_choices([request[1].strip() for request in requests], line, gold, metric)
    else:
        answer, reply = _first(line["filtered_resps"]), _first(line.get("resps"))
        messages += [Message("assistant", reply)] if reply is not None else []
    return LoggedEpisode(
        str(line["doc_id"]),
        None if _unscored(value) else share(value, f"{path}, doc_id {line['doc_id']}, {metric}"),
        error=f"the document has no {metric}" if _unscored(value) else None,
        question=_question(doc),
        identity=_identity(doc, line.get("doc_hash")),
        gold=gold,
        answer=answer,
        # Where even the flexible filter finds nothing, the reply has no answer that could have been right.
        mishaps=["no_extraction"] if answer == "[invalid]" and filter_ != _FLEXIBLE else [],
        messages=messages,
    )


def _of_choices(choices: list[str], line: Any, gold: list[str], metric: str) -> tuple[list[str], str | None]:
    """The model wrote nothing: it gave each choice a likelihood, and a target may be a choice's index."""
    if len(set(choices)) < max(len(choices), 2):
        return gold, None
    by_index = {str(index): text for index, text in enumerate(choices)}
    gold = [part if part in choices else by_index.get(part, part) for part in gold]
    if metric != "acc":
        return gold, None
    likelihoods = [float(_first(reply) or "-inf") for reply in line["filtered_resps"]]
    return gold, choices[likelihoods.index(max(likelihoods))]


def _first(value: Any) -> str | None:
    while isinstance(value, list):
        value = value[0] if value else None
    return None if value is None else str(value)


def _question(doc: Any) -> str | None:
    """From the document, since the prompt is part of the design."""
    texts = (doc.get(key) for key in _QUESTION_KEYS if isinstance(doc, dict))
    return next((text for text in texts if isinstance(text, str)), json.dumps(doc, ensure_ascii=False) if doc else None)


def _identity(doc: Any, doc_hash: str | None) -> str | None:
    """Old versions have no `doc_hash`, so it counts only where it says more than the document as logged."""
    logged = json.dumps(doc, indent=2, ensure_ascii=False).encode(errors="replace")
    if doc_hash in (None, hashlib.sha256(logged).hexdigest()):
        return identity_of(doc) if doc else None
    return identity_of([doc, doc_hash])
