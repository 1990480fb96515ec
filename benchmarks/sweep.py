"""How often a sweep of 3 by 3 by 2 names the right factor, or a false one, and what waves save on it.

    python benchmarks/sweep.py [--studies 400] [--items 600]

Only the model changes accuracy. The studies are seeded, and go through the analysis itself. A cell is in percent. A
missed target makes the exit status 1.
"""

import argparse
import sys
from collections import Counter
from itertools import product

import numpy as np
import polars as pl

from bakeoff.analysis.factors import factor_rows
from bakeoff.analysis.panel import Panel
from bakeoff.analysis.waves.course import Course, Stops, TableEvidence
from bakeoff.analysis.waves.rule import Rule, follow
from bakeoff.analysis.waves.simulation import Sample
from bakeoff.study.analysis_plan import AnalysisPlan

PLAN = AnalysisPlan()
# Each level's factor on the cost.
LEVELS = {
    "model": {"small": 1, "medium": 2.5, "large": 6},
    "prompt": {"short": 1, "plain": 1.1, "long": 1.3},
    "turns": {"3": 1, "6": 1.5},
}
DESIGNS = {"-".join(own): dict(zip(LEVELS, own, strict=True)) for own in product(*LEVELS.values())}
COSTS = np.array([np.prod([LEVELS[factor][level] for factor, level in own.items()]) for own in DESIGNS.values()])
# The models' accuracies. In the second, every cheaper model is exactly a margin behind.
CASES = ((55, 60, 66), (61, 61, 66), (60, 60, 60))
EASY, HARD = 0.35, 0.25
COLUMNS = ("names the model", "names a false one", "prompt does not matter", "picks", "wrong pick", "saved")


def draw(random: np.random.Generator, truth: np.ndarray, items: int) -> Sample:
    """All designs solve the easy items, and none the hard ones. On the rest they are independent."""
    kind, chances = random.random(items), (truth[:, None] - EASY) / (1 - EASY - HARD)
    scores = np.where(kind < EASY, 1.0, (random.random((len(truth), items)) < chances) * (kind < 1 - HARD))
    return Sample(tuple(DESIGNS), scores, np.ones(items), np.outer(COSTS, random.lognormal(0, 0.7, items)))


def outcomes(sample: Sample, order: list[str]) -> pl.DataFrame:
    ids = {"design": np.repeat(sample.designs, len(order)), "item_id": order * len(DESIGNS)}
    frame = pl.DataFrame(ids | {"correct": sample.scores.ravel(), "money": sample.bills.ravel()})
    return frame.with_columns(question_id="item_id", tokens=None, seconds=None)


def measure(percents: tuple[int, ...], items: int, studies: int, in_waves: bool) -> dict[str, float]:
    of_model = dict(zip(LEVELS["model"], np.divide(percents, 100), strict=True))
    truth = {name: of_model[own["model"]] for name, own in DESIGNS.items()}
    rule = Rule(tuple(DESIGNS), items, PLAN.margin, PLAN.alpha, one_look=not in_waves)
    random, order, counts = np.random.default_rng(0), [f"{n:06}" for n in range(items)], Counter[str]()
    for _ in range(studies):
        sample = draw(random, np.array(list(truth.values())), items)
        table, looks = outcomes(sample, order), list(follow(rule, sample))
        stops = Stops(Course(rule, order, TableEvidence(table, order, rule, PLAN), looks), PLAN, frozenset())
        rows = list(factor_rows(Panel(table, "design", 0), {"": DESIGNS}, PLAN, stops if in_waves else None))
        named = {row["factor"] for row in rows if row["verdict"] in ("better", "worse")}
        real, pick = {"model"} if np.ptp(percents) else set(), looks[-1].pick
        counts["names the model"] += "model" in named
        counts["names a false one"] += bool(named - real) or any("depends_on" in row for row in rows)
        counts["prompt does not matter"] += all(r["verdict"] == "equivalent" for r in rows if r["factor"] == "prompt")
        counts["picks"] += pick is not None
        counts["wrong pick"] += pick is not None and max(truth.values()) - truth[pick] > PLAN.margin - 1e-9
        ran = {name: look.items for look in looks for name in look.ran}
        counts["saved"] += 1 - sample.spent(ran) / sample.bills.sum()
    return {column: 100 * counts[column] / studies for column in COLUMNS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--studies", type=int, default=400)
    parser.add_argument("--items", type=int, default=600)
    options, misses = parser.parse_args(), 0
    print(f"| accuracies | stopping | {' | '.join(COLUMNS)} |\n" + "|---" * (len(COLUMNS) + 2) + "|")
    for percents, in_waves in product(CASES, (False, True)):
        found = measure(percents, options.items, options.studies, in_waves)
        misses += sum(found[column] > 100 * PLAN.alpha for column in ("names a false one", "wrong pick"))
        cells = [
            ", ".join(map(str, percents)),
            "waves" if in_waves else "fixed",
            *(f"{v:z.1f}" for v in found.values()),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
    sys.exit(f"{misses} figures missed their targets" if misses else 0)


if __name__ == "__main__":
    main()
