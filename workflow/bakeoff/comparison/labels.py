"""What a comparison takes on trust of a table's labels: that they are a random sample, and their batches."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from bakeoff.analysis.correction import whole_labels, with_stand_ins
from bakeoff.analysis.panel import panels
from bakeoff.analysis.tables import Settings
from bakeoff.comparison.outcomes import Outcomes
from bakeoff.core.tables import OUTCOMES, RECOMMENDATION


def with_batches(settings: Settings, outcomes: Outcomes) -> Settings:
    """A study's labels keep the batches that it planned and took. A table from elsewhere has one."""
    beside = [file.parent for file in outcomes.files if file == OUTCOMES.path(file.parent)]
    recorded = [
        RECOMMENDATION.scan_if_there(folder).select(pl.max("batches_planned", "batches_taken")) for folder in beside
    ]
    planned, taken = pl.concat(recorded).max().collect().row(0) if recorded else (None, None)
    return replace(settings, default_batches=planned or 1, batches=taken or 1)


def label_warnings(table: pl.DataFrame, settings: Settings) -> Iterator[str]:
    metric, grading = settings.plan.metric, settings.grading(table)
    if not grading.corrected:
        return
    if metric not in grading.corrected:
        yield f"labels say whether an answer is right, so they correct `correct`, and not the metric {metric}"
    if (
        partial := table.filter(pl.col("human").is_not_null() & whole_labels().is_null())["item_id"]
        .unique()
        .sort()
        .to_list()
    ):
        yield (
            f"{len(partial):,} items have a person's label (`human`) for only some of their episodes "
            f"(first: {partial[0]}), so those labels are not used; "
            "an item counts once every design's answer to it is labelled"
        )
    table = with_stand_ins(table, metric, grading).with_columns(human=whole_labels())
    groups = panels(table, ["split", "condition"], "design", settings.seed, grading)
    if any((found := panel.correction(metric)) and found.is_plainly_not_random for _, panel in groups):
        yield (
            "the labelled items are plainly no random sample: their automatic scores are unlike the others', so the "
            "correction may be far off. Label items that are drawn at random, whatever their scores"
        )
