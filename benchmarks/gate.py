"""How often the gate passes a change that is a margin behind, and one that is equal, where the truth is known.

    python benchmarks/gate.py [--studies 20000]

It fails if a change that is a margin behind passes, or fails, in more than alpha of the studies of any case.
"""

import argparse
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import special, stats

from bakeoff.analysis.gate import least_loss, most_loss
from bakeoff.analysis.intervals import Floats
from bakeoff.core.metrics import MOST_MISSING

SIZES = (20, 50, 100, 200, 500, 1000)
MARGIN = ALPHA = 0.05
ACCURACIES = (0.6, 0.95)
WORLDS = ("independent", "close", "slips")
_CELLS = 1_000_000


@dataclass(frozen=True)
class Layout:
    """Items have the numbers of questions in `pattern`, over and over."""

    pattern: tuple[int, ...] = (1,)
    repeats: int = 1
    shares: bool = False
    hides_wrong: float = 0.0
    """The chance that a wrong episode of the change is missing."""
    hides_right: float = 0.0
    """The chance that a right episode of the baseline is missing, on a question that the change got wrong."""


LAYOUTS = {
    "one question an item": Layout(),
    "3 repeats": Layout(repeats=3),
    "items of 1, 2 and 5": Layout((1, 2, 5)),
    "one item of 50 in 51": Layout((50, *[1] * 50)),
    "shares": Layout(shares=True),
    "the change lacks wrong rows": Layout(hides_wrong=0.3),
    "the same, 3 repeats": Layout(repeats=3, hides_wrong=0.3),
    "the baseline lacks right rows": Layout(hides_right=0.3),
}


def chances(world: str, accuracy: float, gap: float, shape: tuple[int, int], random: np.random.Generator) -> Floats:
    """Of a right answer, by design (the baseline first), study and item."""
    if world == "slips":
        # The change never gains, and loses whole items: the rarest and most skewed disagreement that gives the gap.
        solved = random.random(shape) < accuracy
        return np.array([solved, solved & (random.random(shape) >= gap / accuracy)], dtype=float)
    common, own = {"independent": (0.0, 0.5), "close": (0.95, 0.03)}[world]
    difficulty = np.sqrt(common) * random.normal(size=shape) + np.sqrt(own) * random.normal(size=(2, *shape))
    ability = special.ndtri([accuracy, accuracy - gap])[:, None, None]
    return special.ndtr((ability - difficulty) / np.sqrt(1 - common - own))


@dataclass(frozen=True)
class Batch:
    """By design (the baseline first), study and item: the total score of the rows that are there, and the others."""

    totals: Floats
    missing: Floats
    sizes: Floats
    repeats: int

    def outcomes(self, items: int) -> tuple[np.ndarray, np.ndarray]:
        """Whether each study passes on its first items, and whether it fails."""
        totals, missing, sizes = self.totals[..., :items], self.missing[..., :items], self.sizes[:items]
        lead = totals[0] - totals[1]
        least, most = (lead - missing[1]) / self.repeats, (lead + missing[0]) / self.repeats
        enough = missing.sum(axis=-1).max(axis=0) / (sizes.sum() * self.repeats) <= MOST_MISSING
        passes = enough & (most_loss(least, most, sizes, ALPHA) < MARGIN)
        return passes, least_loss(least, most, sizes, ALPHA) > MARGIN


def batches(layout: Layout, world: str, accuracy: float, gap: float, studies: int, items: int) -> Iterator[Batch]:
    random = np.random.default_rng(list(repr((layout, world, accuracy, gap)).encode()))
    sizes, step = np.resize(layout.pattern, items), _CELLS // items
    episodes = sizes * layout.repeats
    for start in range(0, studies, step):
        chance = chances(world, accuracy, gap, (min(step, studies - start), items), random)
        totals = random.binomial(4, chance) / 4 if layout.shares else random.binomial(episodes, chance)
        missing = np.zeros_like(totals)
        if layout.hides_wrong:
            missing[1] = random.binomial(episodes - totals[1], layout.hides_wrong)
        if layout.hides_right:
            missing[0] = random.binomial(totals[0] * (totals[1] == 0), layout.hides_right)
            totals[0] -= missing[0]
        yield Batch(totals.astype(float), missing.astype(float), sizes.astype(float), layout.repeats)


def rates(layout: Layout, world: str, accuracy: float, gap: float, studies: int, sizes: Sequence[int]) -> Floats:
    """The shares of studies that pass and that fail, with a column a size."""
    drawn = batches(layout, world, accuracy, gap, studies, max(sizes))
    return sum(np.array([batch.outcomes(items) for items in sizes]).sum(axis=-1).T for batch in drawn) / studies


def exact_pass(items: int, margin: float, gains: float) -> float:
    """The chance that a change passes a margin behind, if it wins each item of one question with the chance `gains`."""
    loses, place, total = margin + gains, np.arange(items), 0.0
    for won in range(int(stats.binom.isf(1e-9, items, gains)) + 1 if gains else 1):
        # With more losses than these, the mean itself is past the margin.
        lost = np.arange(min(won + int(margin * items), items - won) + 1)
        losses = (place < lost[:, None]).astype(float) - (place >= items - won)
        passing = lost[most_loss(losses, losses, np.ones(items), ALPHA) < margin]
        total += stats.binom.pmf(won, items, gains) * stats.binom.pmf(passing, items - won, loses / (1 - gains)).sum()
    return float(total)


def exact_pass_never_level(items: int, margin: float, gain: float) -> float:
    """The same for a change that gains the share `gain` on each item that it does not lose outright."""
    loses = (margin + gain) / (1 + gain)
    lost = np.arange(int(items * loses) + 1)
    losses = np.where(np.arange(items) < lost[:, None], 1.0, -gain)
    return float(stats.binom.pmf(lost[most_loss(losses, losses, np.ones(items), ALPHA) < margin], items, loses).sum())


def worst_by_enumeration(margin: float) -> float:
    sizes = [*range(20, 200), *range(200, 1001, 20)]
    never_level = [exact_pass_never_level(n, margin, gain) for n in sizes for gain in (0, 0.1, 0.25, 0.5, 1)]
    return max(never_level + [exact_pass(n, margin, gains) for n in range(20, 301, 10) for gains in (0.01, 0.1, 0.3)])


def _print(title: str, rows: dict[str, Floats]) -> None:
    print(f"\n| {title} | {' | '.join(f'{items:,} items' for items in SIZES)} |\n|---{'|---' * len(SIZES)}|")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(f'{100 * share:.1f}' for share in row)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=20_000)
    studies, cases = parser.parse_args().studies, list(product(WORLDS, ACCURACIES))
    behind = {
        name: np.max([rates(layout, *case, MARGIN, studies, SIZES) for case in cases], axis=0)
        for name, layout in LAYOUTS.items()
    }
    _print("a margin behind, passes", {name: both[0] for name, both in behind.items()})
    print(f"\nA margin behind, it fails in at most {100 * max(both[1].max() for both in behind.values()):.1f}%.")
    equal = {
        f"{world}, {accuracy:.0%}, {name}": rates(LAYOUTS[name], world, accuracy, 0, studies // 10, SIZES)[0]
        for name, (world, accuracy) in product(list(LAYOUTS)[:2], cases)
    }
    _print("equal, passes", equal)
    worst = [np.max(list(behind.values()))]
    for margin in (0.02, 0.05, 0.1, 0.2):
        worst.append(worst_by_enumeration(margin))
        print(f"By enumeration, at a margin of {margin}: passes in at most {100 * worst[-1]:.2f}%.", flush=True)
    if max(worst) > ALPHA:
        sys.exit("The gate errs more often than alpha.")


if __name__ == "__main__":
    main()
