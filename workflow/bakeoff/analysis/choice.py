"""Which design to pick, from one split and condition's scores, costs and verdicts."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from math import inf

import numpy as np

from bakeoff.analysis.bound import SHARE_OF_ALPHA, Moments, upper_bound
from bakeoff.analysis.intervals import Floats, item_values, pseudo_item
from bakeoff.core.metrics import DUST
from bakeoff.core.tables import Row
from bakeoff.study.analysis_plan import AnalysisPlan

Wins = Collection[tuple[str, str]]
"""The winner and the loser of each pair that has them."""

_DRAWS = 20_000
_LIKELY, _CLOSE_TO_THE_LIKELIEST = 0.8, 0.05


@dataclass(frozen=True)
class Choice:
    design: str
    established: bool = False
    max_loss: float | None = None
    loss_against: str | None = None
    runner_up: str | None = None
    chances: Mapping[str, float] = field(default_factory=dict)
    """Each design's, of being within the margin of the best. Cheapest first; empty with nothing to choose."""


def dominant(pair: Row, summary: Mapping[str, Row]) -> str | None:
    """The Agent Shootout study's rule: not detectably worse, and cheaper with the intervals by question apart.

    It takes "not significant" for "no worse", so it is shown, and nothing is recommended from it.
    """
    for own, other, worse in (("design_a", "design_b", "b_better"), ("design_b", "design_a", "a_better")):
        high, low = summary[pair[own]].get("tokens_question_high"), summary[pair[other]].get("tokens_question_low")
        cheaper = high is not None and low is not None and high < low
        if cheaper and pair["verdict"] != worse:
            return str(pair[own])
    return None


def has_any_right(totals: Floats) -> bool:
    return bool((totals > DUST).any())


def _estimate(totals: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """The designs' accuracies and their covariance, with two pseudo-items for each design.

    A design that ran only some items is placed by its lead, on those, over the designs that ran them all.
    """
    ran = ~np.isnan(totals)
    level = totals[ran.all(axis=1)].mean(axis=0)
    means, pulls, padding = np.zeros(len(totals)), np.zeros(totals.shape), np.zeros(len(totals))
    for row, own in enumerate(ran):
        for sums, items in ((level, slice(None)), (totals[row] - level, own)):
            values = item_values(sums[items], sizes[items])
            means[row] += values.mean()
            pulls[row, items] += (values - values.mean()) / len(values)
        padding[row] = 2 * (pseudo_item(sizes) / own.sum()) ** 2
    return means, pulls @ pulls.T + np.diag(padding)


@lru_cache(maxsize=2)
def _normal_draws(designs: int) -> Floats:
    return np.random.default_rng(0).standard_normal((designs, _DRAWS))


def _cheapest_first(names: Sequence[str], means: Floats, costs: Mapping[str, float]) -> list[int]:
    """Designs without a cost come last, and between equal costs the more accurate comes first."""
    return sorted(range(len(names)), key=lambda row: (costs.get(names[row], inf), -round(float(means[row]), 9)))


def advise(totals: Mapping[str, Floats], sizes: Floats, costs: Mapping[str, float], margin: float) -> Choice:
    """The cheapest design that is likely, or nearly as likely as any, to be within the margin of the best.

    `totals` are each candidate's scores, summed by item, with NaN for an item that it did not run. The chances are
    from the normal limit of the paired means. They are advice and no test, so nothing is established.
    """
    names, scores = list(totals), np.array(list(totals.values()))
    means, covariance = _estimate(scores, sizes)
    order = _cheapest_first(names, means, costs)
    if len(names) == 1 or not has_any_right(scores):
        return Choice(names[order[0]])
    drawn = means[order, None] + np.linalg.cholesky(covariance[np.ix_(order, order)]) @ _normal_draws(len(names))
    shares = (drawn.max(axis=0) - drawn < margin).mean(axis=1)
    chances = {names[row]: float(share) for row, share in zip(order, shares, strict=True)}
    able = [name for name in chances if has_any_right(totals[name])]
    enough = min(_LIKELY, max(chances[name] for name in able) - _CLOSE_TO_THE_LIKELIEST) - 1e-9
    design = next(name for name in able if chances[name] >= enough)
    second = max((name for name in able if name != design), key=chances.__getitem__, default=None)
    return Choice(design, runner_up=second, chances=chances)


def choose(
    totals: Mapping[str, Floats], sizes: Floats, costs: Mapping[str, float], wins: Wins, plan: AnalysisPlan
) -> Choice:
    """The cheapest design with something right that is shown to be within the margin of, or better than, every other.

    Every design but the best has its own chance of passing by luck, so the bound on a loss divides alpha among them.
    Where none passes, the choice is that of `advise`.
    """
    advice = advise(totals, sizes, costs, plan.margin)
    designs = list(advice.chances)
    if not designs:
        return advice

    def losses(design: str) -> dict[str, float]:
        rivals = [name for name in designs if name != design]
        leads = np.array([totals[rival] - totals[design] for rival in rivals])
        bounds = upper_bound(Moments.of(leads, sizes), SHARE_OF_ALPHA * plan.alpha / len(rivals)).clip(0, 1)
        return {rival: 0.0 if (design, rival) in wins else float(b) for rival, b in zip(rivals, bounds, strict=True)}

    able = (name for name in designs if has_any_right(totals[name]))
    shown = next((name for name in able if max(losses(name).values()) < plan.margin), None)
    choice = advice if shown is None else Choice(shown, established=True, chances=advice.chances)
    rival, most = max(losses(choice.design).items(), key=lambda entry: entry[1])
    return replace(choice, max_loss=most, loss_against=rival)
