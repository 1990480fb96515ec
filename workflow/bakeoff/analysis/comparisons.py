"""Comparing two arms of a panel, and giving each pair its verdict."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from bakeoff.analysis.intervals import Floats, difference_interval, equivalence_interval, expanded_percentile
from bakeoff.analysis.paired import adjust, exact_mcnemar, lead_needed, sign_flip
from bakeoff.analysis.panel import Panel
from bakeoff.analysis.power import Pilot, items_needed
from bakeoff.core.tables import Row
from bakeoff.study.analysis_plan import AnalysisPlan


def verdict(difference: float, p_adjusted: float, equivalence: tuple[float, float], plan: AnalysisPlan) -> str:
    """Equivalence is by two one-sided tests (Schuirmann 1987): the 1 - 2 alpha interval lies inside the margin."""
    if p_adjusted <= plan.alpha and difference:
        return "b_better" if difference > 0 else "a_better"
    return "equivalent" if -plan.margin < equivalence[0] and equivalence[1] < plan.margin else "inconclusive"


def _measure(panel: Panel, scores: Floats, a: int, b: int, plan: AnalysisPlan, family: int) -> Row:
    differences = (scores[:, b] - scores[:, a]).round(12)
    sums, sizes = panel.item_sums(differences), panel.sizes
    only_a, only_b = int((differences < 0).sum()), int((differences > 0).sum())
    row: Row = {"n": len(scores), "items": len(sizes), "only_a": only_a, "only_b": only_b, "family_size": family}
    row["difference"] = round(float(differences.mean()), 12)
    row["relative_difference"] = row["difference"] / base if (base := scores[:, a].mean()) else None
    row["difference_low"], row["difference_high"] = difference_interval(sums, sizes)
    row["corrected_low"], row["corrected_high"] = difference_interval(sums, sizes, 1 - plan.alpha / family)
    row["equivalence_low"], row["equivalence_high"] = equivalence_interval(sums, sizes, plan.alpha)
    row["p_mcnemar"], row["p_item"] = exact_mcnemar(only_a, only_b), sign_flip(sums, panel.seed)
    row["lead_needed"] = lead_needed(only_a + only_b, plan.alpha / family)
    if (tokens := panel.questions("tokens")) is not None and panel.resampled_tokens is not None:
        row["tokens_difference"] = tokens[:, b].mean() - tokens[:, a].mean()
        if tokens[:, a].any():
            row["cost_ratio"] = tokens[:, b].mean() / tokens[:, a].mean()
            with np.errstate(divide="ignore", invalid="ignore"):
                ratios = panel.resampled_tokens[:, b] / panel.resampled_tokens[:, a]
            row["cost_ratio_low"], row["cost_ratio_high"] = expanded_percentile(ratios, len(sizes))
    return row


def compare_family(pairs: Sequence[tuple[Panel, int, int]], metric: str, plan: AnalysisPlan) -> list[Row]:
    """Arm b minus arm a for each pair, corrected over all of them."""
    rows = []
    for panel, a, b in pairs:
        scores = panel.questions(metric)
        assert scores is not None
        rows.append({"metric": metric, **_measure(panel, scores, a, b, plan, len(pairs))})
    for row, p in zip(rows, adjust([row[f"p_{plan.test}"] for row in rows], plan.correction), strict=True):
        # McNemar counts questions won, which with repeats can point the other way from the means.
        lead = row["only_b"] - row["only_a"] if plan.test == "mcnemar" else row["difference"]
        row["p_adjusted"] = p
        row["verdict"] = verdict(lead, p, (row["equivalence_low"], row["equivalence_high"]), plan)
    return rows


def compare_designs(panel: Panel, metric: str, plan: AnalysisPlan, floors: frozenset[str], primary: bool) -> list[Row]:
    """Every pair. Planned pairs, pairs with the floor and unplanned pairs are each a family of their own."""
    pairs = list(combinations(range(len(panel.arms)), 2))
    groups = {(a, b): plan.group_of(panel.arms[a], panel.arms[b], floors) for a, b in pairs}
    rows = {}
    for group in set(groups.values()):
        family = [pair for pair in pairs if groups[pair] == group]
        for (a, b), row in zip(family, compare_family([(panel, *pair) for pair in family], metric, plan), strict=True):
            rows[a, b] = row | {
                "design_a": panel.arms[a],
                "design_b": panel.arms[b],
                "family": "primary" if primary and group == "planned" else "secondary",
                "post_hoc": group == "unplanned" or metric not in (plan.metric, *plan.secondary),
            }
            if row["verdict"] == "inconclusive" and metric == plan.metric:
                needed = items_needed(pilot(panel, metric, a, b), plan.margin, plan.alpha / len(family))
                rows[a, b]["items_needed"] = needed
    return [rows[pair] for pair in pairs]


def pilot(panel: Panel, metric: str, a: int, b: int) -> Pilot:
    return Pilot(panel.leads(metric, a, b) / panel.sizes.mean())
