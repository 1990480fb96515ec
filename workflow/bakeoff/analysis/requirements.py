"""Limits on cost and time: whether a design meets the plan's requirements, and a change the gate's margins.

A cost has no upper limit, so one that is not known could be anything, and nothing is met or passed without it. An
episode that crashed is cheap for no merit of its design, so an upper bound must also hold without those.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from bakeoff.analysis.intervals import Floats, Interval, korn_graubard, log_t_ratio_interval
from bakeoff.core.metrics import FAILED, MOST_MISSING, OVER_P95, PASSED, UNDECIDED
from bakeoff.core.tables import Row

_CRASHED = pl.any_horizontal("design_error", "model_error", "doubtful_failure")
# An answer that only lacks a grade has its cost.
_LOST = pl.col("missing") & ~pl.col("answered")
# In items of the mean cost.
_UNSEEN = 5.0


def cost_bounds(above: Floats, below: Floats, sizes: Floats, tail: float) -> Interval:
    """Of the ratio of two totals over the same items. Each end errs with a chance of `tail`.

    A small sample often lacks the rare episode that runs away, and its spread then gives no sign of it. So the most
    that one item moves the estimate is taken to be at least what such an item would.
    """
    unseen = np.log1p(_UNSEEN / max(len(sizes), 1))
    low, high = log_t_ratio_interval(above, below, sizes, tail=tail, least_move=unseen)
    return (0.0, np.inf) if low is None or high is None else (low, high)


def _cost(measure: str) -> pl.Expr:
    return pl.when(~_LOST).then(pl.col(measure).cast(pl.Float64))


def _item_totals(questions: pl.DataFrame, *columns: str) -> list[Floats]:
    """And then each item's number of questions."""
    items = questions.group_by("item_id").agg(pl.sum(*columns), pl.len()).sort("item_id").drop("item_id")
    return [column.cast(pl.Float64).to_numpy() for column in items]


@dataclass(frozen=True)
class Standing:
    """One design's. Each list names requirements."""

    misses: list[str] = field(default_factory=list)
    may_miss: list[str] = field(default_factory=list)
    """Neither shown to be met, nor to be missed."""
    unmeasured: list[str] = field(default_factory=list)
    """Those of `may_miss` that some episodes have no value for."""
    looks_fit: bool = True
    """Whether its values as they stand are known, and within the limits."""


@dataclass(frozen=True)
class Standings:
    """Empty without requirements."""

    by_design: Mapping[str, Standing] = field(default_factory=dict)

    @property
    def ruled_out(self) -> frozenset[str]:
        return frozenset(name for name, own in self.by_design.items() if own.misses)

    @property
    def not_met(self) -> frozenset[str]:
        return frozenset(name for name, own in self.by_design.items() if own.misses or own.may_miss)

    @property
    def unlikely(self) -> frozenset[str]:
        return frozenset(name for name, own in self.by_design.items() if not own.looks_fit)

    @property
    def no_rivals(self) -> frozenset[str]:
        """Where all are ruled out, the tables still describe the choice among them."""
        return frozenset() if self.ruled_out == set(self.by_design) else self.ruled_out

    def row(self, design: str) -> Row:
        own = self.by_design.get(design)
        return {"misses": own.misses, "may_miss": own.may_miss, "unmeasured": own.unmeasured} if own else {}


NO_REQUIREMENTS = Standings()


def _mean_bounds(episodes: pl.DataFrame, value: pl.Expr, is_share: bool, tail: float) -> Interval:
    if episodes.is_empty():
        return 0.0, np.inf
    questions = episodes.group_by("item_id", "question_id").agg(value=value.mean()).sort("question_id")
    sums, sizes = _item_totals(questions, "value")
    return korn_graubard(sums, sizes, 1 - 2 * tail) if is_share else cost_bounds(sums, sizes, sizes, tail)


def _standing(own: pl.DataFrame, require: Mapping[str, float], tail: float) -> Standing:
    misses, may_miss, unmeasured, looks_fit = [], [], [], True
    own = own.filter(pl.col("analysed") | _LOST)
    for name, limit in require.items():
        measure, statistic = name.split("_")
        value, is_share = _cost(measure), statistic == "p95"
        if is_share:
            value, limit = (value > limit).cast(pl.Float64), OVER_P95
        most = value.fill_null(1.0) if is_share else value
        is_whole = not own.select(value).to_series().has_nulls()
        # Each requirement is one more chance to be ruled out by luck.
        low = _mean_bounds(own.filter("analysed"), value.fill_null(0.0), is_share, tail / len(require))[0]
        high = np.inf
        if is_whole or is_share:
            high = max(_mean_bounds(part, most, is_share, tail)[1] for part in (own, own.filter(~_CRASHED)))
        if low > limit:
            misses.append(name)
        elif high > limit:
            may_miss.append(name)
            unmeasured += [] if is_whole else [name]
        seen = own.select(value.mean()).item()
        looks_fit &= seen is not None and seen <= limit
    return Standing(misses, may_miss, unmeasured, looks_fit)


def standings(examined: pl.DataFrame, require: Mapping[str, float], tails: Mapping[str, float]) -> Standings:
    """`examined` is what summary.examine gives for one split and condition. `tails` has each design's level.

    A p95 is within its limit if at most 5% of the episodes are over it, so it is tested as that share.
    """
    if not require:
        return NO_REQUIREMENTS
    return Standings({name: _standing(examined.filter(design=name), require, tail) for name, tail in tails.items()})


def against_requirements(
    examined: pl.DataFrame, design: str, require: Mapping[str, float], alpha: float, tests: int
) -> Row:
    """The gate's outcome, with the requirements that are `unmet`. A failure is one of `tests`."""
    own = examined.filter(design=design)
    if misses := _standing(own, require, alpha / tests).misses:
        return {"outcome": FAILED, "unmet": misses}
    found = _standing(own, require, alpha)
    if not (unmet := [*found.misses, *found.may_miss]):
        return {"outcome": PASSED, "unmet": []}
    return {"outcome": UNDECIDED, "unmet": unmet, "cause": "unknown" if found.unmeasured else "items"}


def against_margin(
    examined: pl.DataFrame, pair: Sequence[str], measure: str, margin: float | None, alpha: float, tests: int
) -> Row:
    """The relative `change` from the first design to the second, its bounds, and with a margin the gate's outcome.

    A failure is one of `tests` that could each fail the gate.
    """
    cost = _cost(measure)
    both = examined.filter(pl.col("design").is_in(list(pair)), pl.col("analysed") | _LOST)
    by_question = both.group_by("design", "item_id", "question_id").agg(cost=cost.mean(), crashed=_CRASHED.any())
    before, after = (by_question.filter(design=name).drop("design").drop_nulls("cost") for name in pair)
    shared = after.join(before, on=["item_id", "question_id"], suffix="_base").sort("question_id")

    def bounds(questions: pl.DataFrame, tail: float) -> Interval:
        above, below, sizes = _item_totals(questions, "cost", "cost_base")
        if len(sizes) > 1 and not below.any():
            return (np.inf, np.inf) if above.any() else (1.0, 1.0)
        return cost_bounds(above, below, sizes, tail)

    low = bounds(shared, alpha / tests)[0] - 1
    as_run, high = bounds(shared, alpha)[1] - 1, bounds(shared.filter(~pl.col("crashed")), alpha)[1] - 1
    high, unknown = max(as_run, high), both.select(cost.is_null().mean()).item()
    spent, base = (float(shared[name].sum()) for name in ("cost", "cost_base"))
    row: Row = {"change": spent / base - 1 if base else None}
    row |= {end: value if np.isfinite(value) else None for end, value in (("low", low), ("high", high))}
    if shared.is_empty():
        row["low"] = None
    if margin is None:
        return row
    if low > margin and shared.height >= (1 - MOST_MISSING) * both["question_id"].n_unique():
        return row | {"outcome": FAILED}
    if high < margin and unknown == 0:
        return row | {"outcome": PASSED}
    return row | {
        "outcome": UNDECIDED,
        "cause": "unknown" if unknown != 0 else "crashes" if as_run < margin else "items",
    }
