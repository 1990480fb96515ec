"""How often the gate's margin on cost passes a change that is just a margin dearer, as dear, or half as dear.

    python benchmarks/cost_gate.py [--studies 5000] [--outcomes outcomes.csv]

With a table of outcomes, items are also drawn from it, for every pair of its designs scaled to the same mean tokens.
It fails if a change that is a margin dearer passes, or fails, in more than alpha of the studies of any case,
by over two standard errors of the simulation. The runaways show a limit, and are not held to that: a sample that
has none of them looks like a change that is no dearer.
"""

import argparse
import sys
from collections.abc import Callable
from itertools import permutations
from pathlib import Path

import numpy as np
import polars as pl

from bakeoff.analysis.intervals import Floats
from bakeoff.analysis.requirements import cost_bounds

SIZES = (30, 45, 60, 120)
MARGIN, ALPHA = 0.2, 0.05

Draw = Callable[[np.random.Generator, int], tuple[Floats, Floats]]
"""The items' costs for the change and for the baseline, whose true means are equal."""


def _lognormal(random: np.random.Generator, items: int, sigma: float) -> Floats:
    return random.lognormal(-(sigma**2) / 2, sigma, items)


def long_tails(random: np.random.Generator, items: int) -> tuple[Floats, Floats]:
    """Each has a skewness of 3.1, and half of its variance is the item's."""
    shared = _lognormal(random, items, 0.52)
    return shared * _lognormal(random, items, 0.52), shared * _lognormal(random, items, 0.52)


def runaways(random: np.random.Generator, items: int) -> tuple[Floats, Floats]:
    """On one item in 20 the change takes five times as much, a skewness of 4, and the baseline never does."""
    base = _lognormal(random, items, 0.25)
    return base * _lognormal(random, items, 0.2) * np.where(random.random(items) < 0.05, 5, 1) / 1.2, base


def resampled(file: Path) -> list[Draw]:
    totals = pl.read_csv(file).pivot("design", index="item_id", values="tokens", aggregate_function="sum")
    costs = [(column / column.mean()).to_numpy() for column in totals.drop("item_id")]

    def of(change: Floats, base: Floats) -> Draw:
        return lambda random, items: (change[drawn := random.integers(len(base), size=items)], base[drawn])

    return [of(*pair) for pair in permutations(costs, 2)]


def rates(draw: Draw, items: int, ratio: float, studies: int, random: np.random.Generator) -> tuple[float, float]:
    """The shares of studies that pass and that fail, with all of alpha for a failure."""
    drawn = (draw(random, items) for _ in range(studies))
    low, high = np.array([cost_bounds(ratio * change, base, np.ones(items), ALPHA) for change, base in drawn]).T
    return float((high < 1 + MARGIN).mean()), float((low > 1 + MARGIN).mean())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=5000)
    parser.add_argument("--outcomes", type=Path)
    options, random, worst = parser.parse_args(), np.random.default_rng(0), 0.0
    worlds: dict[str, list[Draw]] = {"long tails": [long_tails], "runaways": [runaways]}
    worlds |= {"the table's worst pair": resampled(options.outcomes)} if options.outcomes else {}
    for name, draws in worlds.items():
        for items in SIZES:
            passes, fails = np.max([rates(d, items, 1 + MARGIN, options.studies, random) for d in draws], axis=0)
            equal = min(rates(d, items, 1, options.studies // 5, random)[0] for d in draws)
            half = min(rates(d, items, 0.5, options.studies // 25, random)[0] for d in draws)
            print(f"{name}, {items} items: passes {passes:.1%}, fails {fails:.1%}; equal {equal:.0%}, half {half:.0%}")
            worst = max(worst, passes * (name != "runaways"), fails)
    return int(worst > ALPHA + 2 * np.sqrt(ALPHA * (1 - ALPHA) / options.studies))


if __name__ == "__main__":
    sys.exit(main())
