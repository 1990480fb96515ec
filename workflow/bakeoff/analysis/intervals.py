"""Intervals for a score, a difference and a cost, and the bound on what one design may lose to another.

Questions of one item are not independent, so the item is the unit unless a name says otherwise.

The bound is a t bound over items, made safe for rare and lopsided differences. Four pseudo-items, two that each design
wins, stand for disagreement that was too rare to be seen, in the spirit of Agresti and Min (2005). The bound stays
centred on the observed difference: pulled towards zero by them, it would favour equivalence. The term for skew is the
leading one of the Cornish-Fisher expansion of t (Johnson 1978).
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.float64]
Interval = tuple[float, float]

RESAMPLES = 5000
_PSEUDO_ITEMS = np.array([1.0, 1.0, -1.0, -1.0])
# With fewer items than this on one side, the plain t interval of a difference covers too seldom.
_FEW = 4
# Beyond this size of a pseudo-item, a few large items carry the mean, and their spread is too poorly seen to trust.
_LOPSIDED = 2
# Keeps the ends of a cost's interval finite.
_WIDEST_LOG = 50


def _binomial_ends(successes: Floats, trials: Floats, level: float) -> tuple[Floats, Floats]:
    tail, failures = (1 - level) / 2, trials - successes
    low = np.where(successes > 0, special.betaincinv(successes, failures + 1, tail), 0.0)
    return low, np.where(failures > 0, special.betaincinv(successes + 1, failures, 1 - tail), 1.0)


def clopper_pearson(successes: float, trials: float, level: float = 0.95) -> Interval:
    """Clopper and Pearson (1934). The counts may be fractions, as they are once repeats are averaged."""
    low, high = _binomial_ends(np.asarray(successes, dtype=float), np.asarray(trials, dtype=float), level)
    return float(low), float(high)


def item_values(sums: Floats, sizes: Floats) -> Floats:
    """One value an item, whose mean is the mean over questions and whose variance is that mean's, linearised.

    Where all items have the same number of questions, these are the items' own means.
    """
    mean = sums.sum(axis=-1, keepdims=True) / sizes.sum(axis=-1, keepdims=True)
    return np.asarray(mean + (sums - mean * sizes) / sizes.mean(axis=-1, keepdims=True))


def pseudo_item(sizes: Floats) -> Floats:
    """The size of the item that a random question is in, in items of the mean size. It is 1 where all are alike."""
    return np.asarray((sizes**2).mean(axis=-1) / sizes.mean(axis=-1) ** 2)


def is_lopsided(sizes: Floats) -> bool:
    return bool(pseudo_item(sizes) > _LOPSIDED)


def korn_graubard(sums: Floats, sizes: Floats, level: float = 0.95, pseudo: float = 0.0) -> Interval:
    """Clopper-Pearson at the effective number of questions (Korn and Graubard 1998), from each item's total.

    `pseudo` is the least size of a pseudo-item, for a study whose large items may be yet to come.
    """
    low, high = korn_graubard_ends(sums, sizes, level, pseudo)
    return float(low), float(high)


def korn_graubard_ends(sums: Floats, sizes: Floats, level: float = 0.95, pseudo: float = 0.0) -> tuple[Floats, Floats]:
    """The same for many studies at once, with the items along the last axis."""
    items, questions, pseudo = len(sizes), sizes.sum(), max(pseudo, float(pseudo_item(sizes)))
    share = sums.sum(axis=-1) / questions
    # Kish's (1965) number, which holds even if the questions of an item are always all right or all wrong.
    effective = np.full_like(share, items / pseudo)
    if items > 1 and pseudo <= _LOPSIDED:
        # Where sizes differ, a sample often lacks the rare large item that goes the other way, so one is added.
        variance = (item_values(sums, sizes).var(axis=-1) * items + pseudo**2 - 1) / (items * (items - 1))
        seen = np.where(variance > 1e-15, share * (1 - share) / variance.clip(1e-15), questions)
        upper = (1 + level) / 2
        seen *= (special.stdtrit(questions - 1, upper) / special.stdtrit(items - 1, upper)) ** 2
        effective = np.where((share > 0) & (share < 1), seen, effective)
    effective = np.minimum(effective, questions)
    return _binomial_ends(share * effective, effective, level)


def _t_half_width(values: Floats, level: float) -> float:
    return float(special.stdtrit(len(values) - 1, (1 + level) / 2) * values.std(ddof=1) / np.sqrt(len(values)))


def _around(centre: float, half_width: float) -> Interval:
    return max(float(centre - half_width), -1.0), min(float(centre + half_width), 1.0)


def difference_interval(sums: Floats, sizes: Floats, level: float = 0.95) -> Interval:
    """The t interval over items; with few wins or lopsided items, at least as wide as with four pseudo-items."""
    if len(sums) < 2:
        return -1.0, 1.0
    values = item_values(sums, sizes)
    half_width = _t_half_width(values, level)
    if min((sums > 0).sum(), (sums < 0).sum()) < _FEW or is_lopsided(sizes):
        padded = np.concatenate([values, _PSEUDO_ITEMS * pseudo_item(sizes)])
        half_width = max(half_width, _t_half_width(padded, level))
    return _around(values.mean(), half_width)


def log_t_ratio_interval(
    above: Floats, below: Floats, sizes: Floats, *, tail: float = 0.025, least_move: float = 0.0
) -> tuple[float | None, float | None]:
    """Of the ratio of two totals over the same items: a t interval on the log scale, by the delta method.

    Costs have a long tail that a sample seldom shows in full, so the half-width is raised by the most that one item
    moves the estimate. A large item pulls the mean towards itself, so each deviation is taken from the mean of the
    other items, and the degrees of freedom go by Kish's (1965) number of items.
    """
    if (items := len(sizes)) < 2 or not below.any():
        return None, None
    if not above.any():
        return 0.0, 0.0
    moves = (above / above.sum() - below / below.sum()) / (1 - sizes / sizes.sum())
    error = np.sqrt(moves @ moves * (items - 1) / items)
    quantile = special.stdtrit(max(items / pseudo_item(sizes) - 1, 1), 1 - tail)
    factor = np.exp(min(quantile * error + max(np.abs(moves).max(), least_move), _WIDEST_LOG))
    ratio = above.sum() / below.sum()
    return float(ratio / factor), float(ratio * factor)


def log_t_interval(sums: Floats, sizes: Floats) -> tuple[float | None, float | None]:
    """95%, of the mean cost of a question, from each item's total and its number of questions."""
    return log_t_ratio_interval(sums, sizes, sizes)


def resampled_totals(columns: Floats, seed: int) -> Floats:
    """The totals of the columns in each bootstrap resample of the rows (Efron 1979)."""
    rows, random = len(columns), np.random.default_rng(seed)

    def batches() -> Iterator[Floats]:
        step = max(2_000_000 // rows, 1)
        for start in range(0, RESAMPLES, step):
            count = min(step, RESAMPLES - start)
            drawn = random.integers(rows, size=(count, rows)) + rows * np.arange(count)[:, None]
            yield np.bincount(drawn.ravel(), minlength=count * rows).reshape(count, rows).astype(float) @ columns

    return np.concatenate(list(batches()))


def expanded_percentile(resampled: Floats, units: int) -> tuple[float | None, float | None]:
    """The 95% percentile interval, widened as a t interval is for few units (Hesterberg 2015)."""
    if units < 2 or not np.isfinite(resampled).all():
        return None, None
    tail = special.ndtr(np.sqrt(units / (units - 1)) * special.stdtrit(units - 1, 0.025))
    low, high = np.quantile(resampled, [tail, 1 - tail])
    return float(low), float(high)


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
    return p_of_bound(Moments.of(sums, sizes))


def p_of_bound(moments: Moments) -> float:
    behind = moments.reversed() if moments.mean > 0 else moments
    low, high = 0.0, _LARGEST_Z
    while high - low > 1e-6:
        middle = (low + high) / 2
        low, high = (middle, high) if upper_bound(behind, special.ndtr(-middle)) < 0 else (low, middle)
    return float(2 * special.ndtr(-low))
