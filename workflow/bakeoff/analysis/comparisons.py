"""Comparing two arms of a panel, and giving each pair its verdict."""

from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np

from bakeoff.analysis.correction import Correction
from bakeoff.analysis.intervals import Interval, both_ways, difference_interval, equivalence_interval, p_of_bound
from bakeoff.analysis.paired import Pilot, adjust, exact_mcnemar, items_needed, lead_needed, least_p, sign_flip
from bakeoff.analysis.panel import Panel, cost_ratios
from bakeoff.core.tables import Row
from bakeoff.study.analysis_plan import AnalysisPlan, has_too_few_labels


def verdict(difference: float, p_adjusted: float, equivalence: tuple[float, float], plan: AnalysisPlan) -> str:
    """Equivalence is by two one-sided tests (Schuirmann 1987): the 1 - 2 alpha interval lies inside the margin."""
    if p_adjusted <= plan.alpha and difference:
        return "b_better" if difference > 0 else "a_better"
    return "equivalent" if -plan.margin < equivalence[0] and equivalence[1] < plan.margin else "inconclusive"


def contrast(panel: Panel, metric: str, a: int, b: int, plan: AnalysisPlan) -> Row:
    """All that a verdict needs."""
    if correction := panel.correction(metric):
        return _corrected_contrast(panel, correction, a, b, plan) | {"metric": metric}
    scores = panel.scores(metric)
    differences = (scores[:, b] - scores[:, a]).round(12)
    sums, sizes = panel.leads(metric, a, b), panel.sizes
    only_a, only_b = int((differences < 0).sum()), int((differences > 0).sum())
    row: Row = {"metric": metric, "n": len(scores), "items": len(sizes), "only_a": only_a, "only_b": only_b}
    row["difference"] = round(float(differences.mean()), 12)
    row["relative_difference"] = row["difference"] / base if (base := scores[:, a].mean()) else None
    row["equivalence_low"], row["equivalence_high"] = equivalence_interval(sums, sizes, plan.alpha)
    least = least_p(sums, sizes, equal_repeats=bool((panel.repeats[:, a] == panel.repeats[:, b]).all()))
    row["p_mcnemar"], row["p_item"] = max(exact_mcnemar(only_a, only_b), least), max(sign_flip(sums, panel.seed), least)
    return row | {"p_bound": least or None, "labelled": panel.labelled(metric)}


def _corrected_contrast(panel: Panel, correction: Correction, a: int, b: int, plan: AnalysisPlan) -> Row:
    """No test of signs holds for a corrected difference, so the bound is the test. Wins are counted by the labels."""
    lead, labels = correction.estimate.leads(a, b), panel.scores("human")
    differences = (labels[:, b] - labels[:, a]).round(12)
    row: Row = {"n": len(labels), "items": len(panel.sizes), "labelled": correction.items}
    row |= {"only_a": int((differences < 0).sum()), "only_b": int((differences > 0).sum())}
    row["difference"] = round(float(np.clip(lead.mean, -1, 1)), 12)
    row["relative_difference"] = row["difference"] / base if (base := correction.estimate.mean[a]) > 0 else None
    row["equivalence_low"], row["equivalence_high"] = both_ways(lead, plan.alpha / panel.grading.batches)
    return row | dict.fromkeys(["p_mcnemar", "p_item", "p_bound"], p_of_bound(lead))


def _interval(panel: Panel, metric: str, a: int, b: int, level: float) -> Interval:
    if correction := panel.correction(metric):
        return both_ways(correction.estimate.leads(a, b), (1 - level) / 2)
    return difference_interval(panel.leads(metric, a, b), panel.sizes, level)


def _judge(pairs: Sequence[tuple[Panel, int, int]], metric: str, plan: AnalysisPlan) -> list[Row]:
    rows = [contrast(panel, metric, a, b, plan) for panel, a, b in pairs]
    adjusted = adjust([row[f"p_{plan.test}"] for row in rows], plan.correction)
    for (panel, _, _), row, p in zip(pairs, rows, adjusted, strict=True):
        # McNemar counts questions won, which with repeats can point the other way from the means.
        lead = row["only_b"] - row["only_a"] if plan.test == "mcnemar" and not row["p_bound"] else row["difference"]
        row["p_adjusted"] = min(p * panel.batches(metric), 1.0)
        row["verdict"] = verdict(lead, row["p_adjusted"], (row["equivalence_low"], row["equivalence_high"]), plan)
        if has_too_few_labels(row["labelled"]):
            row["verdict"] = "inconclusive"
    return rows


def compare_family(pairs: Sequence[tuple[Panel, int, int]], metric: str, plan: AnalysisPlan) -> list[Row]:
    """Arm b minus arm a for each pair, corrected over all of them."""
    rows = _judge(pairs, metric, plan)
    for (panel, a, b), row in zip(pairs, rows, strict=True):
        threshold = plan.alpha / len(pairs) / panel.batches(metric)
        row["difference_low"], row["difference_high"] = _interval(panel, metric, a, b, 0.95)
        row["corrected_low"], row["corrected_high"] = _interval(panel, metric, a, b, 1 - threshold)
        row["family_size"] = len(pairs)
        row["lead_needed"] = None if row["labelled"] else lead_needed(row["only_a"] + row["only_b"], threshold)
        row |= cost_ratios(panel, a, b)
    return rows


def _families(panel: Panel, plan: AnalysisPlan, floors: frozenset[str]) -> dict[str, list[tuple[int, int]]]:
    families: dict[str, list[tuple[int, int]]] = {}
    for a, b in combinations(range(len(panel.arms)), 2):
        families.setdefault(plan.group_of(panel.arms[a], panel.arms[b], floors), []).append((a, b))
    return families


def wins_in(pairs: Iterable[Row]) -> set[tuple[str, str]]:
    """The winner and the loser of each pair that has them."""
    sides = {"a_better": ("design_a", "design_b"), "b_better": ("design_b", "design_a")}
    return {(pair[side[0]], pair[side[1]]) for pair in pairs if (side := sides.get(pair["verdict"]))}


def winners(panel: Panel, plan: AnalysisPlan, floors: frozenset[str]) -> set[tuple[str, str]]:
    """The wins that `compare_designs` would find on the plan's metric, without the rest of its work."""
    return wins_in(
        row | {"design_a": panel.arms[a], "design_b": panel.arms[b]}
        for family in _families(panel, plan, floors).values()
        for (a, b), row in zip(family, _judge([(panel, *pair) for pair in family], plan.metric, plan), strict=True)
    )


def compare_designs(panel: Panel, metric: str, plan: AnalysisPlan, floors: frozenset[str], primary: bool) -> list[Row]:
    """Every pair. Planned pairs, pairs with the floor and unplanned pairs are each a family of their own."""
    rows = {}
    for group, family in _families(panel, plan, floors).items():
        for (a, b), row in zip(family, compare_family([(panel, *pair) for pair in family], metric, plan), strict=True):
            rows[a, b] = row | {
                "design_a": panel.arms[a],
                "design_b": panel.arms[b],
                "family": "primary" if primary and group == "planned" else "secondary",
                "post_hoc": group == "unplanned" or metric not in (plan.metric, *plan.secondary),
            }
            if row["verdict"] == "inconclusive" and metric == plan.metric and not row["labelled"]:
                needed = items_needed(pilot(panel, metric, a, b), plan.margin, plan.alpha / len(family))
                rows[a, b]["items_needed"] = needed
    return [rows[pair] for pair in sorted(rows)]


def pilot(panel: Panel, metric: str, a: int, b: int) -> Pilot:
    return Pilot(panel.leads(metric, a, b) / panel.sizes.mean())
