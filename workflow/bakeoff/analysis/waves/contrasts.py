"""Two arms of a study in waves, on the items that both ran, with repeated intervals (Jennison and Turnbull 1989)."""

from bakeoff.analysis.comparisons import contrast
from bakeoff.analysis.costs import cost_ratios
from bakeoff.analysis.panel import Panel
from bakeoff.analysis.waves.rule import Look
from bakeoff.analysis.waves.stops import Stops
from bakeoff.core.tables import Row

_OF_FIXED_SIZE = dict.fromkeys(("p_mcnemar", "p_item", "p_bound"))


def _measured(panel: Panel, metric: str, a: int, b: int, look: Look, stops: Stops) -> Row:
    row = contrast(panel, metric, a, b, stops.plan) | cost_ratios(panel, a, b)
    ends = stops.difference_interval(look, panel.leads(metric, a, b), panel.sizes)
    return row | {"difference_low": ends[0], "difference_high": ends[1]}


def described(panel: Panel, metric: str, a: int, b: int, look: Look, stops: Stops) -> Row:
    """Arm b minus arm a, with no verdict."""
    untested = dict.fromkeys(("equivalence_low", "equivalence_high"))
    return _measured(panel, metric, a, b, look, stops) | _OF_FIXED_SIZE | untested


def judged(panel: Panel, a: int, b: int, look: Look, family: int, stops: Stops, from_looks: bool = False) -> Row:
    """Arm b minus arm a on the plan's metric, as one of a `family` of that many pairs.

    A pair that the looks did not test is tested once, at the level of the look where it stopped. A test at every look
    would keep to alpha, so this one does, however the stop depends on the pair's own scores.
    """
    plan = stops.plan
    row = _measured(panel, plan.metric, a, b, look, stops)
    sums, level = panel.leads(plan.metric, a, b), plan.alpha / family / 2
    row["corrected_low"], row["corrected_high"] = stops.difference_interval(look, sums, panel.sizes, level)
    low, high = stops.difference_interval(look, sums, panel.sizes, plan.alpha)
    if from_looks:
        pair = panel.arms[a], panel.arms[b]
        a_wins, b_wins = pair in look.better, pair[::-1] in look.better
    else:
        differs = row["p_item"] / 2 <= stops.tail(level, look)
        if stops.course.rule.is_lopsided:
            differs &= not row["corrected_low"] <= 0 <= row["corrected_high"]
        a_wins, b_wins = differs and row["difference"] < 0, differs and row["difference"] > 0
    if a_wins != b_wins:
        verdict = "a_better" if a_wins else "b_better"
    else:
        verdict = "equivalent" if -plan.margin < low and high < plan.margin else "inconclusive"
    tested = {"equivalence_low": low, "equivalence_high": high, "verdict": verdict, "family_size": family}
    return row | _OF_FIXED_SIZE | tested
