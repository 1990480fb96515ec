"""Each planner by itself: how often its plan is sound and fetches the gold evidence, and what it costs."""

from collections.abc import Collection

import polars as pl

from bakeoff.core.tables import KEY, PLANNERS

_GROUP = ["split", "condition", "design"]


def summarise_planners(
    plans: pl.LazyFrame, model_calls: pl.LazyFrame, outcomes: pl.DataFrame, planning: Collection[str]
) -> pl.DataFrame:
    """A row for each design that recorded a plan, and each of `planning`, whose node `planner` may always have failed.

    Shares are of episodes, and soundness goes by the first plan. So a failed call counts against its planner, and
    one that plans again gets no more weight.
    """
    written = plans.join(model_calls.select(*KEY, "step", "node", "reply"), on=[*KEY, "step"]).sort("step")
    built_in = pl.LazyFrame({"design": list(planning)}, {"design": pl.String}).with_columns(node=pl.lit("planner"))
    nodes = pl.concat([written.select("design", "node"), built_in]).unique().collect().lazy()
    # The JSON protocol's reply is recorded as it came, and its plan as the lines in it.
    decoded = (pl.col("reply") != pl.col("text")) & pl.col("reply").str.contains(r'^\s*\{\s*"lines"')
    of_episode = written.group_by(KEY).agg(
        plans=pl.len(),
        sound=pl.col("findings").list.len().first() == 0,
        empty=pl.col("steps").list.len().first() == 0,
        constrained=decoded.any(),
    )
    spent = (
        model_calls.join(nodes, on=["design", "node"], how="semi")
        .group_by(_GROUP)
        .agg(pl.col("tokens_in", "tokens_out").sum(), models=pl.col("model").drop_nulls().unique().sort())
    )
    gold, episodes = pl.col("gold_read"), pl.col("episodes")
    found = (
        outcomes.lazy()
        .select(*KEY, "gold_read")
        .join(nodes, on="design", how="semi", maintain_order="left")
        .join(of_episode, on=KEY, how="left", maintain_order="left")
        .with_columns(pl.col("sound", "empty", "constrained").fill_null(False))
        .group_by(_GROUP, maintain_order=True)
        .agg(
            pl.col("plans").sum(),
            pl.col("constrained").any(),
            pl.col("sound", "empty", "gold_read").mean(),
            episodes=pl.len(),
            gold_episodes=gold.count(),
            gold_planned=pl.when(gold.is_not_null()).then(gold & ~pl.col("empty")).mean(),
        )
        .join(spent, on=_GROUP, how="left", maintain_order="left")
        .with_columns((pl.col("tokens_in", "tokens_out") / episodes).name.suffix("_mean"))
    )
    return PLANNERS.conform(found).collect()
