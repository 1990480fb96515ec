"""Each design by itself: accuracy, cost and latency."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from bakeoff.analysis.costs import mean_cost
from bakeoff.analysis.intervals import (
    Floats,
    Interval,
    clopper_pearson,
    expanded_percentile,
    korn_graubard,
    resampled_totals,
)
from bakeoff.analysis.panel import Panel
from bakeoff.core.metrics import COST_COLUMNS
from bakeoff.core.tables import Row

MEANS = "correct precise grounded invented citations exact_match f1 model_calls tool_calls no_tool"

Method = Callable[[Floats, Floats], Interval]
"""Gives the interval of an accuracy, from each item's total and its number of questions."""


def _accuracy(panel: Panel, metric: str, arm: int, interval: Method) -> Row:
    scores = panel.scores(metric)
    low, high = interval(panel.item_sums(scores[:, arm]), panel.sizes)
    counts = {"n": len(scores), "items": len(panel.sizes)}
    return {**counts, "accuracy": scores[:, arm].mean(), "accuracy_low": low, "accuracy_high": high}


def summarise(
    panel: Panel, metric: str, further: Iterable[str] = (), interval: Method = korn_graubard
) -> Iterator[Row]:
    tokens = panel.partial("tokens")
    known = ~np.isnan(tokens)
    # The Agent Shootout study's bootstrap of questions, on which its rule of dominance rests.
    resampled = resampled_totals(np.hstack([np.nan_to_num(tokens), known]), panel.seed) if known.any() else None
    for arm, design in enumerate(panel.arms):
        own = panel.outcomes.filter(design=design)
        row = {"design": design, "episodes": own.height, **_accuracy(panel, metric, arm, interval)}
        row["accuracy_cp_low"], row["accuracy_cp_high"] = clopper_pearson(row["accuracy"] * row["n"], row["n"])
        for measure in (*MEANS.split(), *further):
            row[f"{measure}_mean"] = panel.partial(measure)[:, arm].mean() if panel.is_whole(measure) else None
        for measure in COST_COLUMNS:
            row |= mean_cost(panel, measure, arm)
        for measure in ("tokens", "money"):
            row[f"{measure}_per_correct"] = _per_correct(row[f"{measure}_mean"], row)
        if resampled is not None and (questions := int(known[:, arm].sum())):
            with np.errstate(invalid="ignore"):
                means = resampled[:, arm] / resampled[:, len(panel.arms) + arm]
            row["tokens_question_low"], row["tokens_question_high"] = expanded_percentile(means, questions)
        if "seconds" in own.columns:
            row["seconds_p50"], row["seconds_p95"] = (own["seconds"].quantile(q, "linear") for q in (0.5, 0.95))
        yield row


def _per_correct(mean: float | None, row: Row) -> float | None:
    return mean / row["correct_mean"] if mean is not None and row["correct_mean"] else None


def break_down(
    panel: Panel, metric: str, columns: Sequence[str], intervals: Mapping[str, Method] = {}
) -> Iterator[Row]:
    """Descriptive: no test is made within a group. `intervals` are by design, where it has a method of its own."""
    for column in columns:
        labelled = panel.outcomes.with_columns(pl.col(column).fill_null("(none)"))
        if labelled[column].n_unique() < 2:
            continue
        for (value, design), group in labelled.sort(column, maintain_order=True).group_by(
            column, "design", maintain_order=True
        ):
            part = Panel(group, "design", panel.seed)
            cost = mean_cost(part, "tokens", 0)["tokens_mean"]
            accuracy = _accuracy(part, metric, 0, intervals.get(design, korn_graubard))
            yield {"design": design, "by": column, "value": value, **accuracy, "tokens_mean": cost}


def tokens_by_node(model_calls: pl.LazyFrame, outcomes: pl.DataFrame) -> pl.DataFrame:
    """Means over all of a design's episodes, so that its nodes add up to its mean."""
    group = ["split", "condition", "design"]
    counted, money = pl.col("tokens_cached", "tokens_reasoning"), pl.col("money")
    totals = model_calls.group_by(*group, "node", maintain_order=True).agg(
        pl.col("tokens_in", "tokens_out").sum(),
        pl.when(counted.count() > 0).then(counted.sum()),
        money=pl.when(money.null_count() == 0).then(money.sum()),
        calls=pl.len(),
        models=pl.col("model").drop_nulls().unique().sort(),
    )
    episodes = outcomes.group_by(group).len()
    sums = pl.col("tokens_in", "tokens_out", "calls", "tokens_cached", "tokens_reasoning", "money")
    return (
        totals.collect()
        .join(episodes, on=group, maintain_order="left")
        .select(*group, "node", (sums / pl.col("len")).name.suffix("_mean"), "models")
    )
