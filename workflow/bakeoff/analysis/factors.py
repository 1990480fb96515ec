"""Which factor of a sweep matters: each level against each other one, averaged over the other factors.

A change is a contrast of designs, taken item by item, so the bound of intervals.py holds for it as it does for a pair.
Only designs that differ in nothing but the factor are set against each other. A table that lacks some combinations
therefore never credits one factor with another's effect.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from bakeoff.analysis.intervals import Moments, both_ways, log_t_ratio_interval
from bakeoff.analysis.panel import Panel
from bakeoff.analysis.timing import timed_apart
from bakeoff.analysis.waves.course import Stops
from bakeoff.core.metrics import COST_RATIOS, DUST
from bakeoff.core.tables import Row
from bakeoff.study.analysis_plan import AnalysisPlan, has_too_few_labels

Levels = Mapping[str, str]
"""By factor."""
Sweeps = Mapping[str, Mapping[str, Levels]]
"""By sweep and design."""
_Pair = tuple[str, str]
"""A design, and the one that it is set against."""


def sweeps_of(manifest: Row) -> Sweeps:
    sweeps = manifest.get("sweeps", {})
    return {sweep: {name: manifest["factors"][name] for name in designs} for sweep, designs in sweeps.items()}


def _levels(designs: Mapping[str, Levels]) -> dict[str, list[str]]:
    """By factor, in the order given. One with a single level has nothing to compare."""
    factors = dict.fromkeys(factor for own in designs.values() for factor in own)
    found = {factor: list(dict.fromkeys(own[factor] for own in designs.values())) for factor in factors}
    return {factor: levels for factor, levels in found.items() if len(levels) > 1}


def _matched(designs: Mapping[str, Levels], factor: str, level: str, against: str) -> list[_Pair]:
    """The pairs of designs that have these two levels, and are otherwise alike."""
    named = {frozenset(own.items()): name for name, own in designs.items()}
    twins = ((name, named.get(frozenset({**own, factor: against}.items()))) for name, own in designs.items())
    return [(name, twin) for name, twin in twins if twin is not None and designs[name][factor] == level]


@dataclass(frozen=True)
class _Evidence:
    whole: Panel
    plan: AnalysisPlan
    stops: Stops | None
    _panels: dict[int, Panel] = field(default_factory=dict)

    def shared(self, pairs: Sequence[_Pair]) -> Panel:
        """In waves, the items that all these designs ran. To drop one that stopped would select on its scores."""
        if not self.stops:
            return self.whole
        look = self.stops.look(*(name for pair in pairs for name in pair))
        if look.number not in self._panels:
            self._panels[look.number] = Panel(self.stops.first(self.whole.outcomes, look), "design", self.whole.seed)
        return self._panels[look.number]

    def per_look(self, alpha: float) -> float:
        """Equal shares, not the rule's own: that keeps most for the late looks, which a whole sweep seldom reaches."""
        return alpha / len(self.stops.course.rule.sizes) if self.stops else alpha

    def change(self, panel: Panel, pairs: Sequence[_Pair], less: Sequence[_Pair] = ()) -> Moments:
        """The mean lead in `pairs`, minus that in `less`."""
        weights, metric = np.zeros(len(panel.arms)), self.plan.metric
        for own, sign in ((pairs, 1), (less, -1)):
            for pair in own:
                weights[list(map(panel.arms.index, pair))] += np.array([sign, -sign]) / len(own)
        if correction := panel.correction(metric):
            return correction.estimate.combined(weights).moments
        sums = panel.item_sums(panel.scores(metric) @ weights)
        return self.stops.course.rule.moments(sums, panel.sizes) if self.stops else Moments.of(sums, panel.sizes)

    def ends(self, change: Moments, alpha: float) -> tuple[float, float]:
        """One or the other errs with a chance of `alpha`."""
        return both_ways(change, self.per_look(alpha) / self.whole.batches(self.plan.metric) / 2)

    @property
    def labelled(self) -> int | None:
        return self.whole.labelled(self.plan.metric)

    @property
    def may_decide(self) -> bool:
        return not has_too_few_labels(self.labelled)


def _share(change: Moments) -> float:
    return round(float(np.clip(change.mean, -1, 1)), 12)


def _accuracy(evidence: _Evidence, pairs: Sequence[_Pair], alpha: float) -> Row:
    panel, margin = evidence.shared(pairs), evidence.plan.margin
    change = evidence.change(panel, pairs)
    low, high = evidence.ends(change, alpha)
    verdict = "equivalent" if -margin < low and high < margin else "better" if low > 0 else "worse" if high < 0 else ""
    return {
        "items": len(panel.sizes),
        "difference": _share(change),
        "difference_low": low,
        "difference_high": high,
        "verdict": verdict if verdict and evidence.may_decide else "inconclusive",
    }


def _costs(evidence: _Evidence, pairs: Sequence[_Pair], alpha: float) -> Row:
    """On the questions where all these designs have the measure, if those are at least half."""
    panel, row = evidence.shared(pairs), Row()
    sides = [list(map(panel.arms.index, side)) for side in zip(*pairs, strict=True)]
    row["timed_apart"] = any(timed_apart(*(panel.outcomes.filter(design=name) for name in pair)) for pair in pairs)
    for measure in COST_RATIOS:
        above, below = (panel.partial(measure)[:, side].sum(axis=1) for side in sides)
        if (known := ~np.isnan(above + below)).mean() >= 0.5 and below[known].any():
            name, (above, below, sizes) = COST_RATIOS[measure], panel.known_items(known, above, below)
            row[name], tail = above.sum() / below.sum(), evidence.per_look(alpha) / 2
            row[f"{name}_low"], row[f"{name}_high"] = log_t_ratio_interval(above, below, sizes, tail=tail)
    return row


def _interaction(evidence: _Evidence, designs: Mapping[str, Levels], pairs: Sequence[_Pair], alpha: float) -> Row:
    """The other factor that moves this change most, among those shown to move it, if by at least the margin."""
    against, firsts = dict(pairs), {name: designs[name] for name, _ in pairs}
    splits = [
        (other, both, matched)
        for other, levels in _levels(firsts).items()
        for both in combinations(levels, 2)
        if (matched := _matched(firsts, other, *both))
    ]
    found: list[Row] = []
    for other, both, matched in splits:
        one, two = ([(name, against[name]) for name in side] for side in zip(*matched, strict=True))
        panel = evidence.shared([*one, *two])
        low, high = evidence.ends(gap := evidence.change(panel, one, two), alpha / len(splits))
        if (low > 0 or high < 0) and abs(gap.mean) >= evidence.plan.margin - DUST and evidence.may_decide:
            changes = (_share(evidence.change(panel, side)) for side in (one, two))
            (least, least_at), (most, most_at) = sorted(zip(changes, both, strict=True))
            found.append({"depends_on": other, "least": least, "least_at": least_at, "most": most, "most_at": most_at})
    return max(found, key=lambda row: row["most"] - row["least"], default={})


def factor_rows(panel: Panel, sweeps: Sweeps, plan: AnalysisPlan, stops: Stops | None = None) -> Iterator[Row]:
    """Of one split and condition. Each factor has an equal share of alpha, and all interactions have one together."""
    evidence = _Evidence(panel, plan, stops)
    ran = {sweep: {name: own for name, own in all_.items() if name in panel.arms} for sweep, all_ in sweeps.items()}
    factors = [(sweep, *factor) for sweep, designs in ran.items() for factor in _levels(designs).items()]
    shares = len(factors) + (len(factors) > len({sweep for sweep, _, _ in factors}))
    for sweep, factor, levels in factors:
        steps = list(combinations(levels, 2))
        alpha = plan.alpha / shares / len(steps)
        for against, level in steps:
            pairs = _matched(ran[sweep], factor, level, against)
            row: Row = {"sweep": sweep, "factor": factor, "level": level, "against": against, "pairs": len(pairs)}
            row |= {"labelled": evidence.labelled, "verdict": "confounded"}
            if pairs:
                row |= _accuracy(evidence, pairs, alpha) | _costs(evidence, pairs, alpha)
                row |= _interaction(evidence, ran[sweep], pairs, alpha / len(factors))
            yield row
