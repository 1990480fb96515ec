"""The recommendation of one split and condition: the choice, whether it is robust, and what would settle it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict

import numpy as np
import polars as pl

from bakeoff.analysis.choice import Choice, choose, has_any_right
from bakeoff.analysis.comparisons import winners, wins_in
from bakeoff.analysis.costs import Ranking, lacks_prices
from bakeoff.analysis.intervals import Floats
from bakeoff.analysis.panel import Panel
from bakeoff.analysis.settling import items_to_settle
from bakeoff.core.health import SPOILING, VOIDING
from bakeoff.core.tables import KEY, Row
from bakeoff.study.analysis_plan import AnalysisPlan


def candidates(panel: Panel, floors: frozenset[str]) -> list[str]:
    return [name for name in panel.arms if name not in floors] or panel.arms


def totals_of(panel: Panel, metric: str, floors: frozenset[str]) -> dict[str, Floats]:
    designs = candidates(panel, floors)
    return dict(zip(designs, panel.totals(metric, designs), strict=True))


def recommend(
    panel: Panel,
    pairs: Sequence[Row],
    examined: pl.DataFrame,
    ranking: Ranking,
    plan: AnalysisPlan,
    floors: frozenset[str],
) -> Row:
    """`examined` is what analysis.health.examine gives for this split and condition. The row has `chances` too."""
    totals = totals_of(panel, plan.metric, floors)
    choice = choose(totals, panel.sizes, ranking.costs, wins_in(pairs), plan)
    row = asdict(choice) | {"cost": ranking.measure}
    if not choice.established and choice.chances:
        row["items_needed"] = items_to_settle(np.array(list(totals.values())), panel.sizes, plan)
    others = (
        choose(totals_of(world, plan.metric, floors), world.sizes, ranking.costs, winners(world, plan, floors), plan)
        for outcomes in other_ways(examined, plan.metric, [name for name in totals if name != choice.design])
        for world in [Panel(outcomes, "design", panel.seed)]
    )
    return row | robustness(choice, others, panel, examined, ranking, plan)


def robustness(
    choice: Choice, others: Iterable[Choice], panel: Panel, examined: pl.DataFrame, ranking: Ranking, plan: AnalysisPlan
) -> Row:
    """`others` are the choices that the outcomes of `other_ways` give."""

    def differs(other: Choice) -> bool:
        return other.design != choice.design or (choice.established and not other.established)

    other = next(filter(differs, others), None)
    unmetered = examined.filter(design=choice.design)["unmetered"].any()
    # No price could make a pick of a design that is all but surely a margin behind.
    cost_matters = any(chance >= plan.alpha for name, chance in choice.chances.items() if name != choice.design)
    doubts = {
        "spoiled": other is not None,
        "replay_mismatch": examined["replay_mismatch"].any(),
        "nothing_right": not has_any_right(panel.scores(plan.metric)[:, panel.arms.index(choice.design)]),
        "unknown_cost": unmetered or (ranking.measure is not None and choice.design not in ranking.costs),
        "no_prices": cost_matters and plan.cost == "auto" and lacks_prices(panel.outcomes, ranking),
    }
    doubt = next((name for name, found in doubts.items() if found), None)
    return {"robust": doubt is None, "doubt": doubt, "alternative": other and other.design}


def other_ways(examined: pl.DataFrame, metric: str, rivals: Sequence[str]) -> Iterator[pl.DataFrame]:
    """The outcomes, had the spoiled episodes gone against the pick.

    Together the rivals are the likeliest to leave it behind, and each by itself the likeliest to take its place.
    """
    might_rise = pl.any_horizontal(SPOILING) & (~pl.col("correct") | pl.col("missing"))
    might_fall = pl.any_horizontal(VOIDING)
    if not rivals or not examined.select((might_rise | might_fall | ~pl.col("analysed")).any()).item():
        return
    rising = set(examined.filter(might_rise)["design"])
    alone = [[name] for name in rivals if name in rising and len(rivals) > 1]
    for favoured in (rivals, *alone):
        lucky = pl.col("design").is_in(list(favoured))
        score = pl.when(lucky & might_rise).then(1.0).when(~lucky & might_fall).then(0.0).otherwise("score")
        yield examined.select(*KEY, "item_id", score.fill_null(0.0).alias(metric))
