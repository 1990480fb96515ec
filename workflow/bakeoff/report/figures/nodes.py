"""Tokens by node of each design's graph."""

from bakeoff.core.tables import NODES
from bakeoff.report.figures.canvas import Drawing, Legend, beside, span
from bakeoff.report.figures.lettering import inches, short
from bakeoff.report.figures.rows import BESIDE, boxes, rows
from bakeoff.report.results import ResultsFolder

_FAINT = 0.45


def draw(results: ResultsFolder) -> Drawing | None:
    nodes = [row for design in results.summary for row in results.rows(NODES, **results.headline, design=design)]
    totals = [row["tokens_in_mean"] + row["tokens_out_mean"] for row in nodes]
    if not any(totals):
        return None
    labels = [short(row["node"] or "unnamed", BESIDE) for row in nodes]
    designs = [row["design"] for row in nodes]
    headings = {designs.index(design): design for design in designs}
    legend: Legend = {"input": {"linewidth": 7, "alpha": _FAINT}, "output": {"linewidth": 7}}
    figure, (axes,) = rows(labels, [("", "mean tokens an episode")], legend=legend, headings=headings)
    colours, read = [results.colours[design] for design in designs], [row["tokens_in_mean"] for row in nodes]
    boxes(axes, [(0, end, y) for y, end in enumerate(read)], [(colour, _FAINT) for colour in colours])
    boxes(axes, [(read[y], end, y) for y, end in enumerate(totals)], colours)
    for y, total in enumerate(totals):
        beside(axes, total, y, f"{total:,.0f}")
    span(axes, 0, max(totals), spare=inches(f"{max(totals):,.0f}"))
    return Drawing(figure, "nodes", "Tokens by node", f"A design's nodes add up to its mean.{results.own_items}")
