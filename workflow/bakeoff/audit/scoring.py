"""Scoring episodes from their records alone. No language model judges."""

import polars as pl

from bakeoff.core.tables import CITATIONS, EXPOSURE, KEY, SCORES, Table
from bakeoff.study.config import Scoring
from bakeoff.tasks.base import Task


def score(
    task: Task,
    settings: Scoring,
    episodes: pl.DataFrame,
    questions: pl.DataFrame,
    corpus: pl.DataFrame,
    shown: pl.DataFrame,
) -> list[tuple[Table, pl.DataFrame]]:
    answered = pl.col("status") == "answered"
    asked = episodes.join(questions.drop("split"), on="question_id", validate="m:1", maintain_order="left")
    grades = task.grade(
        asked.with_columns(answer=pl.when(answered).then("answer").otherwise(pl.lit(""))), corpus, settings
    )

    evidence = episodes.select(KEY).join(task.evidence(questions), on="question_id", maintain_order="left_right")
    # Answers recorded elsewhere may come without their tool calls.
    unseen = None if episodes["tool_calls"].has_nulls() else "none"
    exposure = _with_exposure(evidence, shown, unseen)
    read = exposure.group_by(KEY).agg(gold_read=(pl.col("exposure") != "none").all(ignore_nulls=False))
    grounded = pl.when(pl.col("gold_read").is_not_null()).then(pl.col("correct") & pl.col("gold_read"))
    scores = (
        asked.select(*KEY, "item_id", "status", "tool_calls", "distractor_calls")
        .join(grades.scores, on=KEY, validate="1:1", maintain_order="left")
        .join(read, on=KEY, how="left", maintain_order="left")
        .with_columns(correct=pl.col("correct") & answered)
        .with_columns(grounded=grounded, error_kind=_error_kind(task))
    )
    # Each task leaves the other's columns empty.
    scores = pl.concat([SCORES.from_rows([]), scores], how="diagonal_relaxed")
    return [(SCORES, scores), (EXPOSURE, exposure), (CITATIONS, _with_exposure(grades.citations, shown, unseen))]


def _with_exposure(articles: pl.DataFrame, shown: pl.DataFrame, unseen: str | None) -> pl.DataFrame:
    joined = articles.join(shown, on=[*KEY, "law", "article"], how="left", maintain_order="left")
    return joined.with_columns(pl.col("exposure").fill_null(pl.lit(unseen, pl.String)))


def _error_kind(task: Task) -> pl.Expr:
    unread = pl.col("gold_read").eq_missing(False)
    causes = {
        None: pl.col("correct") & ~unread,
        "token_excess": pl.col("status").is_in(["budget_exhausted", "context_overflow"]),
        "not_answered": pl.col("status") != "answered",
        task.unreadable: ~pl.col("readable"),
        "invented": pl.col("invented"),
        "unread": pl.col("correct"),
        "no_tool": pl.col("tool_calls") == 0,
        "tool_misuse": (pl.col("distractor_calls") > 0) & pl.col("gold_read").ne_missing(True),
        "search_miss": unread,
        "answer_miss": pl.col("tool_calls").is_not_null(),
    }
    kind = pl.lit(None, pl.String)
    for name, applies in reversed(causes.items()):
        kind = pl.when(applies).then(pl.lit(name, pl.String)).otherwise(kind)
    return kind
