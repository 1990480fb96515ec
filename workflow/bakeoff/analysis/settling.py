"""How many items would settle the pick, by seeded simulation."""

from dataclasses import replace

import numpy as np
from scipy import special

from bakeoff.analysis.bound import SHARE_OF_ALPHA, Moments, upper_bound
from bakeoff.analysis.intervals import Floats, item_values
from bakeoff.study.analysis_plan import AnalysisPlan

_STUDIES = 2000
_MOST_ITEMS = 10**7
# Above the usual 80%, since the estimate takes the observed gaps for the true ones.
_CHANCE = 0.9


def items_to_settle(totals: Floats, sizes: Floats, plan: AnalysisPlan) -> int | None:
    """The size at which nine in ten studies of items like these establish some design; None if no size would do.

    `totals` has a row a candidate and a column an item. The designs' means are drawn from their normal limit.
    """
    designs, items = len(totals), len(sizes)
    rivals = ~np.eye(designs, dtype=bool)
    losses = Moments.of(np.array([totals[others] - own for own, others in zip(totals, rivals, strict=True)]), sizes)
    covariance = np.cov(item_values(totals, sizes), ddof=0)
    drawn = np.random.default_rng(0).multivariate_normal(
        np.zeros(designs), covariance, _STUDIES, method="eigh", check_valid="ignore"
    )
    noise = (drawn[:, None, :] - drawn[:, :, None])[:, rivals].reshape(_STUDIES, designs, designs - 1)
    better = special.ndtri(plan.alpha / (designs * (designs - 1)))

    def chance(size: int) -> float:
        study = replace(losses.grown(size), mean=losses.mean + noise / np.sqrt(size))
        # The sign-flip test's normal limit, with a step of continuity.
        wins = size * study.mean + study.pseudo < better * np.sqrt(study.squares + size * study.mean**2)
        cleared = wins | (upper_bound(study, SHARE_OF_ALPHA * plan.alpha / (designs - 1)) < plan.margin)
        return float(cleared.all(axis=2).any(axis=1).mean())

    low, high = items, items + 1
    while chance(high) < _CHANCE:
        if high > _MOST_ITEMS:
            return None
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if chance(middle) >= _CHANCE else (middle, high)
    return high
