"""Which design to pick, from one split and condition's summary and comparisons."""

from collections.abc import Mapping, Sequence
from typing import Any

from bakeoff.analysis.intervals import equivalence_interval
from bakeoff.analysis.panel import Panel
from bakeoff.core.tables import Row
from bakeoff.study.analysis_plan import AnalysisPlan


def dominant(pair: Row, summary: Mapping[str, Row]) -> str | None:
    """The Agent Shootout study's rule: not detectably worse, and cheaper with the intervals by question apart.

    It takes "not significant" for "no worse", so it is shown, and nothing is recommended from it.
    """
    for own, other, worse in (("design_a", "design_b", "b_better"), ("design_b", "design_a", "a_better")):
        high, low = summary[pair[own]].get("tokens_question_high"), summary[pair[other]].get("tokens_question_low")
        if high is not None and low is not None and high < low and pair["verdict"] != worse:
            return str(pair[own])
    return None


def _wins(pairs: Sequence[Row]) -> set[tuple[str, str]]:
    """The winner and the loser of each pair that has them."""
    sides = {"a_better": ("design_a", "design_b"), "b_better": ("design_b", "design_a")}
    return {(pair[side[0]], pair[side[1]]) for pair in pairs if (side := sides.get(pair["verdict"]))}


def recommend(
    panel: Panel, summary: Mapping[str, Row], pairs: Sequence[Row], plan: AnalysisPlan, floors: frozenset[str]
) -> dict[str, Any]:
    """The cheapest design shown to be within the margin of, or better than, every other.

    Every design but the best has its own chance of passing by luck, so the bound on a loss divides alpha among
    them. A verdict of "equivalent" speaks of one pair, and is enough only where there are just two designs.

    Failing that, `established` is false, and `design` is the cheapest one not shown to be worse. The floor
    is no candidate. Without token counts, the most accurate design stands in for the cheapest.
    """
    designs = [name for name in summary if name not in floors] or list(summary)
    designs.sort(key=lambda name: (summary[name].get("tokens_mean") or 0, -summary[name]["accuracy"]))
    if len(designs) == 1:
        return {"design": designs[0], "established": False}
    wins = _wins(pairs)

    def loss(design: str, rival: str) -> float:
        if (design, rival) in wins:
            return 0.0
        leads = panel.leads(plan.metric, panel.arms.index(design), panel.arms.index(rival))
        return max(equivalence_interval(leads, panel.sizes, plan.alpha / (len(designs) - 1))[1], 0.0)

    losses = {name: {rival: loss(name, rival) for rival in designs if rival != name} for name in designs}
    shown = [name for name in designs if max(losses[name].values()) < plan.margin]
    unbeaten = [name for name in designs if not any((rival, name) in wins for rival in designs)]
    design = (shown or unbeaten or designs)[0]
    rival, most = max(losses[design].items(), key=lambda entry: entry[1])
    return {"design": design, "established": bool(shown), "max_loss": most, "loss_against": rival}
