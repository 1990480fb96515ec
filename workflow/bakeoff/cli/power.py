"""Planning the size of a study."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import polars as pl

from bakeoff.analysis.comparisons import pilot
from bakeoff.analysis.paired import Pilot, Rates, detectable_gap, items_needed, power
from bakeoff.analysis.panel import Panel, panels
from bakeoff.comparison.outcomes import read_outcomes
from bakeoff.core.errors import BakeoffError
from bakeoff.study.analysis_plan import FLOOR
from bakeoff.study.config import BASE


@dataclass(frozen=True)
class Goal:
    """With a gap, the size is sought; with a size, the gap; with both, the power."""

    gap: float | None
    items: int | None
    alpha: float
    power: float
    pairs: int | None


def _answer(source: Rates | Pilot, per_item: float, goal: Goal, pairs: int) -> str:
    alpha = goal.alpha / pairs
    level = f"alpha {goal.alpha:g}" + (f" over {pairs} pairs" if pairs > 1 else "")

    def size(items: int) -> str:
        return f"{items:,} items ({round(items * per_item):,} questions)"

    if goal.items and goal.gap:
        chance = power(source, goal.gap, goal.items, alpha)
        return f"{size(goal.items)} have {chance:.0%} power for a gap of {100 * goal.gap:g} points, at {level}"
    if goal.items:
        gap = detectable_gap(source, goal.items, alpha, goal.power)
        found = f"a gap of {100 * gap:.1f} points" if gap else "no gap at this rate of disagreement"
        return f"{size(goal.items)} detect {found} with {goal.power:.0%} power, at {level}"
    gap = goal.gap or 0.05
    items = items_needed(source, gap, alpha, goal.power)
    needed = size(items) if items else "more than ten million items"
    return f"{needed} give {goal.power:.0%} power for a gap of {100 * gap:g} points, at {level}"


def from_rates(rates: Rates, goal: Goal) -> str:
    if not 0 < rates.disagreement <= 1 or ((not goal.items or goal.gap) and (goal.gap or 0.05) > rates.disagreement):
        raise BakeoffError("designs cannot be further apart than they disagree; raise --disagreement, or lower --gap")
    return _answer(rates, rates.questions_per_item, goal, goal.pairs or 1)


def read_pilot(path: Path) -> tuple[Panel, str, list[str]]:
    """With its metric, as `compare` chooses it, and the lines that open an answer."""
    outcomes = read_outcomes([path], {}, ())
    table = outcomes.table.filter(~pl.col("design").is_in(list(outcomes.floors(FLOOR))), condition=BASE)
    _, panel = next(panels(table, ["split"], "design", 0), ({}, None))
    if panel is None or len(panel.arms) < 2:
        raise BakeoffError(f"{path}: a pilot needs two designs besides {FLOOR}")
    items, metric = len(panel.sizes), outcomes.metric
    if table[metric].has_nulls():
        raise BakeoffError(f"{path}: the metric is {metric}, which the pilot does not give for every row")
    by = f", by {metric}" * (metric != "correct")
    heading = f"From a pilot of {items} item{'s' * (items != 1)}{by}" + (
        ", which is few: take these as rough." if items < 30 else ":"
    )
    return panel, metric, [*(f"Warning: {warning}" for warning in outcomes.warnings), heading]


def from_pilot(path: Path, goal: Goal) -> Iterator[str]:
    panel, metric, opening = read_pilot(path)
    yield from opening
    pairs = list(combinations(range(len(panel.arms)), 2))
    for a, b in pairs:
        answer = _answer(pilot(panel, metric, a, b), float(panel.sizes.mean()), goal, goal.pairs or len(pairs))
        yield f"{panel.arms[a]} and {panel.arms[b]}: {answer}"
    yield from repeats_note(panel)


def repeats_note(panel: Panel) -> Iterator[str]:
    if panel.outcomes.height > len(panel.arms) * panel.sizes.sum():
        yield "The pilot's repeats were averaged. A study with fewer repeats is noisier, and may need more items."
