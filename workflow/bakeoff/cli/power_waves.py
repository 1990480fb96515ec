"""What a study would cost and how likely it is to end with a pick, in waves and at a fixed size."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from bakeoff.analysis.paired import Rates
from bakeoff.analysis.waves.rule import Rule
from bakeoff.analysis.waves.simulation import Draw, pilot_sample, simulate, two_designs
from bakeoff.cli.power import Goal, read_pilot, repeats_note
from bakeoff.core.errors import BakeoffError
from bakeoff.study.analysis_plan import AnalysisPlan

_MOST_ITEMS, _MOST_DESIGNS, _MOST_STUDIES = 20_000, 12, 1000
_AMOUNTS = {"tokens": "{:,.0f} tokens", "seconds": "{:,.0f} seconds", "money": "{:,.2f} in money"}


def forecast(
    source: Path | Rates, goal: Goal, margin: float | None, cost: str | None, cost_ratio: float | None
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
    return _from_pilot(source, rule, cost or "auto")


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


def _from_pilot(path: Path, rule: Rule, cost: str) -> Iterator[str]:
    if cost not in ("auto", *_AMOUNTS):
        raise BakeoffError(f"--cost is auto, tokens, money or seconds, and not {cost!r}")
    panel, metric, opening = read_pilot(path)
    if len(panel.arms) > _MOST_DESIGNS:
        raise BakeoffError(f"{path}: --waves simulates at most {_MOST_DESIGNS} designs; leave some out of the table")
    sample, measure = pilot_sample(panel, metric, cost)
    if measure and np.isnan(sample.bills).all():
        raise BakeoffError(f"{path}: no design has {measure}; choose another --cost")
    yield from opening
    amount = _AMOUNTS[measure] if measure and sample.is_priced else "{:,.0f} episodes a repeat"
    yield from _side_by_side(replace(rule, designs=tuple(sorted(sample.designs))), sample.resampled, amount)
    yield "This takes the pilot's gaps for the true ones, and a small pilot can be far out."
    yield from repeats_note(panel)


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
