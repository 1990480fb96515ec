"""The course of a study in waves: the rule applied to its outcomes, look by look.

`Course` holds the looks. `Stops` says where each design of a finished study stopped, and so which items and which
level speak of it. `stopping_rows` sets what each spent against what the full size would have taken.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import polars as pl

from bakeoff.analysis.intervals import Floats, Interval, both_ways, korn_graubard
from bakeoff.analysis.panel import Panel, mean_costs, rank, without_false_zeros
from bakeoff.analysis.requirements import NO_REQUIREMENTS, Standings, standings
from bakeoff.analysis.summary import examine
from bakeoff.analysis.waves.rule import Look, Pair, Rule, follow
from bakeoff.core.errors import BakeoffError
from bakeoff.core.tables import Row
from bakeoff.study.analysis_plan import AnalysisPlan, wave_order
from bakeoff.study.config import BASE


def rule_of(plan: AnalysisPlan, designs: Sequence[str], items: int, seed: int, item_sizes: Sequence[int] = ()) -> Rule:
    """`designs` are those that call a model. They are sorted, so that the order of a table's rows decides nothing.

    `item_sizes` are the numbers of questions of all the planned items.
    """
    if len(designs) < 2:
        raise BakeoffError("waves choose among designs, so they need at least two that call a model")
    return Rule(tuple(sorted(designs)), items, plan.margin, plan.alpha, seed, tuple(item_sizes))


class TableEvidence:
    """Each answer rests on the asked items alone, so a look is the same whatever the table holds beyond them."""

    def __init__(self, outcomes: pl.DataFrame, order: Sequence[str], rule: Rule, plan: AnalysisPlan) -> None:
        """`outcomes` are of one split and condition."""
        places = pl.DataFrame({"item_id": order}, {"item_id": pl.String}).with_row_index("wave_place")
        self._outcomes = outcomes.filter(pl.col("design").is_in(rule.designs)).join(places, on="item_id")
        self._rule, self._plan = rule, plan
        self._panels: dict[tuple[frozenset[str], int], Panel] = {}

    @property
    def have(self) -> dict[str, int]:
        """The number of items that each design has run, from the first on without a gap."""
        places = self._outcomes.group_by("design").agg(pl.col("wave_place").unique().sort())
        run = {design: sum(place == n for n, place in enumerate(found)) for design, found in places.rows()}
        return {design: run.get(design, 0) for design in self._rule.designs}

    def _panel(self, designs: Sequence[str], items: int) -> Panel:
        if (key := (frozenset(designs), items)) not in self._panels:
            rows = self._outcomes.filter(pl.col("design").is_in(designs), pl.col("wave_place") < items)
            rows = without_false_zeros(rows, ()).sort("design", "question_id", "repeat")
            self._panels[key] = Panel(rows, "design", self._rule.seed)
        return self._panels[key]

    def totals(self, designs: Sequence[str], items: int) -> tuple[Floats, Floats]:
        panel = self._panel(designs, items)
        return panel.totals(self._plan.metric, designs), panel.sizes

    def equal_repeats(self, pair: Pair, items: int) -> bool:
        first, second = self._panel(pair, items).repeats.T
        return bool((first == second).all())

    def _metered(self, panel: Panel) -> list[str]:
        examined = examine(panel.outcomes, panel.outcomes.clear(), self._plan.metric, frozenset())
        return [name for name in panel.arms if name not in examined.filter("unmetered")["design"]]

    @cached_property
    def measure(self) -> str | None:
        """Of cost. The first wave, which every design runs, settles it."""
        panel = self._panel(self._rule.designs, self._rule.sizes[0])
        return rank(panel, self._metered(panel), (), self._plan.cost).measure

    def costs(self, designs: Sequence[str], items: int) -> Mapping[str, float]:
        panel = self._panel(designs, items)
        return mean_costs(panel, self.measure, self._metered(panel)) if self.measure else {}

    def standings(self, designs: Sequence[str], look: int) -> Standings:
        if not self._plan.require:
            return NO_REQUIREMENTS
        outcomes = self._panel(designs, self._rule.sizes[look - 1]).outcomes
        examined = examine(outcomes, outcomes.clear(), self._plan.metric, frozenset())
        return standings(examined, self._plan.require, dict.fromkeys(designs, self._rule.requirement_tail(look)))


@dataclass(frozen=True)
class Course:
    """The looks that a table allows."""

    rule: Rule
    order: Sequence[str]
    evidence: TableEvidence
    looks: Sequence[Look]

    @classmethod
    def of(cls, outcomes: pl.DataFrame, order: Sequence[str], rule: Rule, plan: AnalysisPlan) -> "Course":
        evidence = TableEvidence(outcomes, order, rule, plan)
        return cls(rule, order, evidence, list(follow(rule, evidence, evidence.have)))

    @property
    def last(self) -> Look:
        return self.looks[-1] if self.looks else self.rule.start

    def last_of(self, *designs: str) -> Look:
        """The last look that all these ran. A floor runs to the end."""
        tested = set(designs) & set(self.rule.designs)
        return next(look for look in reversed(self.looks) if tested <= set(look.ran))

    def stopping_rows(self) -> Iterator[Row]:
        """Of a course that has ended."""
        for design in self.rule.designs:
            look, (decided, reason) = self.last_of(design), self.last.decided[design]
            yield {
                "design": design,
                "items": look.items,
                "look": look.number,
                "reason": reason,
                "decided_look": decided,
                "max_items": self.rule.most_items,
                "looks": len(self.rule.sizes),
            }

    def look_rows(self) -> Iterator[Row]:
        for look in self.looks:
            for pair, bound in look.bounds.items():
                yield {
                    "look": look.number,
                    "items": look.items,
                    "design": pair[0],
                    "rival": pair[1],
                    "bound": bound,
                    "cleared": pair in look.cleared,
                    "better": pair in look.better,
                }


_REPORTED = 0.025
"""The chance, over all looks, that one end of a reported interval errs."""

_OTHER_PATH = (
    "so there is no verdict. The episodes were chosen by other looks than these scores give: check that the plan and "
    "the seed are the study's own, and that the scorer gives an answer the same score each time"
)


def places(order: Sequence[str], items: Iterable[str], seed: int) -> dict[str, int]:
    """Each item's place in the order. One of `items` that was left out of it goes with the next that was not."""
    known = {item: place for place, item in enumerate(order)}
    merged = wave_order([*order, *items], seed)
    before = accumulate((item in known for item in merged), initial=0)
    return {item: known.get(item, min(n, len(order) - 1)) for item, n in zip(merged, before, strict=False)}


@dataclass(frozen=True)
class Stops:
    course: Course
    """It has ended."""
    plan: AnalysisPlan
    floors: frozenset[str]

    @classmethod
    def of(
        cls,
        test: pl.DataFrame,
        order: Sequence[str],
        plan: AnalysisPlan,
        floors: frozenset[str],
        seed: int,
        item_sizes: Sequence[int],
    ) -> "Stops":
        """`test` are the outcomes of the test split."""
        base = test.filter(condition=BASE)
        designs = set(test["design"]) - floors
        if lacking := sorted(designs - set(base["design"])):
            raise BakeoffError(f'waves are decided under the condition "{BASE}", where {lacking[0]} has no episode')
        course = Course.of(base, order, rule_of(plan, list(designs), len(order), seed, item_sizes), plan)
        if running := course.last.running:
            needed, have = course.rule.sizes[course.last.number], course.evidence.have
            short = min(running, key=have.__getitem__)
            raise BakeoffError(
                f"look {course.last.number + 1} of the waves needs the first {needed:,} items of {short}, "
                f"which has run {have[short]:,}, {_OTHER_PATH}"
            )
        return cls(course, plan, floors)

    def look(self, *designs: str) -> Look:
        return self.course.last_of(*designs)

    def tail(self, level: float, look: Look) -> float:
        """Bounds at this level hold at all looks at once, so it does not matter why the data end at this one."""
        return self.course.rule.tail(level, look.number)

    def accuracy_interval(self, look: Look, sums: Floats, sizes: Floats) -> Interval:
        pseudo = float(self.course.rule.moments(sums, sizes).pseudo)
        return korn_graubard(sums, sizes, 1 - 2 * self.tail(_REPORTED, look), pseudo)

    def difference_interval(self, look: Look, sums: Floats, sizes: Floats, level: float = _REPORTED) -> Interval:
        return both_ways(self.course.rule.moments(sums, sizes), self.tail(level, look))

    def first(self, outcomes: pl.DataFrame, look: Look) -> pl.DataFrame:
        """The designs that ran this look, on its items."""
        designs = [name for name in outcomes["design"].unique() if self.look(name).number >= look.number]
        return outcomes.filter(
            pl.col("design").is_in(designs), pl.col("item_id").is_in(self.course.order[: look.items])
        )

    def cut(self, episodes: pl.DataFrame) -> pl.DataFrame:
        """Without the test items that come after a design's last look."""
        test = episodes.filter(split="test")
        reach = {name: self.look(name).items for name in test["design"].unique()}
        found = places(self.course.order, test["item_id"].unique(), self.course.rule.seed)
        place = pl.col("item_id").replace_strict(found, default=0, return_dtype=pl.Int64)
        given = place < pl.col("design").replace_strict(reach, default=0, return_dtype=pl.Int64)
        return episodes.filter((pl.col("split") != "test") | given)

    def refuse_other_items(self, test: pl.DataFrame) -> None:
        asked = test.select("item_id", "question_id").unique()
        for (condition, design), own in test.group_by("condition", "design", maintain_order=True):
            look, items = self.look(design), set(own["item_id"])
            due = self.course.order[: look.items]
            questions = asked.filter(pl.col("item_id").is_in(due)).height
            if items != set(due) or own["question_id"].n_unique() != questions:
                under = "" if condition == BASE else f" under {condition}"
                raise BakeoffError(
                    f"the waves stop {design} after the first {look.items:,} items, but its {len(items):,} items"
                    f"{under} are not just those with all their questions, {_OTHER_PATH}"
                )


def _spent(test: pl.DataFrame, design: str, measure: str | None) -> tuple[int, float | None]:
    """Episodes, and their cost. One with no cost counts as the mean of the others."""
    own = test.filter(design=design)
    return own.height, own.select(pl.col(measure).mean() * pl.len()).item() if measure else None


def stopping_rows(stops: Stops, test: pl.DataFrame, full: pl.DataFrame | None = None) -> Iterator[Row]:
    """Over all conditions. Without the outcomes of the `full` size, the items not run are taken to be like the rest."""
    evidence = stops.course.evidence
    for row in stops.course.stopping_rows():
        design, scale = row["design"], row["max_items"] / row["items"]
        measure = evidence.measure if evidence.costs([design], row["items"]) else None
        episodes, cost = _spent(test, design, measure)
        estimate = round(episodes * scale), cost and cost * scale
        episodes_full, cost_full = estimate if full is None else _spent(full, design, measure)
        yield row | {
            "episodes": episodes,
            "episodes_full": episodes_full,
            "cost": evidence.measure,
            "cost_spent": cost,
            "cost_full": cost_full,
        }
