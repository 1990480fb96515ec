"""How often the statistics are wrong, in seeded simulations whose truth is known.

    python benchmarks/calibration.py [--studies 2000] [FIGURE...]

A cell is the worst case over the worlds and over one and two questions an item; --all prints every case.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, product

import numpy as np
import polars as pl
from scipy import special

from bakeoff.analysis.choice import recommend
from bakeoff.analysis.comparisons import compare_family, verdict
from bakeoff.analysis.intervals import (
    Floats,
    difference_interval,
    equivalence_interval,
    expanded_percentile,
    korn_graubard,
    resampled_totals,
)
from bakeoff.analysis.paired import adjust, sign_flip
from bakeoff.analysis.panel import Panel
from bakeoff.analysis.power import Pilot, Rates, power
from bakeoff.study.analysis_plan import AnalysisPlan

SIZES = (6, 20, 40, 120, 240)
PLAN = AnalysisPlan()
TOP = 0.6

Random = np.random.Generator
Shape = tuple[int, int]
World = Callable[[Random, Shape, Floats], Floats]
"""Draws right or wrong by item, question and design, for designs of the given true accuracies."""


def latent(item: float, design_item: float, random: Random, shape: Shape, accuracies: Floats) -> Floats:
    """Difficulty is normal. These shares of its variance are the item's, and the item's for one design."""
    items, designs = shape[0], len(accuracies)
    difficulty = (
        np.sqrt(item) * random.normal(size=(items, 1, 1))
        + np.sqrt(design_item) * random.normal(size=(items, 1, designs))
        + np.sqrt(1 - item - design_item) * random.normal(size=(*shape, designs))
    )
    return np.asarray(difficulty < special.ndtri(accuracies), dtype=float)


def slips(whole_items: bool, random: Random, shape: Shape, accuracies: Floats) -> Floats:
    """Each design is a copy of one whose accuracy is TOP, but for its own rare slips. It never gains."""
    solvable = random.random((shape[0], 1, 1)) < TOP
    kept = random.random((shape[0], 1 if whole_items else shape[1], len(accuracies))) < accuracies / TOP
    return np.broadcast_to(solvable & kept, (*shape, len(accuracies))).astype(float)


WORLDS: dict[str, World] = {
    "correlated": partial(latent, 0.65, 0.15),
    "close": partial(latent, 0.97, 0.02),
    "rare items": partial(slips, True),
    "rare questions": partial(slips, False),
}


@dataclass(frozen=True)
class Case:
    world: str
    items: int
    per_item: int
    studies: int

    @property
    def sizes(self) -> Floats:
        return np.full(self.items, float(self.per_item))

    def random(self) -> Random:
        return np.random.default_rng([self.items, self.per_item, *self.world.encode()])

    def draws(self, accuracies: Sequence[float]) -> Iterator[Floats]:
        random = self.random()
        for _ in range(self.studies):
            yield WORLDS[self.world](random, (self.items, self.per_item), np.array(accuracies))

    def differences(self, gap: float) -> Iterator[Floats]:
        """Each item's total lead of the better of two designs."""
        return ((scores[..., 1] - scores[..., 0]).sum(axis=1) for scores in self.draws([TOP - gap, TOP]))


def false_better(case: Case) -> float:
    def any_better(totals: Floats) -> bool:
        p_values = [sign_flip(totals[:, b] - totals[:, a]) for a, b in combinations(range(4), 2)]
        return verdict(1, min(adjust(p_values, PLAN.correction)), (-1, 1), PLAN) == "b_better"

    return float(np.mean([any_better(scores.sum(axis=1)) for scores in case.draws([TOP - 0.03] * 4)]))


def false_equivalent(case: Case) -> float:
    """No credit is taken for the studies that would have been called "better" first."""
    intervals = (equivalence_interval(sums, case.sizes, PLAN.alpha) for sums in case.differences(PLAN.margin))
    return float(np.mean([verdict(0, 1, interval, PLAN) == "equivalent" for interval in intervals]))


def false_recommendation(case: Case) -> float:
    """Three cheap designs are each a margin behind a dear one."""
    names, pairs = list("abcd"), list(combinations(range(4), 2))
    summary = {name: {"tokens_mean": cost, "accuracy": TOP} for cost, name in enumerate(names, 1)}
    keys = pl.DataFrame(
        [(f"{i}", f"{i}-{q}", name) for i, q, name in product(range(case.items), range(case.per_item), names)],
        schema=["item_id", "question_id", "design"],
        orient="row",
    )

    def misled(scores: Floats) -> bool:
        panel = Panel(keys.with_columns(correct=scores.ravel()), "design", 0)
        rows = compare_family([(panel, a, b) for a, b in pairs], "correct", PLAN)
        rows = [row | {"design_a": names[a], "design_b": names[b]} for (a, b), row in zip(pairs, rows, strict=True)]
        choice = recommend(panel, summary, rows, PLAN, frozenset())
        return bool(choice["established"] and choice["design"] != "d")

    return float(np.mean([misled(scores) for scores in case.draws([TOP - PLAN.margin] * 3 + [TOP])]))


def _covered(intervals: Iterator[tuple[float | None, float | None]], truth: float) -> float:
    return float(np.mean([low is not None and high is not None and low <= truth <= high for low, high in intervals]))


def accuracy_coverage(case: Case) -> float:
    def at(accuracy: float) -> float:
        return _covered((korn_graubard(s.sum(axis=(1, 2)), case.sizes) for s in case.draws([accuracy])), accuracy)

    return min(at(0.05), at(0.55))


def difference_coverage(case: Case) -> float:
    return min(
        _covered((difference_interval(sums, case.sizes) for sums in case.differences(gap)), gap) for gap in (0.02, 0.1)
    )


def _resampled_tokens(case: Case) -> Iterator[Floats]:
    """Log-normal tokens with means 1 and 2. The first design's standard deviation is 95% of its mean."""
    random, spreads = case.random(), np.array([0.8, 0.4])
    for study in range(case.studies):
        shared, own = random.normal(size=(case.items, 1, 1)), random.normal(size=(case.items, case.per_item, 2))
        tokens = np.exp(spreads * (shared + own) / np.sqrt(2) - spreads**2 / 2) * [1, 2]
        yield resampled_totals(tokens.mean(axis=1), study) / case.items


def token_coverage(case: Case) -> float:
    return _covered((expanded_percentile(means[:, 0], case.items) for means in _resampled_tokens(case)), 1)


def cost_ratio_coverage(case: Case) -> float:
    return _covered((expanded_percentile(m[:, 1] / m[:, 0], case.items) for m in _resampled_tokens(case)), 2)


def power_error(case: Case) -> float:
    """The largest miss of `bakeoff power`, given the world's true rates or a pilot of 20,000 items."""
    misses = []
    for gap, alpha in ((0.05, 0.05), (0.15, 0.05 / 6)):
        simulated = np.mean([sums.sum() > 0 and sign_flip(sums) <= alpha for sums in case.differences(gap)])
        (scores,) = Case(case.world, 20_000, case.per_item, 1).draws([TOP - gap, TOP])
        leads = scores[..., 1] - scores[..., 0]
        correlation = float(np.clip(np.corrcoef(leads[:, 0], leads[:, -1])[0, 1], 0, 1))
        rates = Rates(max(float(np.abs(leads).mean()), gap), case.per_item, correlation)
        misses += [abs(power(source, gap, case.items, alpha) - simulated) for source in (rates, Pilot(leads.mean(1)))]
    return float(max(misses))


@dataclass(frozen=True)
class Figure:
    measure: Callable[[Case], float]
    worst: Callable[[list[float]], float]
    worlds: Sequence[str] = tuple(WORLDS)
    effort: float = 1
    """The share of --studies that it gets."""


FIGURES = [
    Figure(false_better, max),
    Figure(false_equivalent, max, effort=5),
    Figure(false_recommendation, max, effort=0.25),
    Figure(accuracy_coverage, min, effort=2),
    Figure(difference_coverage, min, effort=2),
    Figure(token_coverage, min, ["log-normal"]),
    Figure(cost_ratio_coverage, min, ["log-normal"]),
    Figure(power_error, max),
]


def main() -> None:
    figures = {figure.measure.__name__: figure for figure in FIGURES}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("figures", nargs="*", metavar="FIGURE", help=", ".join(figures))
    parser.add_argument("--studies", type=int, default=2000)
    parser.add_argument("--all", action="store_true")
    options = parser.parse_args()
    if unknown := set(options.figures) - set(figures):
        parser.error(f"unknown figure {min(unknown)}")

    def show(name: str, studies: int, shares: Sequence[float]) -> None:
        print(f"| {name} | {studies:,} | {' | '.join(f'{100 * share:.1f}' for share in shares)} |", flush=True)

    print(f"| percent | studies | {' | '.join(f'{items} items' for items in SIZES)} |\n" + "|---" * 7 + "|")
    for name in options.figures or figures:
        figure, rows = figures[name], []
        studies = max(round(options.studies * figure.effort), 1)
        for world, per_item in product(figure.worlds, (1, 2)):
            rows.append([figure.measure(Case(world, items, per_item, studies)) for items in SIZES])
            if options.all:
                show(f"{world}, {per_item} an item", studies, rows[-1])
        show(name, studies, [figure.worst(list(column)) for column in zip(*rows, strict=True)])


if __name__ == "__main__":
    main()
