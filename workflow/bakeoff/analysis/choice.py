"""Which design to pick, from one split and condition's scores, costs and verdicts."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from bakeoff.analysis.bound import Moments, upper_bound
from bakeoff.analysis.intervals import Floats
from bakeoff.core.tables import Row
from bakeoff.study.analysis_plan import AnalysisPlan

Wins = Collection[tuple[str, str]]
"""The winner and the loser of each pair that has them."""


@dataclass(frozen=True)
class Choice:
    design: str
    established: bool = False
    max_loss: float | None = None
    loss_against: str | None = None
    runner_up: str | None = None


def dominant(pair: Row, summary: Mapping[str, Row], unmetered: Collection[str]) -> str | None:
    """The Agent Shootout study's rule: not detectably worse, and cheaper with the intervals by question apart.

    It takes "not significant" for "no worse", so it is shown, and nothing is recommended from it.
    """
    for own, other, worse in (("design_a", "design_b", "b_better"), ("design_b", "design_a", "a_better")):
        high, low = summary[pair[own]].get("tokens_question_high"), summary[pair[other]].get("tokens_question_low")
        cheaper = high is not None and low is not None and high < low and pair[own] not in unmetered
        if cheaper and pair["verdict"] != worse:
            return str(pair[own])
    return None


def choose(
    totals: Mapping[str, Floats], sizes: Floats, costs: Mapping[str, float], wins: Wins, plan: AnalysisPlan
) -> Choice:
    """The cheapest design shown to be within the margin of, or better than, every other.

    `totals` are each candidate's scores, summed by item. Every design but the best has its own chance of passing by
    luck, so the bound on a loss divides alpha among them. A verdict of "equivalent" speaks of one pair, and is enough
    only where there are just two designs.

    Failing that, the cheapest one not shown to be worse is named, with a runner-up. Designs without a cost come last,
    and between equal costs the more accurate comes first.
    """
    score = {name: round(float(sums.sum()), 9) for name, sums in totals.items()}
    designs = sorted(totals, key=lambda name: (costs.get(name, inf), -score[name]))
    if len(designs) == 1:
        return Choice(designs[0])

    def losses(design: str) -> dict[str, float]:
        rivals = [name for name in designs if name != design]
        leads = np.array([totals[rival] - totals[design] for rival in rivals])
        bounds = upper_bound(Moments.of(leads, sizes), plan.alpha / len(rivals)).clip(0, 1)
        return {rival: 0.0 if (design, rival) in wins else float(b) for rival, b in zip(rivals, bounds, strict=True)}

    shown = next((name for name in designs if max(losses(name).values()) < plan.margin), None)
    unbeaten = [name for name in designs if not any((rival, name) in wins for rival in designs)]
    design = (unbeaten or designs)[0] if shown is None else shown
    rival, most = max(losses(design).items(), key=lambda entry: entry[1])
    if shown is not None:
        return Choice(design, True, most, rival)
    return Choice(design, False, most, rival, _runner_up(design, [*unbeaten, *designs], unbeaten, score))


def _runner_up(design: str, order: Sequence[str], unbeaten: Sequence[str], score: Mapping[str, float]) -> str:
    """The cheapest step up in accuracy that is not shown to be worse; where there is none, the next in line."""
    ahead = [name for name in unbeaten if score[name] > score[design]]
    return next(name for name in (*ahead, *order) if name != design)
