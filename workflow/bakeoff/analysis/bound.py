"""The most that one design may lose to another: a t bound over items, made safe for rare and lopsided differences.

Four pseudo-items, two that each design wins, stand for disagreement that was too rare to be seen, in the spirit of
Agresti and Min (2005). The bound stays centred on the observed difference: pulled towards zero by them, it would
favour equivalence. The term for skew is the leading one of the Cornish-Fisher expansion of t (Johnson 1978).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from bakeoff.analysis.intervals import Floats, Interval, item_values, pseudo_item

# In items. At the usual half, enumeration finds sizes where a gap of five points passes more often than alpha.
_CONTINUITY = 0.7
_LARGEST_Z = 30.0
# For a pick or a gate. At alpha itself, a design that is a margin behind can pass in over 5% of studies.
SHARE_OF_ALPHA = 0.9


@dataclass(frozen=True)
class Moments:
    """Of the items' differences. The arrays have one entry for each pair or simulated study."""

    items: int
    mean: Floats
    squares: Floats
    cubes: Floats
    """The sums of the squared and of the cubed deviations from the mean."""
    pseudo: Floats
    """The size of a pseudo-item."""

    @classmethod
    def of(cls, sums: Floats, sizes: Floats) -> "Moments":
        """From each item's total difference and its number of questions, along the last axis."""
        values = item_values(sums, sizes)
        mean = values.mean(axis=-1)
        deviations = values - mean[..., None]
        squares = deviations * deviations
        return cls(sums.shape[-1], mean, squares.sum(axis=-1), (squares * deviations).sum(axis=-1), pseudo_item(sizes))

    @property
    def padded_squares(self) -> Floats:
        return self.squares + 4 * self.pseudo**2

    @property
    def deviation(self) -> Floats:
        """The standard deviation of the items and the pseudo-items."""
        n = self.items
        return np.sqrt((self.padded_squares + self.mean**2 * 4 * n / (n + 4)) / (n + 3))

    def reversed(self) -> "Moments":
        return replace(self, mean=-self.mean, cubes=-self.cubes)

    def grown(self, items: int) -> "Moments":
        """What a study of that many items like these would have."""
        return replace(
            self, items=items, squares=self.squares * items / self.items, cubes=self.cubes * items / self.items
        )


def upper_bound(moments: Moments, alpha: float) -> Floats:
    """The true mean difference lies above this with a chance of `alpha`."""
    n = moments.items
    skew = special.ndtri(alpha) ** 2 / 3 * np.maximum(moments.cubes, 0) / moments.padded_squares
    half_width = -special.stdtrit(n + 3, alpha) * moments.deviation / np.sqrt(n + 4)
    return np.asarray(moments.mean + half_width + (_CONTINUITY * moments.pseudo + skew) / n)


def equivalence_interval(sums: Floats, sizes: Floats, alpha: float) -> Interval:
    """The bound each way, so that each end errs with a chance of `alpha`."""
    return both_ways(Moments.of(sums, sizes), alpha)


def both_ways(moments: Moments, alpha: float) -> Interval:
    return max(-float(upper_bound(moments.reversed(), alpha)), -1.0), min(float(upper_bound(moments, alpha)), 1.0)


def bound_test(sums: Floats, sizes: Floats) -> float:
    """Two-sided: the level at which the equivalence interval just leaves out zero. It assumes no symmetry."""
    moments = Moments.of(sums, sizes)
    behind = moments.reversed() if moments.mean > 0 else moments
    low, high = 0.0, _LARGEST_Z
    while high - low > 1e-6:
        middle = (low + high) / 2
        low, high = (middle, high) if upper_bound(behind, special.ndtr(-middle)) < 0 else (low, middle)
    return float(2 * special.ndtr(-low))
