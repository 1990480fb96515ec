"""Grading a short answer against its gold alternatives."""

import polars as pl

from bakeoff.core.records import Records
from bakeoff.core.tables import BOOL, FLOAT, KEY, TEXT
from bakeoff.tasks.qa.documents import SOURCE
from bakeoff.tasks.qa.matching import extract, match
from bakeoff.tasks.settings import Scoring


def evidence(questions: pl.DataFrame) -> pl.DataFrame:
    return questions.select("question_id", law=pl.lit(SOURCE), article="evidence").explode("article").drop_nulls()


def _grade(reply: str, gold: list[str] | None) -> tuple[str | None, bool | None, float | None]:
    if not gold:
        return extract(reply), None, None
    if (answer := extract(reply)) is None:
        return None, False, 0.0
    matches = [match(answer, alternative) for alternative in gold]
    return answer, any(exact for exact, _ in matches), max(f1 for _, f1 in matches)


def grade(records: Records, settings: Scoring) -> pl.DataFrame:
    episodes = records.asked
    graded = pl.DataFrame(
        [_grade(*row) for row in episodes.select("answer", "gold").iter_rows()],
        schema={"extracted": TEXT, "exact_match": BOOL, "f1": FLOAT},
        orient="row",
    )
    return (
        episodes.select(KEY)
        .hstack(graded)
        .with_columns(
            correct=pl.col("f1") >= settings.f1_threshold if settings.correct == "f1" else pl.col("exact_match"),
            readable=pl.col("extracted").is_not_null(),
            invented=pl.lit(None, BOOL),
        )
    )
