"""Which columns of the outcomes are metrics, and which other measures.

A metric is a share from 0 to 1: designs are compared on it in pairs, and it may be the analysis plan's `metric`.
Any other number is a measure, which is only described.
"""

import polars as pl

from bakeoff.core.tables import OUTCOMES

METRICS = ["correct", "grounded", "precise", "exact_match", "f1"]
"""Those that have a column in every table of outcomes."""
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


def further_numbers(outcomes: pl.DataFrame | pl.LazyFrame) -> dict[str, bool]:
    """The numbers that a task or a scorer added, and for each whether it is a metric."""
    names = [
        name
        for name, kind in outcomes.collect_schema().items()
        if name not in (*OUTCOMES.columns, *MEASURES) and (kind.is_numeric() or kind == pl.Boolean)
    ]
    shares = outcomes.lazy().select(pl.col(name).cast(pl.Float64).is_between(0, 1).all() for name in names)
    return shares.collect().row(0, named=True) if names else {}
