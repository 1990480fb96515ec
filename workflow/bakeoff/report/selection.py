"""Which episodes the explorer holds when it cannot hold all, and the mishaps that each one met."""

import polars as pl

from bakeoff.core import tables
from bakeoff.core.health import SPOILING, is_alarming
from bakeoff.core.mishaps import mishap_flags
from bakeoff.report.results import ResultsFolder

QUESTION = ["split", "condition", "question_id"]
_ARM = ["split", "condition", "design"]
_EXAMPLES = 5


def _with_health(results: ResultsFolder) -> pl.LazyFrame:
    """The outcomes with `health`, the kinds of mishap that each met."""
    met = mishap_flags(results.outcomes, results.floors)
    names = pl.concat_list(pl.when(flag).then(pl.lit(kind)) for kind, flag in met.items())
    return results.outcomes.with_columns(health=names.list.drop_nulls())


def _examples(results: ResultsFolder, numbered: pl.LazyFrame) -> pl.LazyFrame:
    """A few questions for each mishap that a warning may link to. Taken by `place`, each gets one before any two."""
    rows = results.rows(tables.HEALTH)
    told = [row for row in rows if is_alarming(row["kind"], row["share"]) or row["kind"] in SPOILING]
    return (
        numbered.select(*_ARM, "question_id", "row", kind="health")
        .filter(pl.col("kind").list.len() > 0)
        .explode("kind")
        .join(tables.HEALTH.from_rows(told).lazy(), on=[*_ARM, "kind"], how="semi")
        .with_columns(place=pl.col("row").rank("ordinal").over(*_ARM, "kind"))
        .filter(pl.col("place") <= _EXAMPLES)
        .group_by(QUESTION)
        .agg(pl.col("place").min())
    )


def select(results: ResultsFolder, most: int) -> pl.DataFrame:
    """The outcomes of whole questions, up to `most` episodes, in the table's order.

    Examples of mishaps come first, then questions on which designs disagree, and the headline's first among those.
    Floors are left out of that, as one may disagree with every design on every question.
    """
    numbered = _with_health(results).with_row_index("row")
    score = pl.col("score").filter(~pl.col("design").is_in(results.floors))
    headline = pl.all_horizontal(pl.col(name) == value for name, value in results.headline.items())
    chosen = (
        numbered.group_by(*QUESTION, "design")
        .agg(pl.len(), pl.col("row").min(), score=pl.col(results.plan["metric"]).mean().round(9))
        .group_by(QUESTION)
        .agg(pl.col("len").sum(), pl.col("row").min(), disputed=score.n_unique() > 1)
        .join(_examples(results, numbered), on=QUESTION, how="left")
        .sort("place", ~pl.col("disputed"), ~headline, "row", nulls_last=True)
        .filter((pl.col("len").cum_sum() <= most) | (pl.int_range(pl.len()) == 0))
        .select(QUESTION)
        .collect()
    )
    return numbered.join(chosen.lazy(), on=QUESTION, how="semi").collect(engine="streaming").sort("row").head(most)
