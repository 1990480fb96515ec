"""lm-evaluation-harness's samples: a line for each document and filter.

The results file beside them alone names the run's model, its tasks and its totals.
"""

import hashlib
import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from bakeoff.comparison.logs.log import (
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
from bakeoff.core.errors import BakeoffError

_TIME = re.compile(r"_(\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d(?:\.\d+)?)")
_TELLING_ARGS = ("peft", "delta", "revision", "dtype", "quantization", "load_in_4bit", "load_in_8bit")
"""Others say where the model runs, and may hold a key."""


def _is_results(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("results"), dict) and "versions" in document


def _time(path: Path) -> str:
    return found[1] if (found := _TIME.search(path.name)) else ""


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name)


@dataclass(frozen=True)
class Run:
    path: Path
    """Of the results file. Where there is none, it is that of the samples, and `results` is empty."""
    results: Any

    @property
    def time(self) -> str:
        return _time(self.path)

    @property
    def tasks(self) -> list[str]:
        """Without the groups, which have no samples of their own."""
        return list(self.results.get("configs") or self.results.get("results") or [])

    @cached_property
    def files(self) -> dict[str, Path]:
        """Each task's samples."""
        beside = (path for path in sorted(self.path.parent.glob("*.jsonl")) if _time(path) == self.time)
        return {task: path for path in beside if (task := self.task_of(path))}

    def task_of(self, samples: Path) -> str:
        """The name is samples_TASK_TIME.jsonl, or before version 0.4.3 ARGS_TASK.jsonl, with the model's arguments."""
        if _time(samples) and samples.name.startswith("samples_"):
            return _TIME.split(samples.name)[0].removeprefix("samples_")
        args = (self.results.get("config") or {}).get("model_args")
        return next((task for task in self.tasks if _letters(samples.stem) == _letters(f"{args}{task}")), "")

    def _of(self, part: str, task: str) -> Any:
        return (self.results.get(part) or {}).get(task) or {}

    def filters(self, task: str) -> list[str]:
        listed = [entry["name"] for entry in self._of("configs", task).get("filter_list") or []]
        return listed or list(dict.fromkeys(key.partition(",")[2] for key in self._of("results", task) if "," in key))

    def _declared(self, task: str, metric: str) -> Any:
        entries = self._of("configs", task).get("metric_list") or []
        return next((entry for entry in entries if entry.get("metric") == metric), {})

    def lower_is_better(self, task: str, metric: str) -> bool:
        declared = self._declared(task, metric).get("higher_is_better")
        return self._of("higher_is_better", task).get(metric, declared) is False

    def stated(self, task: str, metric: str, filter_: str) -> float | None:
        figure = self._of("results", task).get(f"{metric},{filter_}")
        plain = self._declared(task, metric).get("aggregation", "mean") in ("mean", "nanmean")
        return float(figure) if plain and isinstance(figure, int | float) and figure == figure else None

    def counted(self, task: str, otherwise: int) -> int:
        return int(self._of("n-samples", task).get("effective", otherwise))

    def gaps(self, samples: Path, task: str, documents: int) -> list[str]:
        warnings = []
        if (ran := self.counted(task, documents)) != documents:
            warnings.append(f"{samples.name}: it holds {documents:,} documents, but the results file counts {ran:,}")
        if absent := [name for name in self.tasks if name not in (self.results.get("samples") or self.files)]:
            warnings.append(f"{self.path.name}: there are no samples beside it for {', '.join(absent):.200}")
        return warnings

    def design(self) -> dict[str, str]:
        config = self.results.get("config") or {}
        args = _settings(config.get("model_args"))
        model = args.get("pretrained") or args.get("model") or self.results.get("model_name") or config.get("model")
        if not model:
            return {}
        settings = {key: args[key] for key in _TELLING_ARGS if key in args} | _settings(config.get("gen_kwargs"))
        settings["shots"] = "+".join(sorted({str(shots) for shots in (self.results.get("n-shot") or {}).values()}))
        for key, name in (("system_instruction", "system"), ("chat_template", "template")):
            settings[name] = identity_of(self.results[key])[:6] if self.results.get(key) else ""
        return {"model": str(model)} | {key: f"{key}={value}" for key, value in settings.items() if value != ""}


def _run_of(samples: Path) -> Run:
    """A folder may hold many runs, so only a results file of the same time will do. `--output_path` can rename it."""
    time = _time(samples)
    for path in sorted(samples.parent.glob(f"*_{time}.json" if time else "*results*.json")):
        if _is_results(results := Source(path).first) and (run := Run(path, results)).task_of(samples):
            return run
    return Run(samples, {})


def _settings(given: Any) -> dict[str, Any]:
    """A dict or, in older versions, "key=value,key=value"."""
    return given if isinstance(given, dict) else dict(re.findall(r"(\w+)=([^,]*)", given or ""))


FORMAT = "lm-evaluation-harness"

_FLEXIBLE = "flexible-extract"
_USUAL_METRICS = ("acc", "exact_match", "prompt_level_strict_acc", "pass@1", "pass_at_1")
_NO_METRICS = ("doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics")
_QUESTION_KEYS = ("question", "Question", "problem", "query", "prompt", "input", "goal", "sentence", "text")


def recognises(source: Source) -> bool:
    line = next(iter(_lines(source)), None)
    return _is_results(source.first) or (isinstance(line, dict) and {"doc_id", "filtered_resps"} <= line.keys())


def _lines(source: Source) -> list[Any]:
    """Until version 0.4.3, a .jsonl file held one list."""
    return source.first if isinstance(source.first, list) else source.documents


def read(source: Source, choice: Choice) -> list[Log]:
    if not _is_results(source.first):
        run = _run_of(source.path)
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
        partial=run.counted(task, len(episodes)) > len(episodes),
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
