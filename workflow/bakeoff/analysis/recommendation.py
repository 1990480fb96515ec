"""The recommendation of one split and condition: the choice, whether it is robust, and what would settle it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict

import numpy as np
import polars as pl

from bakeoff.analysis.choice import Choice, choose
from bakeoff.analysis.comparisons import winners, wins_in
from bakeoff.analysis.costs import Ranking
from bakeoff.analysis.intervals import Floats
from bakeoff.analysis.panel import Panel
from bakeoff.analysis.settling import items_to_settle
from bakeoff.core.health import SPOILING, VOIDING
from bakeoff.core.tables import KEY, Row
from bakeoff.study.analysis_plan import AnalysisPlan


def candidates(panel: Panel, floors: frozenset[str]) -> list[str]:
    return [name for name in panel.arms if name not in floors] or panel.arms


def _totals(panel: Panel, metric: str, floors: frozenset[str]) -> dict[str, Floats]:
    scores = panel.questions(metric)
    assert scores is not None
    return {name: panel.item_sums(scores[:, panel.arms.index(name)]) for name in candidates(panel, floors)}


def recommend(
    panel: Panel,
    pairs: Sequence[Row],
    examined: pl.DataFrame,
    ranking: Ranking,
    plan: AnalysisPlan,
    floors: frozenset[str],
) -> Row:
    """`examined` is what analysis.health.examine gives for this split and condition."""
    totals = _totals(panel, plan.metric, floors)
    choice = choose(totals, panel.sizes, ranking.costs, wins_in(pairs), plan)
    row = asdict(choice) | {"cost": ranking.measure}
    if not choice.established and len(totals) > 1:
        row["items_needed"] = items_to_settle(np.array(list(totals.values())), panel.sizes, plan)
    others = (
        choose(_totals(world, plan.metric, floors), world.sizes, ranking.costs, winners(world, plan, floors), plan)
        for outcomes in other_ways(examined, plan.metric, [name for name in totals if name != choice.design])
        for world in [Panel(outcomes, "design", panel.seed)]
    )
    return row | robustness(choice, others, examined, ranking)


def robustness(choice: Choice, others: Iterable[Choice], examined: pl.DataFrame, ranking: Ranking) -> Row:
    """`others` are the choices that the outcomes of `other_ways` give."""

    def differs(other: Choice) -> bool:
        return other.design != choice.design or (choice.established and not other.established)

    other = next(filter(differs, others), None)
    unmetered = examined.filter(design=choice.design)["unmetered"].any()
    doubts = {
        "spoiled": other is not None,
        "replay_mismatch": examined["replay_mismatch"].any(),
        "unknown_cost": unmetered or (ranking.measure is not None and choice.design not in ranking.costs),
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
