"""The recommendation of one condition of a study in waves, and whether it is robust."""

from dataclasses import asdict, dataclass, replace

import polars as pl

from bakeoff.analysis.choice import Choice, advise
from bakeoff.analysis.costs import Ranking
from bakeoff.analysis.panel import Panel
from bakeoff.analysis.recommendation import candidates, other_ways, robustness, totals_of
from bakeoff.analysis.waves.course import Course
from bakeoff.analysis.waves.rule import Rule
from bakeoff.analysis.waves.stops import Stops, places
from bakeoff.core.tables import KEY, Row
from bakeoff.study.config import BASE

# Not the metric's own column: `correct` must stay as it is, since it tells which episodes were unmetered.
_SCORE = "score had it gone the other way"


def recommend(whole: Panel, examined: pl.DataFrame, ranking: Ranking, stops: Stops) -> Row:
    """Only `base` is looked at, so another condition gets advice alone. The row has `chances` too."""
    plan, is_base = stops.plan, whole.outcomes["condition"][0] == BASE

    def chosen(panel: Panel, metric: str, course: Course | None) -> Choice:
        advice = advise(totals_of(panel, metric, stops.floors), panel.sizes, ranking.costs, plan.margin)
        # Where the data end before the looks do, a cheaper design may yet take the pick's place.
        return _of_course(course, advice) if course and advice.chances and not course.last.running else advice

    choice = chosen(whole, plan.metric, stops.course if is_base else None)
    rivals = [name for name in candidates(whole, stops.floors) if name != choice.design]
    others = (
        chosen(Panel(world, "design", whole.seed), _SCORE, _replay(world, whole.outcomes, stops) if is_base else None)
        for world in other_ways(examined, _SCORE, rivals)
    )
    return asdict(choice) | {"cost": ranking.measure} | robustness(choice, others, whole, examined, ranking, plan)


def _of_course(course: Course, advice: Choice) -> Choice:
    last = course.last
    choice = Choice(last.pick, established=True, chances=advice.chances) if last.pick else advice
    design = choice.design
    losses = {
        rival: last.cleared.get((design, rival), min(course.last_of(design, rival).bounds[design, rival], 1.0))
        for rival in course.rule.designs
        if rival != design
    }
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
