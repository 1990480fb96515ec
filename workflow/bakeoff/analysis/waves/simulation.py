"""Seeded studies, drawn from a pilot or from rates and put through the rule itself."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bakeoff.analysis.intervals import Floats
from bakeoff.analysis.paired import Rates
from bakeoff.analysis.panel import Panel, rank
from bakeoff.analysis.requirements import NO_REQUIREMENTS, Standings
from bakeoff.analysis.summary import examine
from bakeoff.analysis.waves.rule import Look, Pair, Rule, follow


@dataclass(frozen=True)
class Sample:
    """The rule's evidence as arrays, with a row a design and a column an item."""

    designs: tuple[str, ...]
    scores: Floats
    """Each item's total, repeats averaged."""
    sizes: Floats
    bills: Floats
    """Each item's total cost; NaN for a design whose cost is unknown."""
    uneven: frozenset[Pair] = frozenset()
    """The pairs with unlike numbers of repeats, in both orders."""

    def totals(self, designs: Sequence[str], items: int) -> tuple[Floats, Floats]:
        return self.scores[[self.designs.index(name) for name in designs], :items], self.sizes[:items]

    def equal_repeats(self, pair: Pair, items: int) -> bool:
        return pair not in self.uneven

    def costs(self, designs: Sequence[str], items: int) -> Mapping[str, float]:
        means = dict(zip(self.designs, self.bills[:, :items].sum(axis=1) / self.sizes[:items].sum(), strict=True))
        return {name: means[name] for name in designs if not np.isnan(means[name])}

    def standings(self, designs: Sequence[str], look: int) -> Standings:
        return NO_REQUIREMENTS

    @property
    def is_priced(self) -> bool:
        return not np.isnan(self.bills[:, 0]).any()

    def spent(self, items: Mapping[str, int]) -> float:
        """By each design on its number of items. Unless all have a cost, each question put to a design counts one."""
        bills = self.bills if self.is_priced else np.broadcast_to(self.sizes, self.scores.shape)
        return float(sum(bills[self.designs.index(name), :count].sum() for name, count in items.items()))

    def resampled(self, random: np.random.Generator, items: int) -> "Sample":
        drawn = random.integers(len(self.sizes), size=items)
        return replace(self, scores=self.scores[:, drawn], sizes=self.sizes[drawn], bills=self.bills[:, drawn])


Draw = Callable[[np.random.Generator, int], Sample]
"""Gives a study of that many items."""


def pilot_sample(panel: Panel, metric: str, cost: str) -> tuple[Sample, str | None]:
    """With the measure of cost. A question without a cost gets its design's mean."""
    examined = examine(panel.outcomes, panel.outcomes.clear(), metric, frozenset())
    ranking = rank(panel, panel.arms, examined.filter("unmetered")["design"].to_list(), cost)
    scores = panel.totals(metric, panel.arms)
    bills = np.full(scores.shape, np.nan)
    for name, mean in ranking.costs.items():
        row = panel.arms.index(name)
        bills[row] = panel.item_sums(np.nan_to_num(panel.partial(str(ranking.measure))[:, row], nan=mean))
    repeats = dict(zip(panel.arms, panel.repeats.T, strict=True))
    uneven = frozenset((a, b) for a in repeats for b in repeats if (repeats[a] != repeats[b]).any())
    return Sample(tuple(panel.arms), scores, panel.sizes, bills, uneven), ranking.measure


def two_designs(designs: Pair, rates: Rates, gap: float, cost_ratio: float) -> Draw:
    """The first is `gap` behind and costs 1 a question. Both are right wherever neither is ahead."""
    values, chances = rates.at(gap)

    def draw(random: np.random.Generator, items: int) -> Sample:
        sizes = np.full(items, float(rates.questions_per_item))
        leads = np.rint(random.choice(values, items, p=chances) * sizes)
        return Sample(designs, sizes - np.maximum([leads, -leads], 0), sizes, np.outer([1, cost_ratio], sizes))

    return draw


@dataclass(frozen=True)
class Ending:
    sample: Sample
    look: Look
    """The last."""
    items: Mapping[str, int]
    """The number that each design ran."""

    @property
    def spent(self) -> float:
        return self.sample.spent(self.items)


def simulate(rule: Rule, draw: Draw, studies: int) -> Iterator[Ending]:
    """Rules of one seed and size meet the same studies."""
    random = np.random.default_rng(rule.seed)
    for _ in range(studies):
        sample = draw(random, rule.most_items)
        # Items of one size tell the rule nothing that its first wave does not.
        planned = replace(rule, item_sizes=tuple(sample.sizes.tolist())) if np.ptp(sample.sizes) else rule
        looks = list(follow(planned, sample))
        yield Ending(sample, looks[-1], {name: look.items for look in looks for name in look.ran})
