"""Tokens by node of each design's graph."""

from bakeoff.core.tables import NODES
from bakeoff.report.figures.canvas import Drawing, Legend, beside, rows, short
from bakeoff.report.results import ResultsFolder

_FAINT = 0.45


def draw(results: ResultsFolder) -> Drawing | None:
    nodes = [row for design in results.summary for row in results.rows(NODES, **results.headline, design=design)]
    totals = [row["tokens_in_mean"] + row["tokens_out_mean"] for row in nodes]
    if not any(totals):
        return None
    labels = [f"{short(row['design'], 1.3)} · {short(row['node'] or 'unnamed', 1.1)}" for row in nodes]
    legend: Legend = {"input": {"linewidth": 7, "alpha": _FAINT}, "output": {"linewidth": 7}}
    figure, (axes,) = rows(labels, [("", "mean tokens an episode")], legend=legend, height=0.22)
    colours, read = [results.colours[row["design"]] for row in nodes], [row["tokens_in_mean"] for row in nodes]
    axes.barh(range(len(nodes)), read, 0.66, color=colours, alpha=_FAINT)
    axes.barh(range(len(nodes)), [row["tokens_out_mean"] for row in nodes], 0.66, read, color=colours)
    for y, total in enumerate(totals):
        beside(axes, total, y, f"{total:,.0f}")
    axes.set_xlim(0, 1.15 * max(totals))
    return Drawing(figure, "nodes", "Tokens by node", f"A design's nodes add up to its mean.{results.own_items}")
