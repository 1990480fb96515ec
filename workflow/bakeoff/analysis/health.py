"""How the scores came about: which episodes met a mishap, and which are not there at all."""

import polars as pl

from bakeoff.core.health import KINDS
from bakeoff.core.tables import HEALTH, KEY

_ARM = ["split", "condition", "design"]


def _unmetered(episodes: pl.DataFrame, floors: frozenset[str]) -> pl.Expr:
    """An answer with no model call. A table without `model_calls` shows that by no tokens, where others have some.

    Without `status`, a wrong row that used nothing may be a crash, so it counts only if all of its design's are so.
    """
    tokens, calls = pl.col("tokens"), pl.col("model_calls")
    idle = pl.coalesce(calls == 0, (tokens == 0) & bool(episodes["tokens"].sum()))
    paid = ((tokens > 0) | (pl.col("money") > 0)).fill_null(False)
    answered = pl.col("status").eq_missing("answered") | pl.col("correct")
    answered |= pl.col("status").is_null() & idle.all().over(_ARM)
    return idle & ~paid & answered & ~pl.col("design").is_in(list(floors))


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
    recorded = pl.col("mishaps").str.split(" ").list
    flags = {
        kind: recorded.contains(kind) | (pl.col("status") == kind) | (pl.col("error_kind") == kind) for kind in KINDS
    }
    flags["unmetered"] |= _unmetered(known, floors)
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
