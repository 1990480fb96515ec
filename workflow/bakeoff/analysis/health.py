"""How the scores came about: which episodes met a mishap, and which are not there at all."""

import polars as pl

from bakeoff.core.health import KINDS
from bakeoff.core.mishaps import mishap_flags
from bakeoff.core.tables import HEALTH, KEY

_ARM = ["split", "condition", "design"]


def _gaps(episodes: pl.DataFrame) -> pl.DataFrame:
    """A row for each episode that a design lacks.

    Designs may be given unlike numbers of repeats, and so may questions. A design is owed as many repeats of a
    question as it usually has, or as any design has of that question, up to the most that it has of any.
    """
    counts = episodes.group_by(*_ARM, "question_id").agg(have=pl.len().cast(pl.Int64))
    arms = counts.group_by(_ARM).agg(most=pl.max("have"), usual=pl.median("have").floor().cast(pl.Int64))
    asked = episodes.select("split", "question_id", "item_id").unique()
    have = pl.col("have").fill_null(0)
    anyone = have.max().over("split", "condition", "question_id")
    return (
        arms.join(asked, on="split")
        .join(counts, on=[*_ARM, "question_id"], how="left")
        .with_columns(repeat=pl.int_ranges(have, pl.max_horizontal("usual", pl.min_horizontal("most", anyone))))
        .filter(pl.col("repeat").list.len() > 0)
        .explode("repeat")
        .select(*KEY, "item_id", missing=True)
        .sort(KEY)
    )


def examine(outcomes: pl.DataFrame, left_out: pl.DataFrame, metric: str, floors: frozenset[str]) -> pl.DataFrame:
    """Every episode that there is or should be, with its `score`, whether it was `analysed`, and a flag for each kind.

    `left_out` are the outcomes of questions that some design lacks.
    """
    known = pl.concat(
        [outcomes.with_columns(analysed=True), left_out.with_columns(analysed=False)], how="diagonal_relaxed"
    )
    flags = mishap_flags(known.lazy(), floors)
    flagged = known.select(*KEY, "item_id", "analysed", "correct", score=pl.col(metric).cast(pl.Float64), **flags)
    everything = pl.concat([flagged, _gaps(known)], how="diagonal_relaxed")
    return everything.with_columns(pl.col("analysed", "correct", *KINDS).fill_null(False))


def count_mishaps(examined: pl.DataFrame) -> pl.DataFrame:
    """A row for each design and kind that it met. The share is of the episodes that it has, and those that it lacks."""
    counts = examined.group_by(_ARM, maintain_order=True).agg(pl.col(KINDS).sum(), total=pl.len())
    long = counts.with_row_index().unpivot(
        list(KINDS), index=["index", *_ARM, "total"], variable_name="kind", value_name="episodes"
    )
    met = long.filter(pl.col("episodes") > 0).sort("index", maintain_order=True)
    return HEALTH.conform(met.with_columns(share=pl.col("episodes") / pl.col("total"))).collect()
