"""Where each design of a finished study in waves stopped, and so which items and which level speak of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

import polars as pl

from bakeoff.analysis.bound import both_ways
from bakeoff.analysis.intervals import Floats, Interval, korn_graubard
from bakeoff.analysis.waves.course import Course, rule_of
from bakeoff.analysis.waves.rule import Look
from bakeoff.core.errors import BakeoffError
from bakeoff.study.analysis_plan import AnalysisPlan
from bakeoff.study.config import BASE
from bakeoff.study.wave_order import wave_order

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
