"""A user's own scorer, which decides `correct` in the task's place."""

import inspect
from dataclasses import replace

import numpy as np
import polars as pl

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.tables import KEY
from bakeoff.study.config import Scoring
from bakeoff.study.folder import Study
from bakeoff.study.plugins import Plugin
from bakeoff.tasks.base import Grades, Task, load_task

# Not the design's name, so that no scorer can favour one.
_OFFERED = "answer gold question question_id type language extracted exact_match f1 correct precise invented"


def grading_task(study: Study) -> Task:
    task = load_task(study.config.task)
    if study.config.scorer is None:
        return task
    plugin = Plugin.find(study, study.config.scorer, "score")
    scorer = plugin.load()

    def grade(episodes: pl.DataFrame, corpus: pl.DataFrame, settings: Scoring) -> Grades:
        grades = task.grade(episodes, corpus, settings)
        rows = episodes.join(grades.scores, on=KEY, maintain_order="left")
        offered = [name for name in _OFFERED.split() if name in rows.columns]
        with plugin.locating_errors():
            wanted = [
                name
                for name, p in inspect.signature(scorer).parameters.items()
                if name in offered or p.default is p.empty
            ]
        if unknown := next((name for name in wanted if name not in offered), None):
            raise BakeoffError(
                f'{plugin.file}: {plugin.name} takes "{unknown}", which is not on offer; {suggest(unknown, offered)}'
            )
        verdicts = []
        for row in rows.iter_rows(named=True):
            with plugin.locating_errors():
                verdict = row["status"] == "answered" and scorer(**{name: row[name] for name in wanted})
            if not isinstance(verdict, int | float | np.bool_) or verdict not in (0, 1):
                raise BakeoffError(f"{plugin.file}: {plugin.name} should return True or False, not {verdict!r:.60}")
            verdicts.append(bool(verdict))
        scores = grades.scores.with_columns(correct=pl.Series(verdicts, dtype=pl.Boolean))
        scores = scores.with_columns(pl.col("^(precise)$") & pl.col("correct"), pl.col("readable") | pl.col("correct"))
        return replace(grades, scores=scores)

    return replace(task, grade=grade)
