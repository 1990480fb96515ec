"""Scoring episodes from their records alone: by the task's `grade`, its `score`, the `judge`, and then the `scorer`.

Each replaces the `correct` of those before it. No environment is opened.
"""

import inspect
import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any, Protocol

import numpy as np
import polars as pl

from bakeoff.core.errors import BakeoffError, EpisodeOver, suggest
from bakeoff.core.health import FAILURES
from bakeoff.core.records import Records
from bakeoff.core.tables import BOOL, EPISODES, FLOAT, GRADED, GRADING_CALLS, KEY, OUTCOMES, SCORES, TEXT, Row, Table
from bakeoff.core.task import Episode, Question, defines
from bakeoff.study.folder import Study
from bakeoff.study.plugins import Plugin

Grading = tuple[Question, Callable[[], Row]]
"""The work on one answer, which gives its metrics."""


class Graders(Protocol):
    """Made in graders.py, which is not imported here, so that other studies' scores do not depend on the gateway."""

    @property
    def models(self) -> Mapping[str, Any]:
        """What a scorer gets as `models`."""

    def judge_all(self, records: Records) -> list[Row]:
        """The judge's metrics for each episode."""

    def grade_all(self, gradings: Sequence[Grading]) -> list[Row]:
        """Runs them side by side, and adds `graded_by`."""

    def calls(self) -> pl.DataFrame:
        """Each that the grades rest on, once, at its own model's prices."""


def score(study: Study, records: Records, graders: Graders | None = None) -> list[tuple[Table, pl.DataFrame]]:
    """The scores first, and then the task's own tables and the calls of `graders`, which a study with any needs.

    An episode that did not end in an answer is wrong, whatever state it left: otherwise a model that failed at
    once would pass each case in which the right thing is to change nothing. An answer that could not be graded is
    neither right nor wrong.
    """
    task = study.extended
    with study.plugin.locating_errors():
        graded = task.grade(records)
    scores = graded.pop(SCORES, records.episodes.select(KEY))
    own: list[str] = []
    scorers = [_score_with_task] * defines(study.task, "score") + [_score_with_judge] * bool(study.config.judge)
    for scorer in scorers + [_score_with_scorer] * bool(study.config.scorer):
        given = scorer(study, records, scores, graders)
        scores, own = scores.with_columns(given), [*own, *given.columns]
    if study.config.judge and "readable" in scores.columns:
        # The task's own rules may have found nothing to grade where the judge did.
        scores = scores.with_columns(readable=True)

    answered = records.episodes["status"] == "answered"
    share = pl.when(answered).then(pl.col("score" if own else "correct").cast(pl.Float64)).otherwise(0.0)
    correct = pl.col("correct") if own else pl.col("correct").fill_null(False)
    scores = scores.with_columns(correct=correct & answered, score=share)
    with study.plugin.locating_errors():
        scores = task.explain(scores)
    failure = records.episodes["status"].replace_strict(FAILURES, default=None, return_dtype=pl.String)
    scores = SCORES.filled(scores.lazy()).drop("item_id").collect()
    items = records.questions.select("question_id", "item_id")
    kind = pl.when(pl.col("correct").is_not_null()).then(pl.coalesce(failure, "error_kind"))
    scores = scores.with_columns(error_kind=kind).join(items, on="question_id", validate="m:1", maintain_order="left")
    table = SCORES.plus(task.own_tables.score_columns).plus({name: scores.schema[name] for name in own})
    calls = [(GRADING_CALLS, graders.calls())] if graders else []
    return [(table, table.filled(scores.lazy()).collect()), *graded.items(), *calls]


def require_a_score(records: Records, scores: pl.DataFrame) -> None:
    """Otherwise the episodes without an answer, which are wrong, would be all that the analysis saw."""
    answered = scores.filter(records.episodes["status"] == "answered")
    if answered.height and not answered["correct"].count():
        reasons = answered["grade_reason"].drop_nulls().to_list() if "grade_reason" in answered.columns else []
        cause = reasons[0] if reasons else f"The scorer returns None for each; it {_EXPECTED}."
        raise BakeoffError(f"none of the {answered.height:,} answers has a grade. {cause}")


_TAKEN = {*EPISODES.columns, "item_id", "type", "language", "no_tool", "money", "graded_by"} - {"error"}
_KINDS = {bool: BOOL, float: FLOAT, str: TEXT}
_EXPECTED = "should return True or False, a share from 0 to 1, or a dict of metrics with `correct` among them"

Scorer = Callable[[int, Question, Episode], Any]


def _score_with_task(study: Study, records: Records, earlier: pl.DataFrame, graders: Graders | None) -> pl.DataFrame:
    def scorer(_: int, question: Question, episode: Episode) -> Any:
        return study.task.score(question, episode)

    return _scores(scorer, study.plugin, "score", records, with_episode=True)


def _score_with_judge(study: Study, records: Records, earlier: pl.DataFrame, graders: Graders | None) -> pl.DataFrame:
    assert graders
    grades = pl.DataFrame(graders.judge_all(records), {"correct": BOOL, **GRADED})
    return grades.with_columns(score=pl.col("correct").cast(FLOAT))


def not_graded(failure: EpisodeOver) -> Row:
    """Without the server's words, which can repeat a key or an address."""
    too_long = failure.status == "context_overflow"
    cause = "the prompt is too long for the grading model's `context`" if too_long else "the grading model failed on it"
    return {"correct": None, "grade_reason": f"Not graded: {cause}."}


def parameters_of(scorer: Plugin) -> Mapping[str, inspect.Parameter]:
    function = scorer.load()
    with scorer.locating_errors():
        return inspect.signature(function).parameters


def _score_with_scorer(study: Study, records: Records, earlier: pl.DataFrame, graders: Graders | None) -> pl.DataFrame:
    """It takes what it wants by name. The design's name is not on offer, so that no scorer can favour one."""
    plugin = study.scorer
    assert plugin
    function, earlier = plugin.load(), earlier.drop(KEY)
    golds = dict(records.questions.select("question_id", "gold").rows())

    def offer(number: int, question: Question, episode: Episode) -> Row:
        return (earlier.row(number, named=True) if earlier.width else {}) | {
            "answer": episode.answer,
            "gold": list(golds[question.id] or ()),
            "question": question.text,
            "question_id": question.id,
            "type": question.type,
            "language": question.language,
            "data": question.data,
            "episode": episode,
            "models": graders.models if graders and study.scorer_models else None,
        }

    offered = offer(0, *next(records.each(with_calls=False))).keys() - {"readable"}
    wanted = [name for name, given in parameters_of(plugin).items() if name in offered or given.default is given.empty]
    if unknown := next((name for name in wanted if name not in offered), None):
        raise BakeoffError(
            f'{plugin.file}: {plugin.name} takes "{unknown}", which is not on offer; {suggest(unknown, offered)}'
        )

    if "models" in wanted and not study.scorer_models:
        raise BakeoffError(f"{plugin.file}: to take `models`, {plugin.name} must be a plain `def` in this very file")

    def scorer(number: int, question: Question, episode: Episode) -> Any:
        on_offer = offer(number, question, episode)
        if study.config.judge and on_offer["correct"] is None:
            return {"correct": None}
        return function(**{name: on_offer[name] for name in wanted})

    given = _scores(scorer, plugin, plugin.name, records, "episode" in wanted, graders if "models" in wanted else None)
    # What the judge has said stands, unless the scorer says more.
    return given.with_columns(
        given[name].fill_null(earlier[name]) for name in GRADED if name in given and name in earlier
    )


def _scores(
    scorer: Scorer, plugin: Plugin, name: str, records: Records, with_episode: bool, graders: Graders | None = None
) -> pl.DataFrame:
    """An episode without an answer is wrong in any case, so the scorer need not be ready for one, nor pay for it."""
    silent: list[str] = []

    def row_of(number: int, question: Question, episode: Episode) -> Row:
        answered = episode.status == "answered"
        try:
            with plugin.locating_errors():
                try:
                    is_asked = answered or (with_episode and not graders)
                    returned = scorer(number, question, episode) if is_asked else False
                except EpisodeOver as over:
                    returned = not_graded(over)
            if returned is None and answered:
                silent.append(question.id)
            return _metrics(returned, f"{plugin.file}: {name}")
        except BakeoffError as error:
            if answered:
                raise BakeoffError(f'{error}\n(while scoring question "{question.id}")') from None
            return {"correct": False, "score": 0.0}

    each = enumerate(records.each(with_calls=with_episode))
    work = ((question, partial(row_of, number, question, episode)) for number, (question, episode) in each)
    rows = graders.grade_all(list(work)) if graders else [row() for _, row in work]
    answered_ones = records.episodes["status"] == "answered"
    grades = {row["score"] for row, answered in zip(rows, answered_ones, strict=True) if answered} - {None}
    if silent and grades and (0 not in grades or grades == {0}):
        # As from `if ok: return True`. The answers that are left would flatter every design.
        lacking = 0 in grades
        raise BakeoffError(
            f'{plugin.file}: {name} returns None for {len(silent):,} answers (first: question "{min(silent)}") and '
            f"never {lacking}, so it may lack a `return {lacking}`. To leave an answer unscored all the same, return "
            '{"correct": None}'
        )
    names = dict.fromkeys(metric for row in rows for metric in row)
    columns = [_column(metric, [row.get(metric) for row in rows], f"{plugin.file}: {name}") for metric in names]
    return pl.DataFrame([_zero_where_unanswered(column, answered_ones) for column in columns])


def _metrics(returned: Any, who: str) -> Row:
    given = dict(returned) if isinstance(returned, Mapping) else {"correct": returned}
    metrics = {name: _plain(value) for name, value in given.items()}
    is_unscored = metrics.get("correct", False) is None
    if not (is_unscored or _is_share(metrics.get("correct"))):
        raise BakeoffError(f"{who} {_EXPECTED}, not {returned!r:.80}")
    share = metrics.get("score", metrics["correct"])
    if not (is_unscored or _is_share(share)):
        raise BakeoffError(
            f'{who} returns {share!r:.60} as "score", which is a share from 0 to 1; give it another name'
        )
    for name, value in metrics.items():
        if not isinstance(name, str) or not re.fullmatch(r"[^\W\d][\w@.-]{0,59}", name) or name in _TAKEN:
            raise BakeoffError(f'{who} returns a metric called "{name}"; use a word that is no column of the episodes')
        if not (value is None or type(value) in _KINDS) or (isinstance(value, float) and not math.isfinite(value)):
            raise BakeoffError(f'{who} returns {value!r:.60} as "{name}"; a metric is a bool, a number or a text')
    if is_unscored:
        return metrics | {"score": None}
    # Ten tenths, added up, fall short of 1.
    return metrics | {"correct": round(metrics["correct"], 9) == 1, "score": float(share or 0)}


def _is_share(value: Any) -> bool:
    return isinstance(value, bool | float) and 0 <= value <= 1


def _plain(value: Any) -> Any:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    return round(float(value), 12) if isinstance(value, Real) else value


def _column(name: str, values: list[Any], who: str) -> pl.Series:
    kinds = {_KINDS[type(value)] for value in values if value is not None}
    kind = FLOAT if kinds in (set(), {BOOL, FLOAT}) else kinds.pop() if len(kinds) == 1 else None
    if kind is None:
        raise BakeoffError(f'{who} returns "{name}" as a text for some episodes, and as a number for others')
    column, declared = pl.Series(name, values, dtype=kind, strict=False), OUTCOMES.columns.get(name, kind)
    fits = declared == kind or (TEXT not in (declared, kind) and (declared == FLOAT or column.is_in([0.0, 1.0]).all()))
    if column.count() and not fits:
        wanted = {BOOL: "True or False", FLOAT: "a number", TEXT: "a text"}[declared]
        raise BakeoffError(f'{who} returns "{name}", which is {wanted} in every study; give yours another name')
    return column.cast(declared)


def _zero_where_unanswered(column: pl.Series, answered: pl.Series) -> pl.Series:
    """Of a share that the scorer did not give there. Left out, a failure would not count against its design."""
    if column.dtype == TEXT or not column.count() or not column.cast(FLOAT).is_between(0, 1).all():
        return column
    return column.zip_with(answered, column.fill_null(strategy="zero"))
