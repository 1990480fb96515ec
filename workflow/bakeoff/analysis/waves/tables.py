"""The tables of one condition of the test split, where designs stopped after unlike numbers of items.

Two designs are compared on the items that both ran, with repeated intervals (Jennison and Turnbull 1989).
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import combinations

import polars as pl

from bakeoff.analysis.comparisons import contrast
from bakeoff.analysis.panel import Panel, Ranking, cost_ratios, mean_costs, rank
from bakeoff.analysis.recommendation import Choice, adverse_outcomes, advise, candidates, robustness, totals_of
from bakeoff.analysis.requirements import Standings, standings
from bakeoff.analysis.summary import break_down, summarise
from bakeoff.analysis.waves.course import Course, Stops, places
from bakeoff.analysis.waves.rule import Look, Rule
from bakeoff.core import tables
from bakeoff.core.tables import KEY, Row, Table
from bakeoff.study.config import BASE

_OF_FIXED_SIZE = dict.fromkeys(("p_mcnemar", "p_item", "p_bound"))


def _measured(panel: Panel, metric: str, a: int, b: int, look: Look, stops: Stops) -> Row:
    row = contrast(panel, metric, a, b, stops.plan) | cost_ratios(panel, a, b)
    ends = stops.difference_interval(look, panel.leads(metric, a, b), panel.sizes)
    return row | {"difference_low": ends[0], "difference_high": ends[1]}


def _untested_pair(panel: Panel, metric: str, a: int, b: int, look: Look, stops: Stops) -> Row:
    """Arm b minus arm a, with no verdict."""
    untested = dict.fromkeys(("equivalence_low", "equivalence_high"))
    return _measured(panel, metric, a, b, look, stops) | _OF_FIXED_SIZE | untested


def tested_pair(panel: Panel, a: int, b: int, look: Look, family: int, stops: Stops, from_looks: bool = False) -> Row:
    """Arm b minus arm a on the plan's metric, as one of a `family` of that many pairs.

    A pair that the looks did not test is tested once, at the level of the look where it stopped. A test at every look
    would keep to alpha, so this one does, however the stop depends on the pair's own scores.
    """
    plan = stops.plan
    row = _measured(panel, plan.metric, a, b, look, stops)
    sums, level = panel.leads(plan.metric, a, b), plan.alpha / family / 2
    row["corrected_low"], row["corrected_high"] = stops.difference_interval(look, sums, panel.sizes, level)
    low, high = stops.difference_interval(look, sums, panel.sizes, plan.alpha)
    if from_looks:
        pair = panel.arms[a], panel.arms[b]
        a_wins, b_wins = pair in look.better, pair[::-1] in look.better
    else:
        differs = row["p_item"] / 2 <= stops.tail(level, look)
        if stops.course.rule.is_lopsided:
            differs &= not row["corrected_low"] <= 0 <= row["corrected_high"]
        a_wins, b_wins = differs and row["difference"] < 0, differs and row["difference"] > 0
    if a_wins != b_wins:
        verdict = "a_better" if a_wins else "b_better"
    else:
        verdict = "equivalent" if -plan.margin < low and high < plan.margin else "inconclusive"
    tested = {"equivalence_low": low, "equivalence_high": high, "verdict": verdict, "family_size": family}
    return row | _OF_FIXED_SIZE | tested


# Not the metric's own column: `correct` must stay as it is, since it tells which episodes were unmetered.
_SCORE = "score had it gone the other way"


def _recommend(whole: Panel, examined: pl.DataFrame, ranking: Ranking, stops: Stops, fit: Standings) -> Row:
    """Only `base` is looked at, so another condition gets advice alone. The row has `chances` too."""
    plan, is_base = stops.plan, whole.outcomes["condition"][0] == BASE

    def chosen(panel: Panel, metric: str, course: Course | None) -> Choice:
        totals = totals_of(panel, metric, stops.floors | fit.no_rivals)
        advice = advise(totals, panel.sizes, ranking.costs, plan.margin, unlikely=fit.unlikely)
        is_choice = advice.chances or fit.no_rivals
        # Where the data end before the looks do, a cheaper design may yet take the pick's place.
        return _of_course(course, advice, fit) if course and is_choice and not course.last.running else advice

    choice = chosen(whole, plan.metric, stops.course if is_base else None)
    rivals = [name for name in candidates(whole, stops.floors | fit.no_rivals) if name != choice.design]
    others = (
        chosen(Panel(world, "design", whole.seed), _SCORE, _replay(world, whole.outcomes, stops) if is_base else None)
        for world in adverse_outcomes(examined, _SCORE, rivals)
    )
    return asdict(choice) | {"cost": ranking.measure} | robustness(choice, others, whole, examined, ranking, plan)


def _of_course(course: Course, advice: Choice, fit: Standings) -> Choice:
    """A pick that ran on as a rival must still meet the requirements where it stopped."""
    last, choice = course.last, advice
    if last.pick and last.pick not in fit.not_met:
        choice = Choice(last.pick, established=True, chances=advice.chances)
    design = choice.design
    losses = {
        rival: last.cleared.get((design, rival), min(course.last_of(design, rival).bounds[design, rival], 1.0))
        for rival in course.rule.designs
        if rival != design and rival not in fit.no_rivals
    }
    if not losses:
        return choice
    rival = max(losses, key=losses.__getitem__)
    return replace(choice, max_loss=losses[rival], loss_against=rival)


@dataclass(frozen=True)
class _Widened(Rule):
    """The same looks, each with the items that were left out before it."""

    counts: tuple[int, ...] = ()

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.counts


def _replay(world: pl.DataFrame, outcomes: pl.DataFrame, stops: Stops) -> Course:
    rule = stops.course.rule
    found = places(stops.course.order, world["item_id"].unique(), rule.seed)
    counts = tuple(sum(place < size for place in found.values()) for size in rule.sizes)
    widened = _Widened(rule.designs, len(found), rule.margin, rule.alpha, rule.seed, rule.item_sizes, counts=counts)
    with_costs = world.join(outcomes.drop("item_id"), on=KEY, how="left")
    order = sorted(found, key=found.__getitem__)
    return Course.of(with_costs, order, widened, stops.plan.model_copy(update={"metric": _SCORE}))


def tables_in_waves(
    whole: Panel,
    examined: pl.DataFrame,
    stops: Stops,
    metrics: Sequence[str],
    further: Collection[str],
    breakdowns: Sequence[str],
) -> dict[Table, Iterable[Row]]:
    """`whole` is ragged, so each statistic takes the panel of a look: the designs that ran it, on its items."""
    plan, floors, is_base = stops.plan, stops.floors, whole.outcomes["condition"][0] == BASE
    looks = {design: stops.look(design) for design in whole.arms}
    ends = {look.number: look for look in looks.values()}
    panels = {n: Panel(stops.first(whole.outcomes, look), "design", whole.seed) for n, look in ends.items()}
    summaries = {
        n: {
            row["design"]: row
            for row in summarise(panel, plan.metric, further, partial(stops.accuracy_interval, ends[n]))
        }
        for n, panel in panels.items()
    }
    unmetered, designs = set(examined.filter("unmetered")["design"]), candidates(whole, floors)
    measure = (
        stops.course.evidence.measure if is_base else rank(panels[min(ends)], designs, unmetered, plan.cost).measure
    )
    costs: dict[str, float] = {}
    summary: list[Row] = []
    for design, look in looks.items():
        if measure and design in designs and design not in unmetered:
            costs |= mean_costs(panels[look.number], measure, [design])
        known = {"cost_known": design in costs if design in designs else None}
        summary.append(summaries[look.number][design] | known | dict.fromkeys(("accuracy_cp_low", "accuracy_cp_high")))

    others = [m for m in metrics if m != plan.metric and whole.is_whole(m)]
    families = Counter(floors.isdisjoint(pair) for pair in combinations(whole.arms, 2))
    pairs: list[Row] = []
    secondary: list[Row] = []
    for names in combinations(whole.arms, 2):
        look, floorless, group = stops.look(*names), floors.isdisjoint(names), plan.group_of(*names, floors)
        panel, tested = panels[look.number], is_base and floorless
        a, b = map(panel.arms.index, names)
        label = {"design_a": names[0], "design_b": names[1], "family": "secondary", "post_hoc": group == "unplanned"}
        pair = label | tested_pair(panel, a, b, look, families[floorless], stops, from_looks=tested)
        pair["family"] = "primary" if tested and group == "planned" else "secondary"
        # No `dominant`: it takes "not shown to be worse" for "no worse", which favours a design that stopped early.
        pairs.append(pair)
        for metric in others:
            post_hoc = {"post_hoc": group == "unplanned" or metric not in plan.secondary}
            secondary.append(label | post_hoc | _untested_pair(panel, metric, a, b, look, stops))

    intervals = {design: partial(stops.accuracy_interval, look) for design, look in looks.items()}
    tails = {design: stops.course.rule.requirement_tail(looks[design].number) for design in designs}
    fit = standings(examined, plan.require, tails)
    summary = [row | fit.row(row["design"]) for row in summary]
    pick = _recommend(whole, examined, Ranking(measure, costs), stops, fit)
    return {
        tables.SUMMARY: [row | {"chance": pick["chances"].get(row["design"])} for row in summary],
        tables.COMPARISONS: pairs,
        tables.SECONDARY: sorted(secondary, key=lambda row: others.index(row["metric"])),
        tables.RECOMMENDATION: [pick],
        tables.BREAKDOWNS: break_down(whole, plan.metric, breakdowns, intervals),
    }
