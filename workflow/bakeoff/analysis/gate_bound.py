"""The bound on a loss, where each item's loss is known only to lie in a range.

It is not enough to put in the worst scores: they can lower the spread, and with it the bound, by more than they raise
the mean. So each moment is taken at its own worst, and a wider range can never give a lower bound.
"""

from bisect import bisect_left

import numpy as np
from scipy import special

from bakeoff.analysis.bound import SHARE_OF_ALPHA, Moments, upper_bound
from bakeoff.analysis.intervals import Floats, pseudo_item

_CHANCE = 0.9
_MOST_ITEMS = 10**7


def most_loss(least: Floats, most: Floats, sizes: Floats, alpha: float) -> Floats:
    """No lower than the bound of any totals between `least` and `most`. Items are along the last axis."""
    n, pseudo = len(sizes), pseudo_item(sizes)
    low, high = least.sum(axis=-1) / sizes.sum(), most.sum(axis=-1) / sizes.sum()
    below = (least - high[..., None] * sizes) / sizes.mean()
    above = (most - low[..., None] * sizes) / sizes.mean()
    widest = np.maximum(below * below, above * above).sum(axis=-1)
    narrowest = np.square(np.clip(0, below, above)).sum(axis=-1)
    # Moments.deviation adds a term in the squared mean, which may be largest at the low end.
    widest += np.maximum(low**2 - high**2, 0) * 4 * n / (n + 4)
    # The term for skew divides the cubes by the squares, so it is largest where those are narrowest.
    cubes = (above * above * above).sum(axis=-1) * (widest + 4 * pseudo**2) / (narrowest + 4 * pseudo**2)
    return upper_bound(Moments(n, high, widest, cubes, pseudo), SHARE_OF_ALPHA * alpha)


def least_loss(least: Floats, most: Floats, sizes: Floats, alpha: float) -> Floats:
    return -most_loss(-most, -least, sizes, alpha)


def items_to_decide(losses: Floats, sizes: Floats, margin: float, alpha: float, changes: int) -> int | None:
    """The size at which nine in ten studies of items like these pass, or fail; None if no size would do."""
    moments = Moments.of(losses, sizes)
    if moments.mean > margin:
        moments, margin, alpha = moments.reversed(), -margin, alpha / changes

    def decides(items: int) -> bool:
        study = moments.grown(items)
        bad_luck = special.ndtri(_CHANCE) * np.sqrt(study.squares) / items
        return bool(upper_bound(study, SHARE_OF_ALPHA * alpha) + bad_luck < margin)

    sizes_to_try = range(len(sizes) + 1, _MOST_ITEMS)
    place = bisect_left(sizes_to_try, True, key=decides)
    return sizes_to_try[place] if place < len(sizes_to_try) else None
