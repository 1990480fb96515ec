"""Pricing each model call by its own model, and each episode by its calls."""

from collections.abc import Collection

import polars as pl

from bakeoff.core.tables import KEY, SEVERAL
from bakeoff.study.config import Design
from bakeoff.study.folder import Study
from bakeoff.study.model_use import labels

_GROUP = ["split", "condition", "design"]


def call_money(study: Study, condition: str, design: Design) -> pl.Expr:
    """For the rows of model_calls of this design and condition. Null where the call's model has no prices."""
    models = study.config.models_of(condition, design, with_named=True)
    names = labels(study, models)
    # Results from before the column had one model.
    model = pl.col("model").fill_null(names[models.default.key])
    tokens = pl.col("tokens_in"), pl.col("tokens_cached").fill_null(0).clip(0, "tokens_in"), pl.col("tokens_out")
    bills = [pl.when(model == names[one.key]).then(one.prices.of(*tokens)) for one in models.all if one.prices]
    return pl.coalesce(*bills, pl.lit(None, pl.Float64))


def with_call_money(study: Study, calls: pl.LazyFrame) -> pl.LazyFrame:
    config = study.config
    bills = [
        pl.when(condition=condition, design=design.name).then(call_money(study, condition, design))
        for condition in config.condition_names
        for design in config.designs
    ]
    return calls.with_columns(money=pl.coalesce(bills))


def with_episode_money(study: Study, episodes: pl.DataFrame, calls: pl.LazyFrame) -> pl.DataFrame:
    """Adds `money` and `model`. One call without a price leaves the money unknown, and no call at all adds up to 0."""
    money = pl.col("money")
    # Rounded, since the order of a sum depends on how the file was read.
    total = pl.when(money.null_count() == 0).then(money.sum().round_sig_figs(12))
    # Without the role that `labels` adds to a name which a design has twice.
    models = pl.col("model").drop_nulls().str.replace(r" \([^()]*\)$", "").unique().sort()
    named = models.str.join(SEVERAL).replace("", None)
    bills = calls.group_by(KEY).agg(money=total, model=named, called=True).collect()
    priced = [name for name in study.config.condition_names if study.config.main(name).prices]
    has_prices = pl.col("condition").is_in(priced) | (money.count().over("condition") > 0)
    free = pl.col("called").is_null() & has_prices
    joined = episodes.join(bills, on=KEY, how="left", maintain_order="left")
    return joined.with_columns(money=pl.when(free).then(0.0).otherwise(money)).drop("called")


def without_idle_tokens(episodes: pl.LazyFrame, floors: Collection[str]) -> pl.LazyFrame:
    """A design that made no metered call may have reached a model by another way, so its tokens are unknown."""
    is_metered = (pl.col("model_calls") > 0).any().over(_GROUP) | pl.col("design").is_in(list(floors))
    return episodes.with_columns(pl.when(is_metered).then(pl.col("tokens", "tokens_in", "tokens_out")))


def without_partial_money(outcomes: pl.DataFrame, unpriced: Collection[str] = ()) -> pl.DataFrame:
    """For the analysis. The episodes that called no unpriced model are the cheap ones, so their mean would be low.

    In waves a later episode must not change an earlier look, so `unpriced` names the designs that may yet call one.
    """
    whole = (pl.col("money").null_count().over(_GROUP) == 0) & ~pl.col("design").is_in(list(unpriced))
    return outcomes.with_columns(money=pl.when(whole).then("money"))
