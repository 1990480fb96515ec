"""Which designs go on after a wave: a group-sequential test of non-inferiority, with non-binding futility.

A design is a *candidate* while it may still become the pick. It *runs* while it is one, or a candidate has yet to be
*cleared* against it: shown to be better, or to lose less than the margin. The critical values of the looks come from
the alpha spending of Lan and DeMets (1983). docs/methods.md has the method.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import permutations
from math import exp
from typing import Literal, Protocol

import numpy as np
from scipy import special

from bakeoff.analysis.intervals import SHARE_OF_ALPHA, Floats, Moments, is_lopsided, upper_bound
from bakeoff.analysis.paired import exact_mcnemar, sign_flip
from bakeoff.analysis.recommendation import has_any_right
from bakeoff.analysis.requirements import Standings
from bakeoff.study.analysis_plan import look_sizes

# Of the grid, in standard deviations. Simpson's rule needs an odd number of points.
_FAR, _POINTS = 8.5, 601


@cache
def critical_values(sizes: tuple[int, ...], level: float) -> tuple[float, ...]:
    """One-sided: a Brownian motion has crossed by the time t with a chance of `level` t³.

    The paths that have not yet crossed are carried from look to look on a grid (Armitage, McPherson and Rowe 1969).
    """
    places, masses, before, found = np.zeros(1), np.ones(1), 0.0, []
    for time in (size / sizes[-1] for size in sizes):
        step = np.sqrt(time - before)
        edge = _edge(places, masses, step, level * (time**3 - before**3))
        found.append(float(edge / np.sqrt(time)))
        grid, width = np.linspace(-_FAR * np.sqrt(time), edge, _POINTS, retstep=True)
        density = np.exp(-(((grid[:, None] - places) / step) ** 2) / 2) @ masses / (step * np.sqrt(2 * np.pi))
        weights = np.concatenate([[1], np.resize([4, 2], _POINTS - 2), [1]]) * width / 3
        places, masses, before = grid, density * weights, time
    return tuple(found)


def _edge(places: Floats, masses: Floats, step: float, chance: float) -> float:
    """By bisection: importing scipy's root finders would take longer than a look."""
    low, high = -_FAR, 2 * _FAR
    while high - low > 1e-9:
        middle = (low + high) / 2
        low, high = (middle, high) if special.ndtr((places - middle) / step) @ masses > chance else (low, middle)
    return high


Pair = tuple[str, str]
"""A design, and its rival."""
Reason = Literal["picked", "costlier", "hopeless", "nothing_right", "maximum", "ruled_out"]


class Evidence(Protocol):
    """The items are in the waves' order. Only designs that have run the first `items` are asked about."""

    def totals(self, designs: Sequence[str], items: int) -> tuple[Floats, Floats]:
        """Each item's total score, with a row a design, and each item's number of questions."""

    def equal_repeats(self, pair: Pair, items: int) -> bool: ...

    def costs(self, designs: Sequence[str], items: int) -> Mapping[str, float]:
        """Of those whose cost is known."""

    def standings(self, designs: Sequence[str], look: int) -> Standings: ...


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
    item_sizes: tuple[float, ...] = ()
    """The number of questions of each planned item. Without it, a look cannot allow for large items yet to come."""
    one_look: bool = False
    """Makes it the rule of a fixed size, to set beside the waves."""

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        return (self.most_items,) if self.one_look else tuple(look_sizes(self.most_items))

    @cached_property
    def _planned(self) -> Floats:
        return np.array(self.item_sizes or (1.0,), dtype=float)

    def moments(self, losses: Floats, sizes: Floats) -> Moments:
        """The pseudo-items are as large as in the whole plan: the first waves may hold none of a few large items."""
        seen, planned = Moments.of(losses, sizes), self._planned
        return replace(seen, pseudo=np.maximum(seen.pseudo, planned @ planned / planned.sum() / sizes.mean()))

    @cached_property
    def is_lopsided(self) -> bool:
        return is_lopsided(self._planned)

    def tail(self, level: float, look: int) -> float:
        """The one-sided level at which this look tests, so that all looks together keep to `level`."""
        return float(special.ndtr(-critical_values(self.sizes, level)[look - 1]))

    @property
    def clearing_level(self) -> float:
        """A single look is a fixed size. Several looks stay under alpha without giving up a share of it."""
        return (SHARE_OF_ALPHA if len(self.sizes) == 1 else 1) * self.alpha / (len(self.designs) - 1)

    @property
    def better_level(self) -> float:
        return self.alpha / (len(self.designs) - 1) / len(self.designs)

    def requirement_tail(self, look: int) -> float:
        return self.tail(self.alpha / len(self.designs), look)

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
    own, rival = np.array(list(permutations(range(len(ran)), 2)), dtype=int).reshape(-1, 2).T
    losses = (totals[rival] - totals[own]).round(11)
    moments = rule.moments(losses, sizes)
    bounds = dict(zip(pairs, upper_bound(moments, rule.tail(rule.clearing_level, number)).tolist(), strict=True))

    better, tail = set(before.better), rule.tail(rule.better_level, number)
    for row in np.flatnonzero(losses.sum(axis=1) < -1e-9).tolist():
        if pairs[row] not in better and _signs_agree(-losses[row], tail, rule.seed):
            # As at a fixed size, the bound must agree where a test of signs is not valid; see paired.least_p.
            is_valid = not (rule.is_lopsided or is_lopsided(sizes)) and evidence.equal_repeats(pairs[row], items)
            if is_valid or upper_bound(moments, tail)[row] < 0:
                better.add(pairs[row])
    within = {pair: max(bound, 0.0) for pair, bound in bounds.items() if bound < rule.margin}
    cleared = {**within, **before.cleared, **dict.fromkeys(better, 0.0)}

    fit = evidence.standings(ran, number)
    rivals, in_doubt = set(ran) - fit.ruled_out, fit.not_met
    candidates = [name for name in ran if name in rivals and name not in before.decided]
    lacking = {name: {other for other in rivals - {name} if (name, other) not in cleared} for name in candidates}
    far = {pair for pair, is_far in zip(pairs, _out_of_reach(rule, moments), strict=True) if is_far}

    clear = [name for name in candidates if not lacking[name] and name not in in_doubt]
    shown = [name for name in clear if has_any_right(totals[ran.index(name)])]
    pick = None if before.pick in fit.ruled_out else before.pick
    picked_on = items if before.pick in ran else before.picked_on
    if shown:
        newest = _cheapest(evidence, sorted(shown), items)
        if pick is None or _cheapest(evidence, [pick, newest], picked_on) == newest:
            pick, picked_on = newest, items

    decided = dict(before.decided)
    if before.pick not in (None, pick):
        decided[str(before.pick)] = number, "costlier"
    for name in sorted(fit.ruled_out):
        decided[name] = number, "ruled_out"
    for name in candidates:
        if name == pick:
            decided[name] = number, "picked"
        elif name in shown or (pick and _cheapest(evidence, [pick, name], picked_on) == pick):
            decided[name] = number, "costlier"
        elif name in clear:
            decided[name] = number, "nothing_right"
        elif items == rule.most_items:
            decided[name] = number, "maximum"
        # A rival in doubt may yet be ruled out.
        elif any((name, other) in far for other in lacking[name] - in_doubt):
            decided[name] = number, "hopeless"

    needed = {other for name in candidates if name not in decided for other in (name, *lacking[name])}
    running = tuple(name for name in ran if name in needed)
    return Look(number, items, running, ran, bounds, frozenset(better), cleared, decided, pick, picked_on)


def _signs_agree(leads: Floats, tail: float, seed: int) -> bool:
    """Whether the one-sided sign-flip p is at most `tail`. Most pairs are settled without the slow, general test."""
    total, squares = float(leads.sum()), float(leads @ leads)
    # Random signs reach their standard deviation with a chance of at least 1/20 (Oleszkiewicz 1996).
    if total * total <= squares and tail < 1 / 20:
        return False
    # Hoeffding's (1963) inequality. It also reaches the first looks' tails, which are too small for drawn signs.
    if exp(-total * total / (2 * squares)) <= tail:
        return True
    steps = np.abs(leads[leads != 0])
    if steps.min() == steps.max():
        wins = int((leads > 0).sum())
        return exact_mcnemar(wins, len(steps) - wins) / 2 <= tail
    return sign_flip(leads, seed) / 2 <= tail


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
