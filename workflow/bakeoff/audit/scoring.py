"""Scoring episodes from their records alone. No language model judges, and no environment is opened."""

import polars as pl

from bakeoff.audit.scorer import score_with_scorer, score_with_task
from bakeoff.core.health import FAILURES
from bakeoff.core.records import Records
from bakeoff.core.tables import KEY, SCORES, Table
from bakeoff.core.task import defines
from bakeoff.study.folder import Study


def score(study: Study, records: Records) -> list[tuple[Table, pl.DataFrame]]:
    """The scores first, and then the task's own tables.

    An episode that did not end in an answer is wrong, whatever state it left: otherwise a model that failed at
    once would pass each case in which the right thing is to change nothing.
    """
    task = study.extended
    with study.plugin.locating_errors():
        graded = task.grade(records)
    scores = graded.pop(SCORES, records.episodes.select(KEY))
    own: list[str] = []
    scorers = [score_with_task] * defines(study.task, "score") + [score_with_scorer] * bool(study.config.scorer)
    for scorer in scorers:
        given = scorer(study, records, scores)
        scores, own = scores.with_columns(given), [*own, *given.columns]

    answered = records.episodes["status"] == "answered"
    share = pl.when(answered).then(pl.col("score" if own else "correct").cast(pl.Float64)).otherwise(0.0)
    scores = scores.with_columns(correct=pl.col("correct").fill_null(False) & answered, score=share)
    with study.plugin.locating_errors():
        scores = task.explain(scores)
    failure = records.episodes["status"].replace_strict(FAILURES, default=None, return_dtype=pl.String)
    scores = SCORES.filled(scores.lazy()).drop("item_id").collect()
    items = records.questions.select("question_id", "item_id")
    scores = scores.with_columns(error_kind=pl.coalesce(failure, "error_kind")).join(
        items, on="question_id", validate="m:1", maintain_order="left"
    )
    table = SCORES.plus(task.score_columns).plus({name: scores.schema[name] for name in own})
    return [(table, table.filled(scores.lazy()).collect()), *graded.items()]
