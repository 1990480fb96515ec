"""Planning the size of a study, and what it would cost in waves and at a fixed size."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl

from bakeoff.analysis.comparisons import pilot
from bakeoff.analysis.paired import Pilot, Rates, detectable_gap, items_needed, power
from bakeoff.analysis.panel import Panel, panels
from bakeoff.analysis.waves.rule import Rule
from bakeoff.analysis.waves.simulation import Draw, pilot_sample, simulate, two_designs
from bakeoff.comparison.outcomes import read_outcomes
from bakeoff.comparison.scores import Scale
from bakeoff.core.errors import BakeoffError
from bakeoff.study.analysis_plan import FLOOR, AnalysisPlan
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


def _read_pilot(path: Path, scale: Scale | None) -> tuple[Panel, str, list[str]]:
    """With its metric, as `compare` chooses it, and the lines that open an answer."""
    outcomes = read_outcomes([path], {}, (), scale=scale)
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


def from_pilot(path: Path, goal: Goal, scale: Scale | None = None) -> Iterator[str]:
    panel, metric, opening = _read_pilot(path, scale)
    yield from opening
    pairs = list(combinations(range(len(panel.arms)), 2))
    for a, b in pairs:
        answer = _answer(pilot(panel, metric, a, b), float(panel.sizes.mean()), goal, goal.pairs or len(pairs))
        yield f"{panel.arms[a]} and {panel.arms[b]}: {answer}"
    yield from _repeats_note(panel)


def _repeats_note(panel: Panel) -> Iterator[str]:
    if panel.outcomes.height > len(panel.arms) * panel.sizes.sum():
        yield "The pilot's repeats were averaged. A study with fewer repeats is noisier, and may need more items."


_MOST_ITEMS, _MOST_DESIGNS, _MOST_STUDIES = 20_000, 12, 1000
_AMOUNTS = {"tokens": "{:,.0f} tokens", "seconds": "{:,.0f} seconds", "money": "{:,.2f} in money"}


def forecast(
    source: Path | Rates,
    goal: Goal,
    margin: float | None,
    cost: str | None,
    cost_ratio: float | None,
    scale: Scale | None = None,
) -> Iterator[str]:
    if not goal.items or not 2 <= goal.items <= _MOST_ITEMS:
        raise BakeoffError(f"--waves needs --items, the most that the study may run, from 2 to {_MOST_ITEMS:,}")
    if goal.pairs:
        raise BakeoffError("--waves corrects for the number of designs; leave out --pairs")
    if goal.alpha >= 0.5:
        raise BakeoffError("--waves needs an --alpha under 0.5")
    rule = Rule(("the cheaper", "the dearer"), goal.items, margin or AnalysisPlan().margin, goal.alpha)
    if isinstance(source, Rates):
        if cost:
            raise BakeoffError("--cost chooses among a pilot's measures; with a rate, give --cost-ratio")
        return _from_rates(source, rule, goal.gap or 0, 2 if cost_ratio is None else cost_ratio)
    if goal.gap or cost_ratio is not None:
        raise BakeoffError("--waves takes the gaps and the costs from the pilot; leave out --gap and --cost-ratio")
    return _from_pilot(source, rule, cost or "auto", scale)


def _from_rates(rates: Rates, rule: Rule, gap: float, cost_ratio: float) -> Iterator[str]:
    if not gap <= rates.disagreement:
        raise BakeoffError("designs cannot be further apart than they disagree; raise --disagreement, or lower --gap")
    if not cost_ratio > 1:
        raise BakeoffError("--cost-ratio is the dearer design's cost over the cheaper one's, so it is above 1")
    yield f"Two designs: one costs {cost_ratio:g} times as much, and is " + (
        f"{100 * gap:g} points ahead." if gap else "no more accurate (--gap puts it ahead)."
    )
    cheaper, dearer = rule.designs
    yield from _side_by_side(rule, two_designs((cheaper, dearer), rates, gap, cost_ratio), None)


def _from_pilot(path: Path, rule: Rule, cost: str, scale: Scale | None) -> Iterator[str]:
    if cost not in ("auto", *_AMOUNTS):
        raise BakeoffError(f"--cost is auto, tokens, money or seconds, and not {cost!r}")
    panel, metric, opening = _read_pilot(path, scale)
    if len(panel.arms) > _MOST_DESIGNS:
        raise BakeoffError(f"{path}: --waves simulates at most {_MOST_DESIGNS} designs; leave some out of the table")
    sample, measure = pilot_sample(panel, metric, cost)
    if measure and np.isnan(sample.bills).all():
        raise BakeoffError(f"{path}: no design has {measure}; choose another --cost")
    yield from opening
    amount = _AMOUNTS[measure] if measure and sample.is_priced else "{:,.0f} episodes a repeat"
    yield from _side_by_side(replace(rule, designs=tuple(sorted(sample.designs))), sample.resampled, amount)
    yield "This takes the pilot's gaps for the true ones, and a small pilot can be far out."
    yield from _repeats_note(panel)


def _side_by_side(rule: Rule, draw: Draw, amount: str | None) -> Iterator[str]:
    # A study's time grows with its pairs and its items, and the answer should come in seconds.
    work = len(rule.designs) * (len(rule.designs) - 1) * (rule.most_items + 2000)
    studies = int(np.clip(round(15_000_000 / work, -2), 200, _MOST_STUDIES))
    yield f"Over {studies:,} simulated studies, at a margin of {100 * rule.margin:g} points and alpha {rule.alpha:g}:"
    looks = len(rule.sizes)
    plans = {
        f"A fixed size of {rule.most_items:,} items": replace(rule, one_look=True),
        f"Waves, with up to {looks} look{'s' * (looks != 1)}": rule,
    }
    full = None
    for name, own in plans.items():
        picks, spent = zip(*((ending.look.pick, ending.spent) for ending in simulate(own, draw, studies)), strict=True)
        mean = float(np.mean(spent))
        full = mean if full is None else full
        chances = {pick: count / studies for pick, count in Counter(filter(None, picks)).most_common()}
        cost = f"{mean / full if full else 1:.0%} of the full cost" + (f" ({amount.format(mean)})" if amount else "")
        likely = ", ".join(f"{pick} {chance:.0%}" for pick, chance in chances.items() if chance > 0.005)
        yield f"{name}: {cost}, and a pick in {sum(chances.values()):.0%}" + (f" ({likely})" if likely else "")
