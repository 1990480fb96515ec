"""The tables of one condition of the test split, where designs stopped after unlike numbers of items."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from itertools import combinations

import polars as pl

from bakeoff.analysis.costs import Ranking, mean_costs, rank
from bakeoff.analysis.panel import Panel
from bakeoff.analysis.recommendation import candidates
from bakeoff.analysis.summary import break_down, summarise
from bakeoff.analysis.waves.contrasts import described, judged
from bakeoff.analysis.waves.recommendation import recommend
from bakeoff.analysis.waves.stops import Stops
from bakeoff.core import tables
from bakeoff.core.tables import Row, Table
from bakeoff.study.config import BASE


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
    summary = []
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
        pair = label | judged(panel, a, b, look, families[floorless], stops, from_looks=tested)
        pair["family"] = "primary" if tested and group == "planned" else "secondary"
        # No `dominant`: it takes "not shown to be worse" for "no worse", which favours a design that stopped early.
        pairs.append(pair)
        for metric in others:
            post_hoc = {"post_hoc": group == "unplanned" or metric not in plan.secondary}
            secondary.append(label | post_hoc | described(panel, metric, a, b, look, stops))

    intervals = {design: partial(stops.accuracy_interval, look) for design, look in looks.items()}
    pick = recommend(whole, examined, Ranking(measure, costs), stops)
    return {
        tables.SUMMARY: [row | {"chance": pick["chances"].get(row["design"])} for row in summary],
        tables.COMPARISONS: pairs,
        tables.SECONDARY: sorted(secondary, key=lambda row: others.index(row["metric"])),
        tables.RECOMMENDATION: [pick],
        tables.BREAKDOWNS: break_down(whole, plan.metric, breakdowns, intervals),
    }
