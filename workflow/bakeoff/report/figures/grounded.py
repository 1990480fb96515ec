"""Correct against grounded."""

import polars as pl

from bakeoff.report.figures.canvas import PAPER, Drawing, Legend, beside, span
from bakeoff.report.figures.lettering import inches
from bakeoff.report.figures.rows import rows
from bakeoff.report.results import ResultsFolder


def draw(results: ResultsFolder) -> Drawing | None:
    if "grounded" not in results.panels.meanings:
        return None
    questions = results.outcomes.filter(**results.headline).group_by("design", "question_id")
    means = questions.agg(pl.col("correct").mean()).group_by("design").agg(pl.col("correct").mean().round(9))
    correct = dict(means.collect().rows())
    designs = [row for row in results.summary.values() if row["grounded_mean"] is not None]
    if not any(correct[row["design"]] - row["grounded_mean"] > 1e-6 for row in designs):
        return None
    legend: Legend = {
        "grounded": {"marker": "o", "ls": ""},
        "correct": {"marker": "o", "ls": "", "mfc": PAPER, "ms": 9},
    }
    figure, (axes,) = rows([row["design"] for row in designs], [("", "% of questions")], legend=legend)
    for y, row in enumerate(designs):
        colour, low, high = results.colours[row["design"]], 100 * row["grounded_mean"], 100 * correct[row["design"]]
        axes.plot([low, high], [y, y], color=colour, linewidth=1.8)
        axes.plot(high, y, "o", color=colour, mfc=PAPER, markersize=9, clip_on=False, zorder=3)
        axes.plot(low, y, "o", color=colour, markersize=5.5, clip_on=False, zorder=4)
        if high - low >= 0.05:
            beside(axes, high, y, f"−{high - low:.1f}", gap=7)
    span(axes, 0, 100, spare=inches("−100.0"))
    caption = "The gap, in points, is answers that were right although the tools did not return all of the gold text."
    return Drawing(figure, "errors", "Correct against grounded", caption + results.own_items)
