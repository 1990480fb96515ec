"""Tests of a paired difference."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from math import gcd, lcm

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bakeoff.analysis.bound import bound_test
from bakeoff.analysis.intervals import Floats, is_lopsided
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
