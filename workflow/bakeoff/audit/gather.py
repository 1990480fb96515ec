"""Putting the shards' records together."""

from collections.abc import Sequence
from itertools import product

import polars as pl

from bakeoff.audit.money import call_money
from bakeoff.core.tables import MODEL_CALLS, Table
from bakeoff.study.folder import Study
from bakeoff.study.layout import Part, shard_folders


def gathered(study: Study, parts: Sequence[Part], table: Table) -> pl.LazyFrame:
    """The rows are in the config's order of conditions and designs, whatever the shards and waves were."""
    order = ["split", "question_id", "repeat", *(name for name in ("step", "turn") if name in table.columns)]
    frames = []
    for condition, design in product(study.config.condition_names, study.config.designs):
        if own := [part for part in parts if (part.condition, part.design) == (condition, design.name)]:
            rows = pl.concat(map(table.scan, shard_folders(own, study.config))).sort(order)
            frames.append(
                rows.with_columns(money=call_money(study, condition, design)) if table == MODEL_CALLS else rows
            )
    return pl.concat(frames, parallel=False)
