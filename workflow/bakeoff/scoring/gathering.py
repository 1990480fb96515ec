"""The shards' records as one table each, with every model call priced by its own model.

Replay and scoring rest on this stage, so it is apart from outcomes.py, an edit to which should rerun only the analysis.
"""

from collections.abc import Callable, Collection, Sequence
from itertools import product

import polars as pl

from bakeoff.core.tables import MODEL_CALLS, REQUESTS, Table
from bakeoff.scoring.caches import BILLS_WRITES, money_alone, with_borrowed
from bakeoff.study.folder import Study, labels
from bakeoff.study.layout import Part, shard_folders
from bakeoff.study.models import ChosenModel

ARM = ["split", "condition", "design"]
"""The episodes that are summed up together."""


def gathered(study: Study, parts: Sequence[Part], table: Table, in_waves: bool = False) -> pl.LazyFrame:
    """The rows are in the config's order of conditions and designs, whatever the shards and waves were."""
    order = ["split", "question_id", "repeat", *(name for name in ("step", "turn") if name in table.columns)]
    frames = []
    for condition, design in product(study.config.condition_names, study.config.designs):
        if own := [part for part in parts if (part.condition, part.design) == (condition, design.name)]:
            frames.append(pl.concat(map(table.scan, shard_folders(own, study.config))).sort(order))
    rows = pl.concat(frames, parallel=False)
    if table != MODEL_CALLS:
        return rows
    return with_call_money(study, with_borrowed(_with_server(study, rows), gathered(study, parts, REQUESTS), in_waves))


def without_idle_tokens(episodes: pl.LazyFrame, floors: Collection[str]) -> pl.LazyFrame:
    """A design that made no metered call may have reached a model by another way, so its tokens are unknown."""
    is_metered = (pl.col("model_calls") > 0).any().over(ARM) | pl.col("design").is_in(list(floors))
    return episodes.with_columns(pl.when(is_metered).then(pl.col("tokens", "tokens_in", "tokens_out")))


def _by_model(study: Study, value: Callable[[ChosenModel], pl.Expr]) -> pl.Expr:
    """For rows of model_calls, the value of each one's model."""
    config, values = study.config, []
    for condition, design in product(config.condition_names, config.designs):
        models = config.models_of(condition, design, with_named=True)
        names = labels(study, models)
        # A call that names no model is the design's default one's.
        model = pl.col("model").fill_null(names[models.default.key])
        own = pl.coalesce(pl.when(model == names[one.key]).then(value(one)) for one in models.all)
        values.append(pl.when(condition=condition, design=design.name).then(own))
    return pl.coalesce(values)


def _with_server(study: Study, calls: pl.LazyFrame) -> pl.LazyFrame:
    server = _by_model(study, lambda one: pl.lit(f"{one.model.wire} {one.model.url} {one.model.name}"))
    return calls.with_columns(server=server)


def with_call_money(study: Study, calls: pl.LazyFrame) -> pl.LazyFrame:
    """Null where the call's model has no prices."""
    in_dollars = study.config.in_dollars
    return (
        _with_server(study, MODEL_CALLS.filled(calls))
        .with_columns(bills_writes=BILLS_WRITES)
        .with_columns(money=_by_model(study, lambda one: money_alone(one.prices, in_dollars)))
        .drop("server", "bills_writes")
    )
