"""The recommendation of one condition of a study in waves, and whether it is robust."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from math import inf

import polars as pl

from bakeoff.analysis.choice import Choice
from bakeoff.analysis.costs import Ranking
from bakeoff.analysis.panel import Panel
from bakeoff.analysis.recommendation import candidates, other_ways, robustness
from bakeoff.analysis.waves.course import Course
from bakeoff.analysis.waves.rule import Rule
from bakeoff.analysis.waves.stops import Stops, places
from bakeoff.core.tables import KEY, Row
from bakeoff.study.config import BASE

# Not the metric's own column: `correct` must stay as it is, since it tells which episodes were unmetered.
_SCORE = "score had it gone the other way"


def recommend(whole: Panel, examined: pl.DataFrame, ranking: Ranking, stops: Stops) -> Row:
    """Only `base` is looked at. Another condition gets its most accurate design of the last wave, not established."""
    designs, is_base = candidates(whole, stops.floors), whole.outcomes["condition"][0] == BASE
    leader = partial(_leader, designs=designs, costs=ranking.costs, stops=stops)
    choice = _of_course(stops.course) if is_base else leader(whole.outcomes, stops.plan.metric)
    worlds = other_ways(examined, _SCORE, [name for name in designs if name != choice.design])
    others = (
        _of_course(_replay(world, whole.outcomes, stops)) if is_base else leader(world, _SCORE) for world in worlds
    )
    return asdict(choice) | {"cost": ranking.measure} | robustness(choice, others, examined, ranking)


def _by_accuracy(scores: Mapping[str, float], costs: Mapping[str, float]) -> list[str]:
    return sorted(scores, key=lambda name: (-round(scores[name], 9), costs.get(name, inf), name))


def _of_course(course: Course) -> Choice:
    """Where the data end before the looks do, the pick may yet be a design that is still a candidate."""
    last = course.last
    totals, _ = course.evidence.totals(last.ran, last.items)
    scores = dict(zip(last.ran, totals.sum(axis=1).tolist(), strict=True))
    ranked = _by_accuracy(scores, course.evidence.costs(last.ran, last.items))
    if last.running:
        return Choice(next(name for name in ranked if name not in last.decided))
    design = last.pick or ranked[0]
    losses = {
        rival: last.cleared.get((design, rival), min(course.last_of(design, rival).bounds[design, rival], 1.0))
        for rival in course.rule.designs
        if rival != design
    }
    rival = max(losses, key=losses.__getitem__)
    return Choice(design, bool(last.pick), losses[rival], rival, None if last.pick else ranked[1])


def _leader(
    outcomes: pl.DataFrame, metric: str, designs: Sequence[str], costs: Mapping[str, float], stops: Stops
) -> Choice:
    latest = max(stops.look(name).number for name in designs)
    ran = [name for name in designs if stops.look(name).number == latest]
    questions = outcomes.filter(pl.col("design").is_in(ran)).group_by("design", "question_id").agg(pl.mean(metric))
    first, *rest = _by_accuracy(dict(questions.group_by("design").agg(pl.mean(metric)).rows()), costs)
    return Choice(first, runner_up=next(iter(rest), None))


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
