"""Accuracy and cost of each design, and McNemar's test for each pair."""

from itertools import combinations

import polars as pl
from scipy import stats

from bakeoff.study.tables import COMPARISONS, SUMMARY


def clopper_pearson(successes: float, trials: float) -> tuple[float, float]:
    """The 95% interval of Clopper and Pearson (1934)."""
    low = stats.beta.ppf(0.025, successes, trials - successes + 1) if successes > 0 else 0.0
    high = stats.beta.ppf(0.975, successes + 1, trials - successes) if successes < trials else 1.0
    return float(low), float(high)


def summarise(outcomes: pl.DataFrame) -> pl.DataFrame:
    rows = []
    for (split, condition, design), own in outcomes.group_by("split", "condition", "design", maintain_order=True):
        questions = own.group_by("item_id", "question_id").agg(pl.col("correct", "tokens").mean())
        accuracy, tokens = questions.select(pl.col("correct", "tokens").mean()).row(0)
        items = questions["item_id"].n_unique()
        by_item, by_question = (clopper_pearson(accuracy * n, n) for n in (items, questions.height))
        cost = tokens / accuracy if accuracy else None
        rows.append((split, condition, design, questions.height, accuracy, *by_item, *by_question, tokens, cost))
    return pl.DataFrame(rows, schema=SUMMARY.schema, orient="row")


def compare(outcomes: pl.DataFrame) -> pl.DataFrame:
    rows = []
    for (split, condition), group in outcomes.group_by("split", "condition", maintain_order=True):
        first = group.filter(repeat=0).pivot("design", index="question_id", values="correct")
        means = dict(group.group_by("design").agg(pl.col("correct").mean()).rows())
        for a, b in combinations(first.columns[1:], 2):
            only_a, only_b = int((first[a] & ~first[b]).sum()), int((first[b] & ~first[a]).sum())
            p = stats.binomtest(only_a, only_a + only_b).pvalue if only_a + only_b else 1.0
            rows.append((split, condition, a, b, only_a, only_b, means[b] - means[a], p))
    return pl.DataFrame(rows, schema=COMPARISONS.schema, orient="row")
