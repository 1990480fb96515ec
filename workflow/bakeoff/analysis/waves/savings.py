"""What each design spent in waves, and what the full size would have taken."""

from collections.abc import Iterator

import polars as pl

from bakeoff.analysis.waves.stops import Stops
from bakeoff.core.tables import Row


def _spent(test: pl.DataFrame, design: str, measure: str | None) -> tuple[int, float | None]:
    """Episodes, and their cost. One with no cost counts as the mean of the others."""
    own = test.filter(design=design)
    return own.height, own.select(pl.col(measure).mean() * pl.len()).item() if measure else None


def stopping_rows(stops: Stops, test: pl.DataFrame, full: pl.DataFrame | None = None) -> Iterator[Row]:
    """Over all conditions. Without the outcomes of the `full` size, the items not run are taken to be like the rest."""
    evidence = stops.course.evidence
    for row in stops.course.stopping_rows():
        design, scale = row["design"], row["max_items"] / row["items"]
        measure = evidence.measure if evidence.costs([design], row["items"]) else None
        episodes, cost = _spent(test, design, measure)
        estimate = round(episodes * scale), cost and cost * scale
        episodes_full, cost_full = estimate if full is None else _spent(full, design, measure)
        yield row | {
            "episodes": episodes,
            "episodes_full": episodes_full,
            "cost": evidence.measure,
            "cost_spent": cost,
            "cost_full": cost_full,
        }
