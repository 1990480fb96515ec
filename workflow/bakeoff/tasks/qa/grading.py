"""Grading a short answer against its gold alternatives."""

import polars as pl

from bakeoff.core.tables import BOOL, CITATIONS, FLOAT, KEY, TEXT
from bakeoff.study.config import Scoring
from bakeoff.tasks.base import Grades
from bakeoff.tasks.qa.documents import SOURCE
from bakeoff.tasks.qa.matching import extract, match


def evidence(questions: pl.DataFrame) -> pl.DataFrame:
    return questions.select("question_id", law=pl.lit(SOURCE), article="evidence").explode("article").drop_nulls()


def _grade(reply: str, gold: list[str]) -> tuple[str | None, bool, float]:
    if (answer := extract(reply)) is None:
        return None, False, 0.0
    matches = [match(answer, alternative) for alternative in gold]
    return answer, any(exact for exact, _ in matches), max(f1 for _, f1 in matches)


def grade(episodes: pl.DataFrame, corpus: pl.DataFrame, settings: Scoring) -> Grades:
    graded = pl.DataFrame(
        [_grade(*row) for row in episodes.select("answer", "gold").iter_rows()],
        schema={"extracted": TEXT, "exact_match": BOOL, "f1": FLOAT},
        orient="row",
    )
    scores = (
        episodes.select(KEY)
        .hstack(graded)
        .with_columns(
            correct=pl.col("f1") >= settings.f1_threshold if settings.correct == "f1" else pl.col("exact_match"),
            readable=pl.col("extracted").is_not_null(),
            invented=pl.lit(None, BOOL),
        )
    )
    return Grades(scores, CITATIONS.from_rows([]).drop("exposure"))
