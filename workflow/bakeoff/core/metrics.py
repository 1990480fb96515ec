"""What designs are compared by: metrics, measures and money, and the outcomes of the gate.

A metric is a share from 0 to 1: designs are compared on it in pairs, and it may be the analysis plan's `metric`.
Any other number is a measure, which is only described.
"""

from math import floor, log10

import polars as pl

from bakeoff.core.tables import OUTCOMES

METRICS = ["correct", "grounded", "precise", "exact_match", "f1"]
"""Those that have a column in every table of outcomes."""
FROM_CORRECT = ("grounded", "precise")
"""These hold only of a correct answer, so they rest on any judge. No label corrects them."""
GOLD_READ = "gold_read"
"""Whether the tools returned all the gold evidence: a measure, and a metric where the analysis plan asks for one."""
DUST = 1e-6
"""Scores that are no further apart than this differ by rounding, and are equal."""
MEASURES = [
    *(name for name, kind in OUTCOMES.columns.items() if kind != pl.String and name not in (*METRICS, "repeat")),
    "no_tool",
]
COST_COLUMNS = ("tokens", "money", "seconds", "tokens_in", "tokens_out")
"""The measures of which a blank cell leaves the other rows in use."""
COST_RATIOS = {"tokens": "cost_ratio", "money": "money_ratio", "seconds": "seconds_ratio"}
"""The measures by which designs can be ranked, each with the column of its ratio in a pair."""
REQUIREMENTS = ("seconds_p95", "seconds_mean", "money_mean", "tokens_mean")
"""The columns of the summary on which the plan may set a limit."""
OVER_P95 = 0.05
"""The share of episodes that may be over the limit of a p95."""


def further_numbers(outcomes: pl.DataFrame | pl.LazyFrame) -> dict[str, bool]:
    """The numbers that a task or a scorer added, and for each whether it is a metric."""
    names = [
        name
        for name, kind in outcomes.collect_schema().items()
        if name not in (*OUTCOMES.columns, *MEASURES) and (kind.is_numeric() or kind == pl.Boolean)
    ]
    shares = outcomes.lazy().select(pl.col(name).cast(pl.Float64).is_between(0, 1).all() for name in names)
    return shares.collect().row(0, named=True) if names else {}


DOLLARS = "$"


def unit_of(currency: str | None) -> str | None:
    """One spelling for each currency that has two."""
    return DOLLARS if currency and currency.strip().upper() == "USD" else (currency or "").strip() or None


def write_money(amount: float) -> str:
    """Three significant digits, and never an exponent."""
    return f"{amount:,.{max(2, 2 - floor(log10(amount))) if amount > 0 else 2}f}"


PASSED, FAILED, UNDECIDED = "passed", "failed", "undecided"
EXIT_CODES = {PASSED: 0, FAILED: 3, UNDECIDED: 4}
UNGATED = "ungated"
"""Of a design alone: the baseline has none of its name."""

MOST_MISSING = 0.2
"""Of a design's episodes. Past this, questions that only one side has could water a plain loss down into a pass."""
