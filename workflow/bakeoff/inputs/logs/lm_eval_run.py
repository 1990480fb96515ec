"""lm-evaluation-harness's results file, which alone names a run's model, its tasks and its totals."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from bakeoff.inputs.logs.log import Source, identity_of

_TIME = re.compile(r"_(\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d(?:\.\d+)?)")
_TELLING_ARGS = ("peft", "delta", "revision", "dtype", "quantization", "load_in_4bit", "load_in_8bit")
"""Others say where the model runs, and may hold a key."""


def is_results(document: Any) -> bool:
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

    def gaps(self, samples: Path, task: str, documents: int) -> list[str]:
        warnings = []
        if (ran := self._of("n-samples", task).get("effective", documents)) != documents:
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


def run_of(samples: Path) -> Run:
    """A folder may hold many runs, so only a results file of the same time will do. `--output_path` can rename it."""
    time = _time(samples)
    for path in sorted(samples.parent.glob(f"*_{time}.json" if time else "*results*.json")):
        if is_results(results := Source(path).first) and (run := Run(path, results)).task_of(samples):
            return run
    return Run(samples, {})


def _settings(given: Any) -> dict[str, Any]:
    """A dict or, in older versions, "key=value,key=value"."""
    return given if isinstance(given, dict) else dict(re.findall(r"(\w+)=([^,]*)", given or ""))
