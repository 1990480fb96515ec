"""The shards' records as one table each, with every model call priced by its own model.

Replay and scoring rest on this stage, so it is apart from outcomes.py, an edit to which should rerun only the analysis.
"""

from collections.abc import Collection, Sequence
from itertools import product

import polars as pl

from bakeoff.core.tables import MODEL_CALLS, Table
from bakeoff.study.config import Design
from bakeoff.study.folder import Study, labels
from bakeoff.study.layout import Part, shard_folders
from bakeoff.study.prices import call_money

ARM = ["split", "condition", "design"]
"""The episodes that are summed up together."""


def gathered(study: Study, parts: Sequence[Part], table: Table) -> pl.LazyFrame:
    """The rows are in the config's order of conditions and designs, whatever the shards and waves were."""
    order = ["split", "question_id", "repeat", *(name for name in ("step", "turn") if name in table.columns)]
    frames = []
    for condition, design in product(study.config.condition_names, study.config.designs):
        if own := [part for part in parts if (part.condition, part.design) == (condition, design.name)]:
            rows = pl.concat(map(table.scan, shard_folders(own, study.config))).sort(order)
            frames.append(
                rows.with_columns(money=_call_money(study, condition, design)) if table == MODEL_CALLS else rows
            )
    return pl.concat(frames, parallel=False)


def without_idle_tokens(episodes: pl.LazyFrame, floors: Collection[str]) -> pl.LazyFrame:
    """A design that made no metered call may have reached a model by another way, so its tokens are unknown."""
    is_metered = (pl.col("model_calls") > 0).any().over(ARM) | pl.col("design").is_in(list(floors))
    return episodes.with_columns(pl.when(is_metered).then(pl.col("tokens", "tokens_in", "tokens_out")))


def _call_money(study: Study, condition: str, design: Design) -> pl.Expr:
    """For the rows of model_calls of this design and condition. Null where the call's model has no prices."""
    models = study.config.models_of(condition, design, with_named=True)
    names = labels(study, models)
    # A call that names no model is the design's default one's.
    model = pl.col("model").fill_null(names[models.default.key])
    in_dollars = study.config.in_dollars
    bills = [pl.when(model == names[one.key]).then(call_money(one.prices, in_dollars)) for one in models.all]
    return pl.coalesce(bills)


def with_call_money(study: Study, calls: pl.LazyFrame) -> pl.LazyFrame:
    config = study.config
    bills = [
        pl.when(condition=condition, design=design.name).then(_call_money(study, condition, design))
        for condition in config.condition_names
        for design in config.designs
    ]
    return MODEL_CALLS.filled(calls).with_columns(money=pl.coalesce(bills))
