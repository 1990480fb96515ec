"""A study: a folder, its config and its task. `load_study` is the one way to open it."""

import inspect
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from bakeoff.core.bundle import PACKAGE
from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.sections import MOST_BYTES, parse_yaml, validate
from bakeoff.core.tables import QUESTIONS, Table
from bakeoff.core.task import Task, defines
from bakeoff.inputs.text import read_bytes, read_text
from bakeoff.migrations.frozen import knew_listed_prices, scoring_defaults
from bakeoff.study.config import BASE, Config, is_own
from bakeoff.study.extended_task import ExtendedTask
from bakeoff.study.models import MAIN, ChosenModel, ChosenModels, Model
from bakeoff.study.plugins import Plugin
from bakeoff.study.preregistration import FILE, read_preregistration
from bakeoff.study.privacy import guard_secrets
from bakeoff.study.questions import file_questions, tabulate_questions
from bakeoff.study.sources import parameters
from bakeoff.study.sweeps import expand

CONFIG = "config.yaml"
LABELS = "labels.csv"
LABEL_ID = "k[0-9a-f]{16}"
SHEETS = "label-sheets.txt"
"""Lists the files that `bakeoff label --sheet` has written or read. No result depends on them, in a clone either."""


@dataclass(frozen=True)
class Study:
    folder: Path
    config: Config
    plugin: Plugin
    """The task's."""
    elsewhere: Path | None = None
    """Where the results are, if not in results/."""
    afresh: bool = False
    """If set, the questions and the task's tables are made from the inputs, and not read from the results."""
    _tables: dict[Table, pl.DataFrame] = field(default_factory=dict, init=False)

    def path(self, given: Path | str) -> Path:
        return self.folder / Path(given).expanduser()

    @property
    def results(self) -> Path:
        return self.elsewhere or self.folder / "results"

    @property
    def dev(self) -> Path:
        """The results of the `dev` target."""
        return self.results / "dev"

    @property
    def journal(self) -> Path:
        return self.folder / "journal"

    @cached_property
    def task(self) -> Task:
        kind, options = task_class(self.plugin), self.config.task_options
        taken = inspect.signature(kind).parameters
        takes_any = any(parameter.kind == parameter.VAR_KEYWORD for parameter in taken.values())
        if not takes_any and (unknown := options.keys() - taken.keys()):
            name = min(unknown)
            raise BakeoffError(f'{CONFIG}: the task has no option "{name}"; {suggest(name, taken)}')
        with self.plugin.locating_errors():
            task = kind(**options)
        # Also for a task that is a frozen dataclass.
        object.__setattr__(
            task, "_questions_of_file", lambda: file_questions(self.question_file, self.config.questions)
        )
        if isinstance(task, ExtendedTask):
            task.study = self
        if not (defines(task, "score") or self.config.scorer or self.config.judge or isinstance(task, ExtendedTask)):
            raise BakeoffError(
                f"{self.plugin.file}: {self.plugin.name} has no method score; add one, or name a `scorer` or a `judge`"
            )
        return task

    @cached_property
    def extended(self) -> ExtendedTask:
        """The task, or the defaults that hold for a plain one."""
        return self.task if isinstance(self.task, ExtendedTask) else ExtendedTask()

    @property
    def task_name(self) -> str:
        """For messages and results, which must not say where files are."""
        return Path(self.config.task).name

    @property
    def has_labels(self) -> bool:
        """A labels.csv that names no answer by its id is some other file of the user's."""
        path = self.path(LABELS)
        return path.is_file() and bool(re.search(LABEL_ID.encode(), read_bytes(path).replace(b"\0", b"").lower()))

    @property
    def has_environment(self) -> bool:
        return defines(self.task, "environment")

    @property
    def scorer(self) -> Plugin | None:
        return Plugin.find(self.folder, self.config.scorer, "score") if self.config.scorer else None

    @cached_property
    def scorer_models(self) -> dict[str, ChosenModel]:
        """What the scorer gets as `models`, if it asks: each entry of `models`, and the study's own as `model`."""
        if not ((scorer := self.scorer) and "models" in parameters(scorer.file, scorer.name)):
            return {}
        return {MAIN: self.config.main(BASE)} | {name: self.config.named(name, BASE) for name in self.config.models}

    @cached_property
    def graders(self) -> list[ChosenModel]:
        """The judge, and the scorer's models."""
        return list(filter(None, [self.config.judge_model, *self.scorer_models.values()]))

    @cached_property
    def rubric(self) -> str:
        """What a judge or a person grades by: the judge's own file, or else the built-in one."""
        given = self.config.judge and self.config.judge.rubric
        if given and not self.path(given).is_file():
            raise BakeoffError(f"{CONFIG}: judge.rubric: there is no file {given}")
        text = read_text(self.path(given) if given else PACKAGE / "study" / "rubric.md", MOST_BYTES)
        if not (text := "\n".join(text.splitlines()).strip()):
            raise BakeoffError(f"{given} is empty; say in it when an answer passes, or remove judge.rubric")
        return text

    @property
    def question_file(self) -> Path | None:
        if (given := self.config.questions.path) and not self.path(given).is_file():
            raise BakeoffError(f"{CONFIG}: questions.path: there is no file {given}")
        return given and self.path(given)

    @cached_property
    def scoring_defaults(self) -> dict[str, str]:
        """A frozen study keeps the defaults that it was frozen with."""
        frozen = read_preregistration(self.path(FILE)).frozen
        return scoring_defaults(frozen.format) if frozen else {}

    @property
    def questions_table(self) -> Table:
        return QUESTIONS.plus(self.extended.own_tables.question_columns)

    def fetch(self) -> None:
        with self.plugin.locating_errors():
            self.extended.fetch()

    def make(self, table: Table) -> pl.DataFrame:
        """The questions, or one of the task's prepared tables."""
        with self.plugin.locating_errors():
            if table == QUESTIONS:
                return tabulate_questions(self.task.questions(), self.questions_table, self.config, self.plugin.file)
            (method,) = (name for name, made in self.extended.own_tables.prepared.items() if made == table)
            frame: pl.DataFrame = getattr(self.task, method)()
            return frame

    def table(self, table: Table) -> pl.DataFrame:
        if table not in self._tables:
            self._tables[table] = self.make(table) if self.afresh else table.read(self.results)
        return self._tables[table]

    def weights(self, model: Model) -> Path | None:
        """The model's file or folder, where its name is one."""
        path = self.path(model.name)
        return path if model.url is None and path.exists() else None

    def model_name(self, model: Model) -> str:
        """For results, which must not say where files are."""
        is_path = self.weights(model) or model.name.startswith(("/", "~", "."))
        return Path(model.name).name if is_path else model.name


def labels(study: Study, models: ChosenModels) -> dict[str, str]:
    """By key, what the column `model` says: the name, and where a design has that twice, the role or entry too."""
    found: dict[str, str] = {}
    for chosen in models.all:
        name = study.model_name(chosen.model)
        place = chosen.key.partition(".roles.")[2] or chosen.key
        found[chosen.key] = f"{name} ({place})" if name in found.values() else name
    return found


def built_in_tasks() -> list[str]:
    return sorted(path.parent.name for path in PACKAGE.glob("tasks/*/task.py"))


def find_task(folder: Path, use: str) -> Plugin:
    if is_own(use):
        return Plugin.find(folder, use, None)
    if use not in built_in_tasks():
        raise BakeoffError(
            f'config.yaml: unknown task "{use}"; {suggest(use, built_in_tasks())} '
            '(name one of your own as "file.py:Class")'
        )
    return Plugin.find(folder, f"bakeoff.tasks.{use}.task:TASK", None)


def task_class(plugin: Plugin) -> type[Task]:
    found = plugin.load()
    if not (inspect.isclass(found) and issubclass(found, Task)):
        raise BakeoffError(f"{plugin.file}: {plugin.name} should be a subclass of bakeoff.Task")
    return found


def built_in_class(name: str) -> type[ExtendedTask]:
    kind = task_class(find_task(PACKAGE, name))
    assert issubclass(kind, ExtendedTask)
    return kind


def read_config(folder: Path) -> dict[str, Any]:
    """As it is written. Reading it runs no code."""
    if not (folder / CONFIG).is_file():
        raise BakeoffError(f"{folder.resolve()} has no {CONFIG}, so it is no study; `bakeoff init DIR` makes one")
    return parse_yaml(read_text(folder / CONFIG, MOST_BYTES), CONFIG)


def load_study(
    folder: Path,
    overrides: Mapping[str, Any] | None = None,
    *,
    document: Mapping[str, Any] | None = None,
    afresh: bool = False,
) -> Study:
    """`overrides` are laid over config.yaml, or over the `document` that stands in for it."""
    given = {"name": folder.resolve().name, **merge(document or read_config(folder), overrides or {})}
    if not isinstance(given.get("task"), str):
        raise BakeoffError(f"{CONFIG}: task is missing; name a built-in one, or your own as file.py:Class")
    if "designs" in given:
        given["designs"] = expand(given["designs"], CONFIG)
    plugin = find_task(folder, given["task"])
    kind = task_class(plugin)
    config = validate(kind.config_type if issubclass(kind, ExtendedTask) else Config, given, CONFIG)
    guard_secrets(config)
    study = Study(folder, config, plugin, afresh=afresh)
    config.look_up_prices(study.journal / "prices", _may_assume_dollars(folder))
    return study


def _may_assume_dollars(folder: Path) -> bool:
    # Whatever needs the plan reports a fault in it.
    with suppress(BakeoffError):
        frozen = read_preregistration(folder / FILE).frozen
        return not frozen or knew_listed_prices(frozen.format)
    return True


def merge(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in overrides.items():
        both_nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = merge(base[key], value) if both_nested else value
    return merged
