"""What the rule for waves saves and how often it errs, in seeded simulations whose truth is known.

    python benchmarks/waves.py [--data FOLDER] [--studies 10000] [PART...]

FOLDER holds study/outcomes.csv and outcomes/*.csv; without it the real tables are left out. A cell is in percent: the
figure for waves, that for a fixed size in brackets, and the target. A miss makes the exit status 1. The tolerances are
meant for the full number of studies.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from bakeoff.analysis.paired import Rates
from bakeoff.analysis.panel import Panel
from bakeoff.analysis.recommendation import advise
from bakeoff.analysis.waves.rule import Rule
from bakeoff.analysis.waves.simulation import Draw, Sample, pilot_sample, simulate, two_designs
from bakeoff.comparison.outcomes import read_outcomes

MARGIN = ALPHA = 0.05
FLOOR = "floor"
COLUMNS = ("used", "established", "ideal", "wrong", "false better", "named wrong")
TOLERANCES = (2, 2, 2, 0.6, 0.6)
# The shares of the items that all designs solve, and that none does. On the rest the designs are independent.
WORLDS = {"dense": (0, 0), "mixed": (0.35, 0.25), "slips": (0, 0.4)}
BEHIND = (55, 55, 55, 60)
LOPSIDED = (1,) * 200 + (50,) * 4


@dataclass(frozen=True)
class Case:
    name: str
    items: int
    draw: Draw
    accuracies: Mapping[str, float]
    costs: Mapping[str, float]
    """The truth, of the designs that may be picked."""
    expected: Sequence[float | None] = field(default=())
    """The first columns, as a simulation that was written apart from this code gave them."""


def simulated(
    percents: Sequence[int],
    world: str,
    items: int,
    expected: Sequence[float] = (),
    *,
    layout: str = "",
    pattern: Sequence[int] = (1,),
    twice: bool = False,
    repeats: Sequence[int] | None = None,
    floor: bool = False,
) -> Case:
    """The designs cost 1, 2, 3, 4. An item's questions are all right or all wrong, unless it is asked `twice`."""
    names = tuple("abcd"[: len(percents)])
    accuracies, costs = dict(zip(names, np.divide(percents, 100), strict=True)), {n: names.index(n) + 1 for n in names}
    # The floor is free and as good as the cheap designs, so it would often be picked if it could be.
    rows, prices = names + (FLOOR,) * floor, [*costs.values(), *[0] * floor]
    easy, hard = WORLDS[world]
    chances = np.clip((np.array([*percents, *[percents[0]] * floor])[:, None] / 100 - easy) / (1 - easy - hard), 0, 1)
    counts = dict(zip(rows, repeats or [1] * len(rows), strict=True))
    uneven = frozenset((a, b) for a in rows for b in rows if counts[a] != counts[b])
    tries = np.array(list(counts.values()))[:, None]

    def question(random: np.random.Generator, n: int) -> np.ndarray:
        kind, shape = random.random(n), (len(rows), n)
        right = random.binomial(tries, chances, shape) / tries if repeats else random.random(shape) < chances
        return np.where(kind < easy, 1.0, right * (kind < 1 - hard))

    def draw(random: np.random.Generator, n: int) -> Sample:
        sizes = random.permutation(np.resize(np.array(pattern, dtype=float), n))
        scores = question(random, n) * sizes
        if twice:
            scores, sizes = scores + np.where(random.random(n) < 0.5, scores, question(random, n)), 2 * sizes
        return Sample(rows, scores, sizes, np.outer(prices, sizes), uneven)

    name = f"{', '.join(map(str, percents))} {world}" + f", {layout}" * bool(layout)
    return Case(name, items, draw, accuracies, costs, expected)


def behind_on_large_items(lead: float) -> Case:
    """The cheap design leads on the 200 single items, and loses so much on the four large ones that it is behind."""
    single, large = np.array([[0.6 + lead], [0.6]]), np.array([[0.6 - lead - 2 * MARGIN], [0.6]])

    def draw(random: np.random.Generator, n: int) -> Sample:
        sizes = random.permutation(np.array(LOPSIDED, dtype=float))
        scores = (random.random(n) < np.where(sizes > 1, large, single)) * sizes
        return Sample(("a", "b"), scores, sizes, np.outer([1, 2], sizes))

    name = f"55, 60, four items of 50, {100 * lead:.0f} points ahead on the others"
    return Case(name, len(LOPSIDED), draw, {"a": 0.6 - MARGIN, "b": 0.6}, {"a": 1, "b": 2})


def always_apart(items: int) -> Case:
    """Just one of two designs is right on each item, which is where the bound is least safe."""
    draw = two_designs(("a", "b"), Rates(1.0), MARGIN, 2)
    return Case("47.5, 52.5, never alike", items, draw, {"a": 0.475, "b": 0.525}, {"a": 1, "b": 2})


def real(path: Path, items: int | None = None, expected: Sequence[float | None] = ()) -> Case:
    """Resampled by item, with replacement."""
    sample, measure = pilot_sample(Panel(read_outcomes([path], {}, ()).table, "design", 0), "correct", "auto")
    accuracies = dict(zip(sample.designs, sample.scores.sum(axis=1) / sample.sizes.sum(), strict=True))
    costs = sample.costs(sample.designs, len(sample.sizes)) or {name: -share for name, share in accuracies.items()}
    name = f"{path.parent.name}/{path.name}, {measure or 'episodes'}"
    return Case(name, items or len(sample.sizes), sample.resampled, accuracies, costs, expected)


def reference(data: Path | None) -> Iterator[Case]:
    yield simulated([60] * 4, "mixed", 600, (80, 100, 46, 0, 0.2))
    yield simulated([60] * 4, "mixed", 2000, (51, 100, 99, 0, 1.0))
    yield simulated([40, 45, 50, 60], "mixed", 600, (28, 100, 100, 0, 0))
    yield simulated(BEHIND, "slips", 2000, (56, 100, 96, 3.5, 0))
    yield simulated(BEHIND, "mixed", 600, (58, 100, 97, 3.3, 0), layout="twice", twice=True)
    yield simulated([55, 60], "dense", 600, (62, 98, 94, 4.2, 0))
    if data:
        yield real(data / "study/outcomes.csv", 120, (90, 37, 8, 0, 0))
        yield real(data / "study/outcomes.csv", 600, (63, 100, 76, 0.3, 0))
        yield real(data / "outcomes/gsm8k_verifier.csv", 1319, (12, 100, None, 0, 0))


def hard(_: Path | None) -> Iterator[Case]:
    """Every cheap design is exactly a margin behind."""
    yield behind_on_large_items(0.1)
    yield behind_on_large_items(0.3)
    yield simulated(BEHIND, "slips", 204, layout="four items of 50", pattern=LOPSIDED)
    yield simulated(BEHIND, "slips", 600, layout="items of 1, 2 and 5", pattern=(1, 2, 5))
    yield simulated([55, 60], "mixed", 600, layout="items of 1, 2 and 5", pattern=(1, 2, 5))
    yield simulated(BEHIND, "mixed", 600, layout="a floor", floor=True)
    yield simulated(BEHIND, "slips", 200, layout="3 repeats", repeats=[3] * 4)
    yield simulated(BEHIND, "slips", 200, layout="1, 1, 10 and 10 repeats", repeats=[1, 1, 10, 10])
    yield simulated([55, 60], "mixed", 600, layout="1 and 10 repeats", repeats=[1, 10])
    yield simulated([55, 60], "slips", 2000)
    yield always_apart(2000)
    # Too small for most studies to end with a pick.
    yield simulated(BEHIND, "mixed", 120)


def savings(data: Path | None) -> Iterator[Case]:
    """Each table at its own size."""
    yield from (real(path) for path in sorted(data.glob("outcomes/*.csv"))) if data else ()


def measure(case: Case, studies: int, one_look: bool = False) -> dict[str, float]:
    """In percent."""
    truth, rule = case.accuracies, Rule(tuple(case.accuracies), case.items, MARGIN, ALPHA)
    within = [name for name in truth if max(truth.values()) - truth[name] < MARGIN - 1e-9]
    ideal, counts, spent, full = min(within, key=case.costs.__getitem__), Counter[str](), 0.0, 0.0
    for ending in simulate(replace(rule, one_look=one_look), case.draw, studies):
        look, sample = ending.look, ending.sample
        spent, full = spent + ending.spent, full + sample.spent(dict.fromkeys(truth, case.items))
        counts["false better"] += any(truth[winner] <= truth[loser] for winner, loser in look.better)
        if look.pick:
            counts.update(established=1, ideal=look.pick == ideal, wrong=look.pick not in within)
        else:
            scores, sizes = sample.totals(rule.designs, look.items)
            reached = np.array([ending.items[name] for name in rule.designs])
            totals = np.where(np.arange(look.items) < reached[:, None], scores, np.nan)
            costs = {name: cost for name, n in ending.items.items() for cost in sample.costs([name], n).values()}
            advice = advise(dict(zip(rule.designs, totals, strict=True)), sizes, costs, MARGIN)
            counts["named wrong"] += advice.design not in within
    return {column: 100 * counts[column] / studies for column in COLUMNS} | {"used": 100 * spent / full}


def targets(case: Case) -> dict[str, tuple[float, float]]:
    """A design that is only named is the best guess of too few items, so no rule can hold its errors to alpha."""
    ranges = {"wrong": (0.0, 100 * ALPHA), "false better": (0.0, 100 * ALPHA)}
    for column, figure, tolerance in zip(COLUMNS, case.expected, TOLERANCES, strict=False):
        if figure is not None:
            ranges[column] = max(figure - tolerance, 0), min(figure + tolerance, 100)
    return ranges


def main() -> None:
    parts = {part.__name__: part for part in (reference, hard, savings)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--data", type=Path, metavar="FOLDER")
    parser.add_argument(
        "--studies", type=int, default=10_000, help="of a reference row; the others get half, or a fifth"
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"unknown part {min(unknown)}")

    misses = 0
    print(f"| case | items | studies | {' | '.join(COLUMNS)} |\n" + "|---" * (len(COLUMNS) + 3) + "|")
    for part in options.parts or parts:
        studies = max(options.studies // {"reference": 1, "hard": 2, "savings": 5}[part], 1)
        for case in parts[part](options.data):
            found, fixed = measure(case, studies), measure(case, studies, one_look=True)
            cells = {column: f"{found[column]:.1f} ({fixed[column]:.1f})" for column in COLUMNS}
            for column, (low, high) in targets(case).items():
                is_missed = not low <= found[column] <= high
                cells[column] += f", {low:.3g} to {high:.3g}" + " MISSED" * is_missed
                misses += is_missed
            print(f"| {case.name} | {case.items:,} | {studies:,} | {' | '.join(cells.values())} |", flush=True)
    sys.exit(f"{misses} figures missed their targets" if misses else 0)


if __name__ == "__main__":
    main()
