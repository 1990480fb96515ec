"""How often a biased judge, corrected by labels, establishes the wrong design, where the truth is known.

    python benchmarks/judge.py [--studies 4000] [--data triviaqa.jsonl]

It fails if wrong picks pass alpha, or a figure misses its expected value. `--data` is a table of answers with the
columns design, question_id, judge and human, whose first 200 items in labelling order keep their labels.
"""

import argparse
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

import numpy as np
import polars as pl

import bakeoff
from bakeoff.analysis.correction import Correction
from bakeoff.analysis.intervals import Floats, upper_bound
from bakeoff.analysis.paired import sign_flip
from bakeoff.analysis.recommendation import Choice, choose
from bakeoff.study.analysis_plan import AnalysisPlan, labelling_order

PLAN, ITEMS, LABELLED = AnalysisPlan(), 600, (30, 100, 300)
# In percent: established and wrong picks, when corrected, from the labels alone, and by the judge alone.
EXPECTED = {30: (16, 1.8, 15, 2.5, 100, 100), 100: (56, 3.1, 38, 3.3, 100, 100), 300: (92, 3.7, 81, 3.7, 100, 100)}
# In percent: the judge's accuracy, the corrected one, its interval, and the people's on all items.
EXPECTED_TRIVIAQA = {
    "fid": (74.1, 82.4, 77.4, 87.5, 81.9),
    "gpt35": (71.1, 77.8, 72.8, 82.8, 78.2),
    "chatgpt": (75.6, 82.4, 77.6, 87.1, 83.6),
    "gpt4": (82.0, 90.0, 85.3, 94.7, 89.8),
    "newbing": (80.9, 89.9, 84.7, 94.9, 89.1),
}


@dataclass(frozen=True)
class World:
    """Independent designs, cheapest first. All but the last are a margin behind, and the judge favours them."""

    designs: int = 2
    pattern: tuple[int, ...] = (1,)
    """The items' numbers of questions, which are all right or all wrong together."""
    repeats: int = 1
    is_useless: bool = False

    def draw(self, random: np.random.Generator) -> tuple[Floats, Floats, Floats]:
        """The judge's totals, the person's, and the items' sizes."""
        is_best = (np.arange(self.designs) == self.designs - 1)[:, None, None]
        shape = (self.designs, ITEMS, self.repeats)
        right = random.random(shape) < np.where(is_best, 0.60, 0.55)
        passes = np.where(right, np.where(is_best, 0.92, 0.97), np.where(is_best, 0.05, 0.40))
        passed = random.random(shape) < (np.where(is_best, 0.5, 0.7) if self.is_useless else passes)
        sizes = random.choice(self.pattern, ITEMS).astype(float)
        return passed.mean(axis=2) * sizes, right.mean(axis=2) * sizes, sizes


HARD = {
    "items of 1, 2 and 5 questions": World(pattern=(1, 2, 5)),
    "3 repeats": World(repeats=3),
    "a useless judge": World(is_useless=True),
    "4 designs": World(designs=4),
}


def _choose(
    totals: Floats, sizes: Floats, wins: set[tuple[int, int]], labels: Correction | None = None, batches: int = 1
) -> Choice:
    named = {str(row): own for row, own in enumerate(totals)}
    costs = {name: float(name) for name in named}
    return choose(named, sizes, costs, {(str(a), str(b)) for a, b in wins}, PLAN, labels, batches)


def plain_pick(totals: Floats, sizes: Floats) -> Choice:
    """Of two designs."""
    lead = totals[1] - totals[0]
    return _choose(totals, sizes, {(1, 0) if lead.sum() > 0 else (0, 1)} if sign_flip(lead) <= PLAN.alpha else set())


def corrected_pick(judge: Floats, human: Floats, sizes: Floats, labelled: int, batches: int = 1) -> Choice:
    labels = Correction(judge, np.where(np.arange(len(sizes)) < labelled, human, np.nan), sizes)
    pairs = list(permutations(range(len(judge)), 2))
    # The same as a p-value of the bound under Bonferroni's correction, without the search for that value.
    wins = {pair for pair in pairs if upper_bound(labels.estimate.leads(*pair), PLAN.alpha / batches / len(pairs)) < 0}
    return _choose(labels.best_known, sizes, wins, labels, batches)


def in_batches(judge: Floats, human: Floats, sizes: Floats) -> Choice:
    """The person stops at the first batch that establishes a design."""
    picks = (corrected_pick(judge, human, sizes, labelled, len(LABELLED)) for labelled in LABELLED)
    return next((pick for pick in picks if pick.established), Choice(""))


def studies_of(world: World, count: int) -> Iterator[tuple[Floats, Floats, Floats]]:
    random = np.random.default_rng(0)
    return (world.draw(random) for _ in range(count))


def rates(picks: Sequence[Choice], world: World) -> tuple[float, float]:
    """In percent: some design is established, and a wrong one is."""
    shown = [pick.design for pick in picks if pick.established]
    return 100 * len(shown) / len(picks), 100 * sum(name != str(world.designs - 1) for name in shown) / len(picks)


def _row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def main_table(count: int) -> Iterator[str]:
    """Prints it, and yields what misses."""
    world = World()
    alone = rates([plain_pick(judge, sizes) for judge, _, sizes in studies_of(world, count)], world)
    _row("labelled", "established", "wrong", "labels alone", "wrong", "judge alone", "wrong")
    for n in LABELLED:
        corrected = rates([corrected_pick(*study, n) for study in studies_of(world, count)], world)
        labels = rates([plain_pick(human[:, :n], sizes[:n]) for _, human, sizes in studies_of(world, count)], world)
        _row(n, *(found := (*corrected, *labels, *alone)))
        if (np.abs(np.subtract(found, EXPECTED[n])) > [2, 1] * 3).any():
            yield f"{n} labelled items: expected {EXPECTED[n]}"


def hard_table(count: int) -> Iterator[str]:
    _row(
        "case", "100 labelled: established", "wrong", "300: established", "wrong", "three batches: established", "wrong"
    )
    for name, world in {"as above": World(), **HARD}.items():
        picks = [
            [*(corrected_pick(*study, n) for n in LABELLED[1:]), in_batches(*study)]
            for study in studies_of(world, count)
        ]
        found = [rates(column, world) for column in zip(*picks, strict=True)]
        _row(name, *(rate for pair in found for rate in pair))
        if max(wrong for _, wrong in found) > 100 * PLAN.alpha:
            yield f"{name}: wrong picks pass alpha"


def real_table(file: Path) -> Iterator[str]:
    table = pl.read_ndjson(file)
    sample = pl.col("question_id").is_in(labelling_order(table["question_id"], 0)[:200])
    compared = bakeoff.compare(table.with_columns(human=pl.when(sample).then("human")), columns={"correct": "judge"})
    people = table.group_by("design").agg(pl.mean("human"))
    found = compared.table("judge").join(people, on="design", maintain_order="left")
    _row("design", "judge", "corrected", "low", "high", f"people (the weight is {found['weight'][0]:.4f})")
    for design, *shares in found[
        "design", "judge_accuracy", "accuracy", "accuracy_low", "accuracy_high", "human"
    ].rows():
        _row(design, *(percents := [100 * share for share in shares]))
        if design in EXPECTED_TRIVIAQA and not np.allclose(percents, EXPECTED_TRIVIAQA[design], rtol=0, atol=0.06):
            yield f"{design}: expected {EXPECTED_TRIVIAQA[design]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=4000)
    parser.add_argument("--data", type=Path)
    options = parser.parse_args()
    misses = [*main_table(options.studies), *hard_table(options.studies)]
    misses += real_table(options.data) if options.data else []
    sys.exit("\n".join(misses) or None)


if __name__ == "__main__":
    main()
