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


def log_t_ratio_interval(above: Floats, below: Floats, sizes: Floats) -> tuple[float | None, float | None]:
    """95%, of the ratio of two totals over the same items: a t interval on the log scale, by the delta method.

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
    quantile = special.stdtrit(max(items / pseudo_item(sizes) - 1, 1), 0.975)
    factor = np.exp(min(quantile * error + np.abs(moves).max(), _WIDEST_LOG))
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
