"""Tests of a paired difference, their correction for many pairs, and their power by seeded simulation."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from math import gcd, lcm

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bakeoff.analysis.intervals import Floats, bound_test, is_lopsided
from bakeoff.core.metrics import DUST

_MOST_STATES = 200_000
_DRAWS = 20_000


def exact_mcnemar(only_a: int, only_b: int) -> float:
    """McNemar (1947), two-sided, from the binomial distribution."""
    return min(2 * float(special.bdtr(min(only_a, only_b), only_a + only_b, 0.5)), 1.0) if only_a != only_b else 1.0


def lead_needed(disagreements: int, threshold: float) -> int | None:
    """The smallest lead that exact McNemar would have called significant; None if no lead would do."""
    leads = range(disagreements % 2, disagreements + 1, 2)
    return next(
        (n for n in leads if exact_mcnemar((disagreements - n) // 2, (disagreements + n) // 2) <= threshold), None
    )


def sign_flip(differences: Floats, seed: int = 0) -> float:
    """Fisher's (1935) two-sided test: how often giving each item a random sign yields a total as far from zero.

    It is exact where the differences are simple fractions, as they are for right-or-wrong scores at any
    number of repeats. For others, such as F1, the signs are drawn 20,000 times.
    """
    differences = differences[np.abs(differences) > _dust_of(differences)]
    if (steps := _whole_steps(differences)) is not None:
        return exact_sign_flip(tuple(sorted(Counter(np.abs(steps).tolist()).items())), abs(int(steps.sum())))
    return _drawn_sign_flip(differences.astype(float).tobytes(), seed)


def _dust_of(differences: Floats) -> float:
    return DUST * float(np.abs(differences).max(initial=1))


# Asking whether a pick is robust tests the same pair several times.
@lru_cache(maxsize=256)
def _drawn_sign_flip(packed: bytes, seed: int) -> float:
    differences = np.frombuffer(packed)
    random, observed = np.random.default_rng(seed), abs(differences.sum()) - _dust_of(differences) * len(differences)
    batches = (random.integers(2, size=(_DRAWS // 40, len(differences))) * 2.0 - 1 for _ in range(40))
    return (1 + sum(int((np.abs(signs @ differences) >= observed).sum()) for signs in batches)) / (1 + _DRAWS)


def least_p(sums: Floats, sizes: Floats, equal_repeats: bool) -> float:
    """What a test of signs may not go below; zero where it is valid as it is.

    Those tests take a gain and a loss of one size to be equally likely between equal designs. That fails where one
    repeat meets the mean of ten, which is often a little behind and seldom far ahead, and where many small items
    can be outweighed by a large one.
    """
    return 0.0 if equal_repeats and not is_lopsided(sizes) else bound_test(sums, sizes)


def _whole_steps(differences: Floats) -> NDArray[np.int64] | None:
    scale = 1
    for size in np.unique(np.abs(differences).round(12)):
        scale = lcm(scale, Fraction(size).limit_denominator(10_000).denominator)
        if scale > _MOST_STATES:
            return None
    steps = np.rint(differences * scale).astype(np.int64)
    if not np.allclose(steps, differences * scale, rtol=0, atol=1e-6):
        return None
    steps //= gcd(*steps.tolist()) or 1
    return steps if np.abs(steps).sum() <= _MOST_STATES else None


@lru_cache(maxsize=65536)
def exact_sign_flip(sizes: Sequence[tuple[int, int]], total: int) -> float:
    """`sizes` holds each whole size of difference, and the number of items that have it."""
    if total == 0:
        return 1.0
    # The distribution of the sum of the differences that get a plus sign.
    chances = np.ones(1)
    for size, count in sizes:
        wins = np.arange(count + 1)
        log_ways = special.gammaln(count + 1) - special.gammaln(wins + 1) - special.gammaln(count - wins + 1)
        weights = np.exp(log_ways - count * np.log(2))
        grown = np.zeros(len(chances) + size * count)
        for offset in range(min(size, len(chances))):
            grown[offset::size] = np.convolve(chances[offset::size], weights)
        chances = grown
    return min(2 * float(chances[: (len(chances) - 1 - total) // 2 + 1].sum()), 1.0)


def adjust(p_values: Sequence[float], correction: str) -> list[float]:
    """Bonferroni's correction, or Holm's (1979)."""
    # Not statsmodels', whose import takes longer than the whole analysis.
    order, count = np.argsort(p_values), len(p_values)
    factors = np.arange(count, 0, -1) if correction == "holm" else count
    adjusted = np.maximum.accumulate(np.asarray(p_values, dtype=float)[order] * factors).clip(max=1)
    return [float(p) for p in adjusted[np.argsort(order)]]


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


def _in_common_unit(values: Floats) -> NDArray[np.int64]:
    """The values in their largest common unit, which the test does not depend on; rounded where that is tiny."""
    shares = values / np.abs(values).max()
    whole = (n for n in range(1, _MOST_STEPS) if np.allclose(shares * n, np.rint(shares * n), rtol=0, atol=1e-5))
    return np.asarray(np.rint(shares * next(whole, _MOST_STEPS)), dtype=np.int64)


def power(source: Rates | Pilot, gap: float, items: int, alpha: float) -> float:
    """The chance that the better design is found better, at a two-sided `alpha`."""
    values, chances = source.at(gap)
    chances = np.maximum(chances, 0)
    values, chances = values[chances > 0], chances[chances > 0] / chances.sum()
    steps = _in_common_unit(values)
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
