"""How often the statistics are wrong, in seeded simulations whose truth is known.

    python benchmarks/calibration.py [--studies 2000] [FIGURE...]

A cell is the worst case over the worlds and layouts; --all prints every case. The exit status is 1 if
wrong picks, an accuracy's coverage or the advice miss their targets, which are meant for the full number of studies.
"""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, product

import numpy as np
from scipy import special

from bakeoff.analysis.intervals import (
    SHARE_OF_ALPHA,
    Floats,
    Moments,
    difference_interval,
    korn_graubard_ends,
    log_t_interval,
    log_t_ratio_interval,
    upper_bound,
)
from bakeoff.analysis.paired import Pilot, Rates, least_p, power, sign_flip
from bakeoff.analysis.recommendation import advise, choose
from bakeoff.study.analysis_plan import AnalysisPlan

SIZES = (6, 20, 40, 120, 240, 600, 2000)
DESIGNS = (2, 4, 8)
PLAN = AnalysisPlan()
TOP = 0.6
_CELLS = 200_000

Random = np.random.Generator
Shape = tuple[int, int]
World = Callable[[Random, Shape, Floats], Floats]
"""Draws the chance of a right answer by study, design and item, for designs of the given true accuracies."""


def latent(item: float, design_item: float, random: Random, shape: Shape, accuracies: Floats) -> Floats:
    """Difficulty is normal. These shares of its variance are the item's, and the item's for one design."""
    studies, items = shape
    difficulty = np.sqrt(design_item) * random.normal(size=(studies, len(accuracies), items))
    difficulty += np.sqrt(item) * random.normal(size=(studies, 1, items))
    return special.ndtr((special.ndtri(accuracies)[:, None] - difficulty) / np.sqrt(1 - item - design_item))


def slips(whole_items: bool, random: Random, shape: Shape, accuracies: Floats) -> Floats:
    """Each design is a copy of one whose accuracy is TOP, but for its own rare slips. It never gains."""
    studies, items = shape
    kept = accuracies[:, None] / TOP
    if whole_items:
        kept = (random.random((studies, len(accuracies), items)) < kept).astype(float)
    return (random.random((studies, 1, items)) < TOP) * kept


WORLDS: dict[str, World] = {
    "correlated": partial(latent, 0.65, 0.15),
    "close": partial(latent, 0.97, 0.02),
    "rare items": partial(slips, True),
    "rare questions": partial(slips, False),
}


@dataclass(frozen=True)
class Layout:
    """Item sizes follow `pattern`, over and over. The first design has `repeats`, and every other has one."""

    pattern: tuple[int, ...]
    repeats: int = 1

    def sizes(self, items: int) -> Floats:
        return np.resize(self.pattern, items).astype(float)


LAYOUTS = {
    "one": Layout((1,)),
    "two": Layout((2,)),
    "unequal items": Layout((1, 2, 5)),
    "lopsided items": Layout((50, *[1] * 50)),
    "unequal repeats": Layout((1,), repeats=10),
}


@dataclass(frozen=True)
class Case:
    """A study of fewer items is the start of the largest one."""

    world: str
    layout: str
    studies: int
    items: Sequence[int] = SIZES

    @property
    def sizes(self) -> Floats:
        return LAYOUTS[self.layout].sizes(max(self.items))

    def random(self) -> Random:
        return np.random.default_rng([*self.layout.encode(), *self.world.encode()])

    def batches(self, accuracies: Sequence[float]) -> Iterator[Floats]:
        """Each item's total score, repeats averaged, by study, design and item."""
        random, sizes = self.random(), self.sizes
        repeats = np.array([LAYOUTS[self.layout].repeats, *[1] * (len(accuracies) - 1)])[:, None]
        episodes = (repeats * sizes).astype(int)
        several, step = episodes > 1, max(_CELLS // episodes.size, 1)
        for start in range(0, self.studies, step):
            chances = WORLDS[self.world](random, (min(step, self.studies - start), len(sizes)), np.array(accuracies))
            right = (random.random(chances.shape) < chances).astype(float)
            right[:, several] = random.binomial(episodes[several], chances[:, several])
            yield right / repeats

    def shares(self, accuracies: Sequence[float], happens: Callable[[Floats, Floats], object]) -> Floats:
        """At each size, the mean of what `happens` says of one study's totals and its items' sizes."""
        sizes = self.sizes
        studies = (totals for batch in self.batches(accuracies) for totals in batch)
        return np.mean([[happens(totals[:, :n], sizes[:n]) for n in self.items] for totals in studies], axis=0)

    def wins(self, totals: Floats, sizes: Floats) -> Iterator[tuple[str, str]]:
        """The winner and the loser of each pair, by their numbers, under the default plan's test and correction."""
        pairs = list(combinations(range(len(totals)), 2))
        for a, b in pairs:
            leads, threshold = (totals[b] - totals[a]).round(11), PLAN.alpha / len(pairs)
            equal = a > 0 or LAYOUTS[self.layout].repeats == 1
            is_apart = (_may_win(leads) or _may_win(-leads)) and sign_flip(leads) <= threshold
            if is_apart and least_p(leads, sizes, equal) <= threshold:
                yield (str(b), str(a)) if leads.sum() > 0 else (str(a), str(b))


def _may_win(leads: Floats) -> Floats:
    """Saves most tests: random signs reach one and a half times their standard deviation too often to give 5%."""
    return np.asarray(leads.sum(axis=-1) > 1.5 * np.sqrt((leads * leads).sum(axis=-1)))


def false_better(case: Case) -> Floats:
    """Of two equal designs, and of four."""
    return np.maximum(*(case.shares([TOP - 0.03] * k, lambda *study: any(case.wins(*study))) for k in (2, 4)))


def false_equivalent(case: Case) -> Floats:
    """No credit is taken for the studies that would have been called "better" first."""
    counts = np.zeros(len(case.items))
    for batch in case.batches([TOP, TOP - PLAN.margin]):
        for column, n in enumerate(case.items):
            loss = Moments.of(batch[:, 0, :n] - batch[:, 1, :n], case.sizes[:n])
            widest = np.maximum(upper_bound(loss, PLAN.alpha), upper_bound(loss.reversed(), PLAN.alpha))
            counts[column] += (widest < PLAN.margin).sum()
    return counts / case.studies


def misleads(case: Case, totals: Floats, sizes: Floats) -> bool:
    """Whether a design other than the first, which is the dearest, is established."""
    named = {str(number): row for number, row in enumerate(totals)}
    costs = {name: -float(name) for name in named}
    choice = choose(named, sizes, costs, set(case.wins(totals, sizes)), PLAN)
    return choice.established and choice.design != "0"


def wrong_picks(case: Case, totals: Floats, sizes: Floats, to_best: Moments) -> int:
    """How many studies of a batch `misleads` would find, asking it only where the bounds do not tell."""
    alpha, cheap = SHARE_OF_ALPHA * PLAN.alpha / (totals.shape[1] - 1), slice(totals.shape[1] - 1)
    ahead = -to_best.mean * to_best.items > np.sqrt(to_best.squares)
    studies, designs = np.nonzero(((upper_bound(to_best, alpha) < PLAN.margin) | ahead)[:, cheap])
    own = totals[studies, designs + 1]
    losses = totals[studies] - own[:, None]
    within = upper_bound(Moments.of(losses, sizes), alpha) < PLAN.margin
    within[np.arange(len(studies)), designs + 1] = True
    wrong = set(studies[within.all(axis=1)])
    unsure = set(studies[(within | _may_win(-losses)).all(axis=1)]) - wrong
    return len(wrong) + sum(misleads(case, totals[study], sizes) for study in unsure)


def wrong_pick(case: Case) -> Floats:
    """A row for each number of designs: every cheap design is a margin behind the one dear design."""
    counts, sizes = np.zeros((len(DESIGNS), len(case.items))), case.sizes
    for batch in case.batches([TOP, *[TOP - PLAN.margin] * (max(DESIGNS) - 1)]):
        losses = batch[:, :1] - batch[:, 1:]
        for column, n in enumerate(case.items):
            to_best = Moments.of(losses[..., :n], sizes[:n])
            counts[:, column] += [wrong_picks(case, batch[:, :k, :n], sizes[:n], to_best) for k in DESIGNS]
    return counts / case.studies


def _holds(interval: tuple[float | None, float | None], truth: float) -> bool:
    low, high = interval
    return low is not None and high is not None and low <= truth <= high


def accuracy_coverage(case: Case) -> Floats:
    def at(accuracy: float) -> Floats:
        counts = np.zeros(len(case.items))
        for batch, (column, n) in ((b, size) for b in case.batches([accuracy]) for size in enumerate(case.items)):
            low, high = korn_graubard_ends(batch[:, 0, :n], case.sizes[:n])
            counts[column] += ((low <= accuracy) & (accuracy <= high)).sum()
        return counts / case.studies

    return np.minimum(at(0.05), at(0.55))


def difference_coverage(case: Case) -> Floats:
    def at(gap: float) -> Floats:
        return case.shares([TOP, TOP - gap], lambda t, sizes: _holds(difference_interval(t[0] - t[1], sizes), gap))

    return np.minimum(at(0.02), at(0.1))


def _cost_coverage(case: Case, holds: Callable[[Floats, Floats], bool]) -> Floats:
    """Log-normal costs with means 1 and 2. The first design's standard deviation is 95% of its mean."""
    random, spreads, sizes = case.random(), np.array([[0.8], [0.4]]), case.sizes
    items, found = np.repeat(np.arange(len(sizes)), sizes.astype(int)), []
    for _ in range(case.studies):
        noise = (random.normal(size=len(sizes))[items] + random.normal(size=(2, len(items)))) / np.sqrt(2)
        totals = np.array(
            [np.bincount(items, costs) for costs in np.exp(spreads * noise - spreads**2 / 2) * [[1], [2]]]
        )
        found.append([holds(totals[:, :n], sizes[:n]) for n in case.items])
    return np.mean(found, axis=0)


def cost_coverage(case: Case) -> Floats:
    return _cost_coverage(case, lambda totals, sizes: _holds(log_t_interval(totals[0], sizes), 1))


def cost_ratio_coverage(case: Case) -> Floats:
    return _cost_coverage(case, lambda totals, sizes: _holds(log_t_ratio_interval(totals[1], totals[0], sizes), 2))


def power_error(case: Case) -> Floats:
    """The largest miss of `bakeoff power`, given the world's true rates or a pilot of 20,000 items."""
    misses, per_item = [], int(case.sizes[0])
    for gap, alpha in ((0.05, 0.05), (0.15, 0.05 / 6)):

        def is_found(totals: Floats, _: Floats, alpha: float = alpha) -> bool:
            return bool(_may_win(leads := totals[0] - totals[1]) and sign_flip(leads) <= alpha)

        simulated, random = case.shares([TOP, TOP - gap], is_found), case.random()
        (chances,) = WORLDS[case.world](random, (1, 20_000), np.array([TOP, TOP - gap]))
        right = (random.random((per_item, *chances.shape)) < chances).astype(float)
        leads = right[:, 0] - right[:, 1]
        correlation = float(np.clip(np.corrcoef(leads[0], leads[-1])[0, 1], 0, 1))
        rates = Rates(max(float(np.abs(leads).mean()), gap), per_item, correlation)
        for source in (rates, Pilot(leads.mean(axis=0))):
            misses.append(np.abs([power(source, gap, n, alpha) for n in case.items] - simulated))
    return np.max(misses, axis=0)


@dataclass(frozen=True)
class Figure:
    measure: Callable[[Case], Floats]
    worst: Callable[..., Floats]
    worlds: Sequence[str] = tuple(WORLDS)
    layouts: Sequence[str] = tuple(LAYOUTS)
    effort: float = 1
    """The share of --studies that it gets."""
    items: Sequence[int] = SIZES
    rows: Sequence[str] = ("",)
    target: tuple[float, float] = (0, 1)


_OF_ITEMS = ("one", "two", "unequal items", "lopsided items")
FIGURES = [
    Figure(wrong_pick, np.max, effort=5, rows=[f", {k} designs" for k in DESIGNS], target=(0, PLAN.alpha)),
    Figure(false_equivalent, np.max, effort=5),
    Figure(false_better, np.max, items=SIZES[:5]),
    Figure(accuracy_coverage, np.min, effort=10, items=SIZES[:5], target=(0.95, 1)),
    Figure(difference_coverage, np.min, items=SIZES[:5]),
    Figure(cost_coverage, np.min, ["log-normal"], _OF_ITEMS, effort=2),
    Figure(cost_ratio_coverage, np.min, ["log-normal"], _OF_ITEMS, effort=2),
    Figure(power_error, np.max, layouts=("one", "two"), effort=0.5, items=SIZES[:5]),
]


# Independent designs, cheapest first, and the items. Then how often each is named, in percent, and the mean loss, in
# points, as a simulation that was written apart from this code gave them.
ADVICE = [
    ((45, 62, 68, 72, 77), 40, (0, 5, 14, 27, 55), 3.3),
    ((50, 55, 60, 60), 120, (2, 11, 46, 42), 0.7),
    ((60, 60, 60, 60), 600, (56, 26, 13, 4), 0.0),
]


def named(percents: Sequence[int], items: int, studies: int) -> tuple[Floats, float]:
    """How often the advice names each design, in percent, and the points that following it loses on average."""
    random, truth, counts = np.random.default_rng(0), np.array(percents), np.zeros(len(percents))
    costs = {str(number): float(number) for number in range(len(truth))}
    for _ in range(studies):
        right = (random.random((len(truth), items)) < truth[:, None] / 100).astype(float)
        counts[int(advise(dict(zip(costs, right, strict=True)), np.ones(items), costs, PLAN.margin).design)] += 1
    return 100 * counts / studies, float((truth.max() - truth) @ counts / studies)


def show_advice(studies: int) -> int:
    """Returns the number of rows that miss. The expected figures are from 2,000 studies, so they are rough."""
    misses = 0
    print("\n| accuracies | items | studies | named, in percent | mean loss, in points |\n" + "|---" * 5 + "|")
    for percents, items, expected, expected_loss in ADVICE:
        shares, loss = named(percents, items, studies)
        is_missed = bool(np.abs(shares - expected).max() > 3 or abs(loss - expected_loss) > 0.3)
        cells = [", ".join(f"{value:.0f}" for value in row) for row in (percents, shares)]
        print(f"| {cells[0]} | {items} | {studies:,} | {cells[1]} | {loss:.1f}{' MISSED' * is_missed} |", flush=True)
        misses += is_missed
    return misses


def main() -> None:
    figures = {figure.measure.__name__: figure for figure in FIGURES}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("figures", nargs="*", metavar="FIGURE", help=", ".join([*figures, "advice"]))
    parser.add_argument("--studies", type=int, default=2000)
    parser.add_argument("--all", action="store_true")
    options = parser.parse_args()
    if unknown := set(options.figures) - {*figures, "advice"}:
        parser.error(f"unknown figure {min(unknown)}")

    def show(name: str, figure: Figure, studies: int, shares: Floats) -> None:
        for suffix, row in zip(figure.rows, shares, strict=True):
            cells = [*(f"{100 * share:.1f}" for share in row), *["–"] * (len(SIZES) - len(row))]
            print(f"| {name}{suffix} | {studies:,} | {' | '.join(cells)} |", flush=True)

    print(f"| percent | studies | {' | '.join(f'{n:,} items' for n in SIZES)} |\n" + "|---" * (len(SIZES) + 2) + "|")
    chosen, misses = options.figures or [*figures, "advice"], 0
    for name in (name for name in chosen if name in figures):
        figure, found = figures[name], []
        studies = max(round(options.studies * figure.effort), 1)
        for world, layout in product(figure.worlds, figure.layouts):
            found.append(np.atleast_2d(figure.measure(Case(world, layout, studies, figure.items))))
            if options.all:
                show(f"{world}, {layout}", figure, studies, found[-1])
        show(name, figure, studies, worst := figure.worst(found, axis=0))
        misses += int(((worst < figure.target[0]) | (worst > figure.target[1])).sum())
    if "advice" in chosen:
        misses += show_advice(5 * options.studies)
    sys.exit(f"{misses} figures missed their targets" if misses else 0)


if __name__ == "__main__":
    main()
