"""Which episodes the explorer holds when it cannot hold all."""

import polars as pl

from bakeoff.report.results import ResultsFolder

QUESTION = ["split", "condition", "question_id"]


def select(results: ResultsFolder, most: int) -> pl.DataFrame:
    """The outcomes of whole questions, up to `most` episodes, in the table's order.

    Questions on which designs disagree come first, and the headline's first among those. Floors are left out of
    that, as one may disagree with every design on every question.
    """
    numbered = results.outcomes.with_row_index("row")
    score = pl.col("score").filter(~pl.col("design").is_in(results.floors))
    headline = pl.all_horizontal(pl.col(name) == value for name, value in results.headline.items())
    chosen = (
        numbered.group_by(*QUESTION, "design")
        .agg(pl.len(), pl.col("row").min(), score=pl.col(results.plan["metric"]).mean().round(9))
        .group_by(QUESTION)
        .agg(pl.col("len").sum(), pl.col("row").min(), disputed=score.n_unique() > 1)
        .sort(~pl.col("disputed"), ~headline, "row")
        .filter((pl.col("len").cum_sum() <= most) | (pl.int_range(pl.len()) == 0))
        .select(QUESTION)
        .collect()
    )
    return numbered.join(chosen.lazy(), on=QUESTION, how="semi").collect(engine="streaming").sort("row").head(most)
