"""Accuracy by type, language, or whatever else groups the questions."""

from bakeoff.core.tables import BREAKDOWNS
from bakeoff.report.figures.canvas import Drawing, estimate, span
from bakeoff.report.figures.rows import rows
from bakeoff.report.results import ResultsFolder

_MOST_PANELS = 9


def draw(results: ResultsFolder) -> Drawing | None:
    found = results.rows(BREAKDOWNS, **results.headline)
    if not any(row["accuracy"] for row in found):
        return None
    groups = list(dict.fromkeys((row["by"], row["value"]) for row in found))
    drawn, designs = groups[:_MOST_PANELS], list(results.summary)
    panels = [(f"{by}: {value}", f"{results.measure}, %") for by, value in drawn]
    figure, made = rows(designs, panels, 2 if len(drawn) == 4 else 3)
    for (by, value), axes in zip(drawn, made, strict=True):
        span(axes, 0, 100)
        for row in results.rows(BREAKDOWNS, **results.headline, by=by, value=value):
            estimate(axes, designs.index(row["design"]), row, "accuracy", results.colours[row["design"]])
    caption = f"Lines are {results.interval}s by item. Descriptive: no test is made within a group.{results.own_items}"
    if len(groups) > len(drawn):
        caption += f" These are the first {len(drawn)} of {len(groups)} groups; the table holds all."
    return Drawing(figure, "breakdowns", "Accuracy in each group", caption)
