"""The looks of a table of outcomes, and the tables that record them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from bakeoff.analysis.costs import mean_costs, rank, without_false_zeros
from bakeoff.analysis.health import examine
from bakeoff.analysis.intervals import Floats
from bakeoff.analysis.panel import Panel
from bakeoff.analysis.waves.rule import Look, Pair, Rule, follow
from bakeoff.core.errors import BakeoffError
from bakeoff.core.tables import Row
from bakeoff.study.analysis_plan import AnalysisPlan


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
