"""Which designs go on after a wave: a group-sequential test of non-inferiority, with non-binding futility.

A design is a *candidate* while it may still become the pick. It *runs* while it is one, or a candidate has yet to be
*cleared* against it: shown to be better, or to lose less than the margin. docs/statistics.md has the method.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import permutations
from typing import Literal, Protocol

import numpy as np
from scipy import special

from bakeoff.analysis.bound import Moments, upper_bound
from bakeoff.analysis.intervals import Floats
from bakeoff.analysis.paired import least_p, sign_flip
from bakeoff.analysis.waves.boundaries import critical_values
from bakeoff.study.wave_order import look_sizes

VERSION = 1
"""A freeze pins it. Raise it when the same evidence can give another look."""

Pair = tuple[str, str]
"""A design, and its rival."""
Reason = Literal["picked", "costlier", "hopeless", "maximum"]


class Evidence(Protocol):
    """The items are in the waves' order. Only designs that have run the first `items` are asked about."""

    def totals(self, designs: Sequence[str], items: int) -> tuple[Floats, Floats]:
        """Each item's total score, with a row a design, and each item's number of questions."""

    def equal_repeats(self, pair: Pair, items: int) -> bool: ...

    def costs(self, designs: Sequence[str], items: int) -> Mapping[str, float]:
        """Of those whose cost is known."""


@dataclass(frozen=True)
class Look:
    """All that is known after a wave. Look 0 comes before the first."""

    number: int
    items: int
    running: tuple[str, ...]
    """The designs of the next wave; none at the end."""
    ran: tuple[str, ...] = ()
    bounds: Mapping[Pair, float] = field(default_factory=dict)
    """The most that a design may lose to its rival, for the pairs that ran this wave."""
    better: frozenset[Pair] = frozenset()
    cleared: Mapping[Pair, float] = field(default_factory=dict)
    """With the bound that cleared it, or zero where the design is better."""
    decided: Mapping[str, tuple[int, Reason]] = field(default_factory=dict)
    """For each design that is no longer a candidate: since which look, and why."""
    pick: str | None = None
    picked_on: int = 0
    """The number of items that the pick has run."""


@dataclass(frozen=True)
class Rule:
    designs: tuple[str, ...]
    """At least two, without the floors."""
    most_items: int
    margin: float
    alpha: float
    seed: int = 0

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        return tuple(look_sizes(self.most_items))

    def tail(self, level: float, look: int) -> float:
        """The one-sided level at which this look tests, so that all looks together keep to `level`."""
        return float(special.ndtr(-critical_values(self.sizes, level)[look - 1]))

    @property
    def clearing_level(self) -> float:
        return self.alpha / (len(self.designs) - 1)

    @property
    def better_level(self) -> float:
        return self.clearing_level / len(self.designs)

    @property
    def start(self) -> Look:
        return Look(0, 0, self.designs)


def follow(rule: Rule, evidence: Evidence, have: Mapping[str, int] | None = None) -> Iterator[Look]:
    """Each look from the first, to the end or until a running design does not `have` the items of its next wave."""
    look = rule.start
    while look.running and (have is None or all(have[name] >= rule.sizes[look.number] for name in look.running)):
        yield (look := next_look(rule, evidence, look))


def next_look(rule: Rule, evidence: Evidence, before: Look) -> Look:
    number, items, ran = before.number + 1, rule.sizes[before.number], before.running
    totals, sizes = evidence.totals(ran, items)
    pairs = list(permutations(ran, 2))
    own, rival = np.array(list(permutations(range(len(ran)), 2))).T
    losses = (totals[rival] - totals[own]).round(11)
    moments = Moments.of(losses, sizes)
    bounds = dict(zip(pairs, upper_bound(moments, rule.tail(rule.clearing_level, number)).tolist(), strict=True))

    better, tail = set(before.better), rule.tail(rule.better_level, number)
    for pair, loss, mean in zip(pairs, losses, moments.mean, strict=True):
        if mean < 0 and pair not in better and sign_flip(loss, rule.seed) / 2 <= tail:
            better.update([pair] * (least_p(loss, sizes, evidence.equal_repeats(pair, items)) / 2 <= tail))
    within = {pair: max(bound, 0.0) for pair, bound in bounds.items() if bound < rule.margin}
    cleared = {**within, **before.cleared, **dict.fromkeys(better, 0.0)}

    candidates = [name for name in ran if name not in before.decided]
    lacking = {name: {other for other in ran if other != name and (name, other) not in cleared} for name in candidates}
    far = {pair for pair, is_far in zip(pairs, _out_of_reach(rule, moments), strict=True) if is_far}

    shown = [name for name in candidates if not lacking[name]]
    pick, picked_on = before.pick, items if before.pick in ran else before.picked_on
    if shown:
        newest = _cheapest(evidence, shown, items)
        if pick is None or _cheapest(evidence, [pick, newest], picked_on) == newest:
            pick, picked_on = newest, items

    decided = dict(before.decided)
    if before.pick not in (None, pick):
        decided[str(before.pick)] = number, "costlier"
    for name in candidates:
        if name == pick:
            decided[name] = number, "picked"
        elif name in shown or (pick and _cheapest(evidence, [pick, name], picked_on) == pick):
            decided[name] = number, "costlier"
        elif items == rule.most_items:
            decided[name] = number, "maximum"
        elif any((name, other) in far for other in lacking[name]):
            decided[name] = number, "hopeless"

    needed = {other for name in candidates if name not in decided for other in (name, *lacking[name])}
    running = tuple(name for name in ran if name in needed)
    return Look(number, items, running, ran, bounds, frozenset(better), cleared, decided, pick, picked_on)


def _out_of_reach(rule: Rule, moments: Moments) -> list[bool]:
    """Whether the last look's bound would miss the margin, even if the items to come were two deviations kinder."""
    last = upper_bound(moments.grown(rule.most_items), rule.tail(rule.clearing_level, len(rule.sizes)))
    luck = 2 * moments.deviation * np.sqrt(1 / moments.items - 1 / rule.most_items)
    return list(last - luck >= rule.margin)


def _cheapest(evidence: Evidence, designs: Sequence[str], items: int) -> str:
    """An unknown cost comes last. Between equal costs the more accurate comes first, and then the first named."""
    costs, (totals, _) = evidence.costs(designs, items), evidence.totals(designs, items)
    scores = dict(zip(designs, totals.sum(axis=1).round(9), strict=True))
    return min(designs, key=lambda name: (costs.get(name, np.inf), -scores[name]))
