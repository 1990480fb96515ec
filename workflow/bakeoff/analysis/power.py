"""The power of the sign-flip test by item, by seeded simulation."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bakeoff.analysis.intervals import Floats
from bakeoff.analysis.paired import exact_sign_flip

Spread = tuple[Floats, Floats]
"""The values that an item's mean difference can take, and their chances."""

_STUDIES = 4000
_MOST_ITEMS = 10**7
# Up to this many disagreeing items a simulated study gets the exact test; past it the normal one is as good.
_EXACT_UP_TO = 40
_MOST_STEPS = 60


@dataclass(frozen=True)
class Rates:
    """Two designs as a planner would state them."""

    disagreement: float
    """The share of questions that exactly one of them gets right."""
    questions_per_item: int = 1
    correlation: float = 0.0
    """Between the differences on two questions of one item."""

    @property
    def largest_gap(self) -> float:
        return self.disagreement

    def at(self, gap: float) -> Spread:
        one = np.array([(self.disagreement - gap) / 2, 1 - self.disagreement, (self.disagreement + gap) / 2])
        apart = one
        for _ in range(self.questions_per_item - 1):
            apart = np.convolve(apart, one)
        chances = (1 - self.correlation) * apart
        chances[:: self.questions_per_item] += self.correlation * one
        return np.linspace(-1, 1, len(chances)), chances


@dataclass(frozen=True)
class Pilot:
    """Two designs as observed: the sizes of their differences are kept, and the signs tilted to give the gap."""

    differences: Floats

    @property
    def largest_gap(self) -> float:
        return float(self._sizes()[self._sizes() > 0].mean())

    def _sizes(self) -> Floats:
        """A pilot with no disagreement says only that it is rare, so it is given one."""
        sizes = np.abs(self.differences).round(9)
        return sizes if sizes.any() else np.append(sizes, 1.0)

    def at(self, gap: float) -> Spread:
        sizes = self._sizes()
        if len(np.unique(sizes)) > 24:
            step = sizes.max() / 24
            sizes = np.sign(sizes) * np.maximum(np.rint(sizes / step), 1) * step
        values, counts = np.unique(sizes[sizes > 0], return_counts=True)
        chances = counts / len(sizes)
        # Designs cannot be further apart than they disagree, so a larger gap implies more disagreement.
        chances *= np.clip(gap / (values @ chances), 1, 1 / chances.sum())
        values = values * max(gap / float(values @ chances), 1.0)
        plus = min(float(1 + gap / (values @ chances)) / 2, 1.0)
        tied = max(1 - chances.sum(), 0)
        return np.concatenate([-values, [0], values]), np.concatenate([chances * (1 - plus), [tied], chances * plus])


def _whole_steps(values: Floats) -> NDArray[np.int64]:
    """The values in their largest common unit, which the test does not depend on; rounded where that is tiny."""
    shares = values / np.abs(values).max()
    whole = (n for n in range(1, _MOST_STEPS) if np.allclose(shares * n, np.rint(shares * n), rtol=0, atol=1e-5))
    return np.asarray(np.rint(shares * next(whole, _MOST_STEPS)), dtype=np.int64)


def power(source: Rates | Pilot, gap: float, items: int, alpha: float) -> float:
    """The chance that the better design is found better, at a two-sided `alpha`."""
    values, chances = source.at(gap)
    chances = np.maximum(chances, 0)
    values, chances = values[chances > 0], chances[chances > 0] / chances.sum()
    steps = _whole_steps(values)
    counts = np.random.default_rng(0).multinomial(items, chances, _STUDIES)
    totals, sizes = counts @ steps, np.unique(np.abs(steps[steps != 0]))
    correction = np.gcd.reduce(sizes)
    found = totals - correction > special.ndtri(1 - alpha / 2) * np.sqrt(counts @ steps.astype(float) ** 2)
    by_size = counts @ (np.abs(steps)[:, None] == sizes)
    if len(sizes) <= 3:
        for study in np.flatnonzero((by_size.sum(axis=1) <= _EXACT_UP_TO) & (totals > 0)):
            shape = tuple(zip(sizes.tolist(), by_size[study].tolist(), strict=True))
            found[study] = exact_sign_flip(shape, int(totals[study])) <= alpha
    return float(found.mean())


def items_needed(source: Rates | Pilot, gap: float, alpha: float, wanted: float = 0.8) -> int | None:
    """None where no study of up to ten million items would do."""
    values, chances = source.at(gap)
    # Connor's (1987) formula is close, and saves most of the search.
    high = int((special.ndtri(1 - alpha / 2) + special.ndtri(wanted)) ** 2 * (chances @ values**2) / gap**2) + 2
    low = 0
    while high > _MOST_ITEMS or power(source, gap, high, alpha) < wanted:
        if high > _MOST_ITEMS:
            return None
        low, high = high, high + high // 4 + 1
    while high - low > max(high // 200, 1):
        middle = (low + high) // 2
        low, high = (low, middle) if power(source, gap, middle, alpha) >= wanted else (middle, high)
    return high


def detectable_gap(source: Rates | Pilot, items: int, alpha: float, wanted: float = 0.8) -> float | None:
    """None where not even the largest possible gap would do."""
    low, high = 0.0, source.largest_gap
    if power(source, high, items, alpha) < wanted:
        return None
    while high - low > 0.0005:
        middle = (low + high) / 2
        low, high = (low, middle) if power(source, middle, items, alpha) >= wanted else (middle, high)
    return high
