"""The whole analysis: outcomes in, every table out."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from bakeoff.analysis import hypotheses
from bakeoff.analysis.comparisons import compare_designs, compare_family
from bakeoff.analysis.correction import Grading, whole_labels, with_stand_ins
from bakeoff.analysis.factors import Sweeps, factor_rows
from bakeoff.analysis.panel import Panel, of_metered_designs, panels, priced, rank
from bakeoff.analysis.recommendation import candidates, dominant, recommend
from bakeoff.analysis.requirements import standings
from bakeoff.analysis.summary import break_down, count_mishaps, examine, judge_errors, noise, summarise
from bakeoff.analysis.waves.course import Stops, stopping_rows
from bakeoff.analysis.waves.tables import tables_in_waves, tested_pair
from bakeoff.core import tables
from bakeoff.core.errors import BakeoffError
from bakeoff.core.health import CONDITION_MISSED, NOT_APPLIED
from bakeoff.core.metrics import GOLD_READ, METRICS, further_numbers
from bakeoff.core.tables import FLOAT, Row
from bakeoff.study.analysis_plan import MOST_BATCHES, AnalysisPlan
from bakeoff.study.config import BASE
from bakeoff.study.prices import Prices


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
    item_sizes: Sequence[int] = ()
    """In waves: the numbers of questions of all the items of `order`."""
    batches: int = 1
    """The batches of labels that were taken."""
    default_batches: int = MOST_BATCHES
    """Those that count as planned, where the plan names no number."""
    sweeps: Sweeps = field(default_factory=dict)

    def grading(self, outcomes: pl.DataFrame) -> Grading:
        return Grading.of(outcomes, self.plan.metric, self.plan.label_batches or self.default_batches, self.batches)


def _without_missing(outcomes: pl.DataFrame, metric: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The scored episodes of the questions that have one for every design and condition, and the other episodes."""
    is_scored, arm = pl.col(metric).is_not_null(), pl.struct("condition", "design")
    if not outcomes[metric].has_nulls():
        return outcomes, outcomes.clear()
    shared = arm.filter(is_scored).n_unique().over("split", "question_id") == arm.n_unique().over("split")
    kept = outcomes.select(is_scored & shared).to_series()
    if set(outcomes.filter(kept)["split"]) != set(outcomes["split"]):
        design, count = outcomes.filter(~is_scored)["design"].value_counts(sort=True).row(0)
        raise BakeoffError(
            f'no question has a grade for every design ("{design}" lacks {count:,}), so nothing can be compared; '
            "mend the judge or the scorer, whose reasons are in grade_reason of outcomes.parquet"
        )
    return outcomes.filter(kept), outcomes.filter(~kept)


def analyse(
    outcomes: pl.DataFrame, settings: Settings, left_out: pl.DataFrame | None = None
) -> list[tuple[tables.Table, pl.DataFrame]]:
    """`outcomes` has a row an episode: the key, `item_id`, the plan's metric, and any other measures.

    Within a split, every design must have answered the same questions. `left_out` are the outcomes of those that
    only some designs answered: they count towards health and robustness alone, as do questions on which
    a design has no score. In waves, each design has the test items of `settings.order` up to where it stopped, under
    every condition.
    """
    plan, floors = settings.plan, settings.floors
    outcomes, grading = priced(outcomes, settings.prices), settings.grading(outcomes)
    outcomes, unscored = _without_missing(with_stand_ins(outcomes, plan.metric, grading), plan.metric)
    left_out = unscored if left_out is None else pl.concat([left_out, unscored], how="diagonal_relaxed")
    if plan.in_waves and (grading.judged or grading.corrected):
        raise BakeoffError(
            "waves stop on scores that are final, and a judge's grades or labels are not; use a fixed size"
        )
    if plan.cost != "auto" and not outcomes[plan.cost].count():
        remedy = "give prices, or a column money" if plan.cost == "money" else f"give a column {plan.cost}"
        raise BakeoffError(f"the plan's cost is {plan.cost}, which no episode has; {remedy}, or set the cost to auto")
    for name in plan.require:
        if not outcomes[measure := name.split("_")[0]].count():
            remedy = "give prices, or a column money" if measure == "money" else f"give a column {measure}"
            raise BakeoffError(f"{name} is required, but no episode has {measure}; {remedy}")
    examined = examine(outcomes, left_out, plan.metric, floors)
    stops = None
    if plan.in_waves and (test := outcomes.filter(split="test")).height:
        stops = Stops.of(test, settings.order, plan, floors, settings.seed, settings.item_sizes)
        stops.refuse_other_items(test)
        examined = stops.cut(examined)
    outcomes = of_metered_designs(outcomes, floors).with_columns(human=whole_labels())
    if "tool_calls" in outcomes.columns:
        outcomes = outcomes.with_columns(no_tool=pl.col("tool_calls") == 0)
    further = further_numbers(outcomes) | ({GOLD_READ: True} if GOLD_READ in plan.named_metrics else {})
    metrics = [*METRICS, *(name for name, is_share in further.items() if is_share)]
    rows: dict[str, list[Row]] = defaultdict(list)
    groups = list(panels(outcomes, ["split", "condition"], "design", settings.seed, grading))
    for where, panel in groups:
        own = examined.filter(**where)
        if stops and where["split"] == "test":
            found = tables_in_waves(panel, own, stops, metrics, further, settings.breakdowns)
        else:
            primary = where == {"split": "test", "condition": BASE}
            found = _of_fixed_size(panel, own, settings, metrics, further, primary)
        found[tables.NOISE] = noise(panel, plan.metric)
        found[tables.FACTORS] = factor_rows(panel, settings.sweeps, plan, stops if where["split"] == "test" else None)
        for table, group in found.items():
            rows[table.name] += [where | row for row in group]
    rows[tables.HEALTH.name] = count_mishaps(examined).to_dicts()
    rows[tables.EFFECTS.name] = list(_effects(outcomes, settings, stops, grading))
    for row in rows[tables.COMPARISONS.name] + rows[tables.SECONDARY.name]:
        row["post_hoc"] |= settings.post_hoc
    every_pair = tables.COMPARISONS.from_rows(rows[tables.COMPARISONS.name] + rows[tables.SECONDARY.name])
    most_items = len(settings.order) if stops else 0
    of_test = {where["condition"]: panel for where, panel in groups if where["split"] == "test"}
    rows[tables.HYPOTHESES.name] = list(hypotheses.evaluate(plan, outcomes, every_pair, floors, of_test, most_items))
    summary_table = tables.SUMMARY.plus({f"{name}_mean": FLOAT for name in further})
    made = [summary_table if table == summary_table else table for table in tables.ANALYSIS]
    if stops:
        rows[tables.STOPPING.name] = list(stopping_rows(stops, outcomes.filter(split="test")))
        rows[tables.LOOKS.name] = list(stops.course.look_rows())
        made += tables.OF_WAVES
    return [(table, table.from_rows(rows[table.name])) for table in made]


def _of_fixed_size(
    panel: Panel,
    examined: pl.DataFrame,
    settings: Settings,
    metrics: Sequence[str],
    further: Collection[str],
    primary: bool,
) -> dict[tables.Table, Iterable[Row]]:
    """Of one split and condition."""
    plan, floors = settings.plan, settings.floors
    unmetered = set(examined.filter("unmetered")["design"])
    ranking = rank(panel, candidates(panel, floors), unmetered, plan.cost)
    summary = {row["design"]: row for row in summarise(panel, plan.metric, further)}
    pairs = compare_designs(panel, plan.metric, plan, floors, primary)
    designs = candidates(panel, floors)
    fit = standings(examined, plan.require, dict.fromkeys(designs, plan.alpha / len(designs)))
    pick = recommend(panel, pairs, examined, ranking, plan, floors, fit)
    for design in designs:
        summary[design] |= fit.row(design)
        summary[design] |= {"cost_known": design in ranking.costs, "chance": pick["chances"].get(design)}
    others = [m for m in metrics if m != plan.metric and panel.is_whole(m)]
    return {
        tables.SUMMARY: summary.values(),
        tables.COMPARISONS: [pair | {"dominant": dominant(pair, summary)} for pair in pairs],
        tables.SECONDARY: [row for m in others for row in compare_designs(panel, m, plan, floors, primary=False)],
        tables.RECOMMENDATION: [pick],
        tables.BREAKDOWNS: break_down(panel, plan.metric, settings.breakdowns),
        tables.JUDGE: judge_errors(panel, plan.metric, designs),
    }


def _effects(outcomes: pl.DataFrame, settings: Settings, stops: Stops | None, grading: Grading) -> Iterator[Row]:
    """Each design under a condition against itself under `base`. A condition's designs are one family."""
    for (split, condition), group in outcomes.group_by("split", "condition", maintain_order=True):
        base = outcomes.filter(split=split, condition=BASE)
        if condition == BASE:
            continue
        both = panels(pl.concat([base, group]), ["design"], "condition", settings.seed, grading)
        own = [(where, panel) for where, panel in both if len(panel.arms) == 2]
        if stops and split == "test":
            looks = [(panel, stops.look(where["design"])) for where, panel in own]
            family = [tested_pair(panel, 0, 1, look, len(own), stops) for panel, look in looks]
        else:
            family = compare_family([(panel, 0, 1) for _, panel in own], settings.plan.metric, settings.plan)
        missed = set(group.filter(pl.col("mishaps").str.contains(CONDITION_MISSED))["design"])
        for (where, _), row in zip(own, family, strict=True):
            if where["design"] in missed and row["verdict"] not in ("a_better", "b_better"):
                row["verdict"] = NOT_APPLIED
            yield {"split": split, "condition": condition, **where, **row}
