"""Each design under each condition, against itself under `base`."""

from bakeoff.core.tables import EFFECTS
from bakeoff.report.figures.canvas import SOFT, Drawing, estimate, margin_band, span
from bakeoff.report.figures.rows import rows
from bakeoff.report.results import ResultsFolder

_MOST_CONDITIONS = 6


def draw(results: ResultsFolder) -> Drawing | None:
    if not (found := results.rows(EFFECTS, split=results.headline["split"])):
        return None
    names = list(dict.fromkeys(row["condition"] for row in found))
    drawn, designs = names[:_MOST_CONDITIONS], list(dict.fromkeys(row["design"] for row in found))
    ratios = [row["cost_ratio_high"] or row["cost_ratio"] for row in found if row["cost_ratio"] is not None]
    axis_labels = [f"change in {results.measure}, points", *(["tokens, as a multiple of base"] if ratios else [])]
    panels = [("" if column else name, label) for name in drawn for column, label in enumerate(axis_labels)]
    figure, made = rows(designs, panels, len(axis_labels))
    reach = max(abs(row[f"difference_{end}"]) for row in found for end in ("low", "high"))
    for number, name in enumerate(drawn):
        change, *costs = made[number * len(axis_labels) :][: len(axis_labels)]
        margin_band(change, results.plan["margin"], reach)
        for cost in costs:
            cost.axvline(1, color=SOFT, linewidth=0.8)
            span(cost, 0, 1.08 * max(1.2, *ratios))
        for row in (row for row in found if row["condition"] == name):
            y, colour = designs.index(row["design"]), results.colours[row["design"]]
            estimate(change, y, row, "difference", colour)
            for cost in costs:
                estimate(cost, y, row, "cost_ratio", colour, scale=1)
    caption = "Each design against itself under base, with 95% intervals by item. The band is the equivalence margin."
    if results.in_waves:
        caption += f" Each is on the items that it ran, and the intervals of {results.measure} are repeated ones."
    if len(names) > len(drawn):
        caption += f" These are the first {len(drawn)} of {len(names)} conditions; the table holds all."
    return Drawing(figure, "conditions", "What each condition changes", caption)
