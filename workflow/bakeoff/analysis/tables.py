"""The whole analysis: outcomes in, every table out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from bakeoff.analysis import hypotheses
from bakeoff.analysis.choice import dominant
from bakeoff.analysis.comparisons import compare_designs, compare_family
from bakeoff.analysis.costs import priced, rank
from bakeoff.analysis.health import count_mishaps, examine
from bakeoff.analysis.panel import panels
from bakeoff.analysis.recommendation import candidates, recommend
from bakeoff.analysis.repeats import noise
from bakeoff.analysis.summary import break_down, summarise
from bakeoff.core import tables
from bakeoff.core.errors import BakeoffError
from bakeoff.core.metrics import METRICS, further_numbers
from bakeoff.core.tables import FLOAT, Row
from bakeoff.study.analysis_plan import AnalysisPlan
from bakeoff.study.config import BASE, Prices


@dataclass(frozen=True)
class Settings:
    plan: AnalysisPlan
    floors: frozenset[str]
    """The designs that call no model: compared, but neither in the primary family nor recommended."""
    breakdowns: Sequence[str] = ()
    prices: Mapping[str, Prices | None] = field(default_factory=dict)
    """By condition, for outcomes that have tokens but no money. A study prices its calls itself."""
    seed: int = 0
    post_hoc: bool = False
    """Set where the plan is not the one that was frozen."""
    order: Sequence[str] = ()
    """In waves: every test item that the study might have run, in the order that it took them."""


def analyse(
    outcomes: pl.DataFrame, settings: Settings, left_out: pl.DataFrame | None = None
) -> list[tuple[tables.Table, pl.DataFrame]]:
    """`outcomes` has a row an episode: the key, `item_id`, the plan's metric, and any other measures.

    Within a split, every design must have answered the same questions. `left_out` are the outcomes of those that
    only some designs answered: they count towards health and robustness alone.
    """
    plan, floors = settings.plan, settings.floors
    outcomes = priced(outcomes, settings.prices)
    if plan.cost != "auto" and not outcomes[plan.cost].count():
        remedy = "give prices, or a column money" if plan.cost == "money" else f"give a column {plan.cost}"
        raise BakeoffError(f"the plan's cost is {plan.cost}, which no episode has; {remedy}, or set the cost to auto")
    examined = examine(outcomes, outcomes.clear() if left_out is None else left_out, plan.metric, floors)
    if "tool_calls" in outcomes.columns:
        outcomes = outcomes.with_columns(no_tool=pl.col("tool_calls") == 0)
    further = further_numbers(outcomes)
    metrics = [*METRICS, *(name for name, is_share in further.items() if is_share)]
    rows: dict[str, list[Row]] = defaultdict(list)
    for where, panel in panels(outcomes, ["split", "condition"], "design", settings.seed):
        own = examined.filter(**where)
        unmetered = set(own.filter("unmetered")["design"])
        ranking = rank(panel, candidates(panel, floors), unmetered, plan.cost)
        summary = {row["design"]: row for row in summarise(panel, plan.metric, further)}
        for design in candidates(panel, floors):
            summary[design]["cost_known"] = design in ranking.costs
        pairs = compare_designs(panel, plan.metric, plan, floors, primary=where == {"split": "test", "condition": BASE})
        others = [m for m in metrics if m != plan.metric and panel.questions(m) is not None]
        found: dict[tables.Table, Any] = {
            tables.SUMMARY: summary.values(),
            tables.COMPARISONS: [pair | {"dominant": dominant(pair, summary, unmetered)} for pair in pairs],
            tables.SECONDARY: [row for m in others for row in compare_designs(panel, m, plan, floors, primary=False)],
            tables.RECOMMENDATION: [recommend(panel, pairs, own, ranking, plan, floors)],
            tables.BREAKDOWNS: break_down(panel, plan.metric, settings.breakdowns),
            tables.NOISE: noise(panel, plan.metric),
        }
        for table, group in found.items():
            rows[table.name] += [where | row for row in group]
    rows[tables.HEALTH.name] = count_mishaps(examined).to_dicts()
    rows[tables.EFFECTS.name] = list(_effects(outcomes, settings))
    for row in rows[tables.COMPARISONS.name] + rows[tables.SECONDARY.name]:
        row["post_hoc"] |= settings.post_hoc
    every_pair = tables.COMPARISONS.from_rows(rows[tables.COMPARISONS.name] + rows[tables.SECONDARY.name])
    rows[tables.HYPOTHESES.name] = list(hypotheses.evaluate(plan, outcomes, every_pair, floors))
    summary_table = tables.SUMMARY.plus({f"{name}_mean": FLOAT for name in further})
    made = [summary_table if table == summary_table else table for table in tables.ANALYSIS]
    return [(table, table.from_rows(rows[table.name])) for table in made]


def _effects(outcomes: pl.DataFrame, settings: Settings) -> Iterator[Row]:
    """Each design under a condition against itself under `base`. A condition's designs are one family."""
    for (split, condition), group in outcomes.group_by("split", "condition", maintain_order=True):
        base = outcomes.filter(split=split, condition=BASE)
        if condition == BASE:
            continue
        both = panels(pl.concat([base, group]), ["design"], "condition", settings.seed)
        own = [(where, panel) for where, panel in both if len(panel.arms) == 2]
        family = compare_family([(panel, 0, 1) for _, panel in own], settings.plan.metric, settings.plan)
        for (where, _), row in zip(own, family, strict=True):
            yield {"split": split, "condition": condition, **where, **row}
