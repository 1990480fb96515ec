"""Intervals. Questions of one item are not independent, so the item is the unit unless a name says otherwise."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.float64]
Interval = tuple[float, float]

RESAMPLES = 5000
_PSEUDO_ITEMS = np.array([1.0, 1.0, -1.0, -1.0])
# With fewer items than this on one side, the plain t interval of a difference covers too seldom.
_FEW = 4
# In items. At the usual half, enumeration finds sizes where a gap of five points passes more often than alpha.
_CONTINUITY = 0.7


def clopper_pearson(successes: float, trials: float, level: float = 0.95) -> Interval:
    """Clopper and Pearson (1934). The counts may be fractions, as they are once repeats are averaged."""
    tail = (1 - level) / 2
    low = special.betaincinv(successes, trials - successes + 1, tail) if successes > 0 else 0.0
    high = special.betaincinv(successes + 1, trials - successes, 1 - tail) if successes < trials else 1.0
    return float(low), float(high)


def item_values(sums: Floats, sizes: Floats) -> Floats:
    """One value an item, whose mean is the mean over questions and whose variance is that mean's, linearised.

    Where all items have the same number of questions, these are the items' own means.
    """
    mean = sums.sum() / sizes.sum()
    return np.asarray(mean + (sums - mean * sizes) / sizes.mean())


def korn_graubard(sums: Floats, sizes: Floats) -> Interval:
    """Clopper-Pearson at the effective number of questions (Korn and Graubard 1998), from each item's total."""
    items, questions = len(sums), float(sizes.sum())
    share = float(sums.sum()) / questions
    effective = float(items)
    if 0 < share < 1 and items > 1:
        variance = item_values(sums, sizes).var(ddof=1) / items
        effective = share * (1 - share) / variance if variance > 1e-15 else questions
        effective *= (special.stdtrit(questions - 1, 0.975) / special.stdtrit(items - 1, 0.975)) ** 2
    effective = min(effective, questions)
    return clopper_pearson(share * effective, effective)


def _t_half_width(values: Floats, level: float) -> float:
    return float(special.stdtrit(len(values) - 1, (1 + level) / 2) * values.std(ddof=1) / np.sqrt(len(values)))


def _around(centre: float, half_width: float) -> Interval:
    return max(float(centre - half_width), -1.0), min(float(centre + half_width), 1.0)


def equivalence_interval(sums: Floats, sizes: Floats, alpha: float) -> Interval:
    """An interval of a difference, each end of which errs with a chance of `alpha`, even where disagreement is rare.

    Its width is that of the t interval after adding four pseudo-items, two that each design wins, in the spirit
    of Agresti and Min (2005), plus a correction for continuity. It stays centred on the observed difference:
    pulled towards zero by the pseudo-items, it would favour equivalence.
    """
    values = item_values(sums, sizes)
    padded = np.concatenate([values, _PSEUDO_ITEMS])
    return _around(values.mean(), _t_half_width(padded, 1 - 2 * alpha) + _CONTINUITY / len(values))


def difference_interval(sums: Floats, sizes: Floats, level: float = 0.95) -> Interval:
    """The t interval over items; where one design wins very few, at least as wide as with the pseudo-items."""
    if len(sums) < 2:
        return -1.0, 1.0
    values = item_values(sums, sizes)
    half_width = _t_half_width(values, level)
    if min((sums > 0).sum(), (sums < 0).sum()) < _FEW:
        half_width = max(half_width, _t_half_width(np.concatenate([values, _PSEUDO_ITEMS]), level))
    return _around(values.mean(), half_width)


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
