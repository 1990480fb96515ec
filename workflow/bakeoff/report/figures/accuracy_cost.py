"""Accuracy against cost, with the Pareto front. Without costs, accuracy alone."""

from collections.abc import Sequence

from bakeoff.core.tables import Row
from bakeoff.report import wording as say
from bakeoff.report.figures.canvas import Drawing, estimate, span
from bakeoff.report.figures.placement import Box, Point
from bakeoff.report.figures.rows import rows
from bakeoff.report.figures.scatter import Mark, scatter
from bakeoff.report.results import ResultsFolder

# Each measure's axis, and the episodes that it is for.
_AXES = {
    "tokens": ("mean tokens an episode", 1),
    "money": ("money for 1,000 episodes", 1000),
    "seconds": ("mean seconds an episode", 1),
}


def pareto_front(designs: Sequence[Row]) -> list[Row]:
    front: list[Row] = []
    for row in sorted(designs, key=lambda row: (row["cost"], -row["accuracy"])):
        if not front or row["accuracy"] > front[-1]["accuracy"]:
            front.append(row)
    return front


def _cost_span(row: Row) -> list[float]:
    return [row["cost"] if row[end] is None else row[end] for end in ("cost_low", "cost_high")]


def _accuracy_alone(results: ResultsFolder) -> Drawing | None:
    if not any(row["accuracy"] for row in results.summary.values()):
        return None
    figure, (axes,) = rows(list(results.summary), [("", f"{results.measure}, %")])
    for y, (design, row) in enumerate(results.summary.items()):
        estimate(axes, y, row, "accuracy", results.colours[design])
    span(axes, 0, 100)
    return Drawing(figure, "accuracy", "Accuracy", f"Lines are {results.interval}s by item.{results.own_items}")


def draw(results: ResultsFolder) -> Drawing | None:
    measure, drawn = results.cost, [name for name in results.summary if results.has_cost(name)]
    if measure is None or not drawn:
        return _accuracy_alone(results)
    label, scale = _AXES[measure]
    if measure == "money" and results.currency:
        label = f"{label}, in {results.currency}"
    ends = {"cost": f"{measure}_mean", "cost_low": f"{measure}_low", "cost_high": f"{measure}_high"}
    designs = [
        row | {end: row[column] and scale * row[column] for end, column in ends.items()}
        for name, row in results.summary.items()
        if name in drawn
    ]
    # An interval from a handful of items can reach far enough to squeeze every design into a corner.
    most = min(max(_cost_span(row)[1] for row in designs), 3 * max(row["cost"] for row in designs)) or 1
    low, high = min(row["accuracy_low"] for row in designs), max(row["accuracy_high"] for row in designs)
    marks = [
        Mark(
            row["design"],
            results.colours[row["design"]],
            "s" if row["design"] in results.floors else "o",
            (row["cost"], 100 * row["accuracy"]),
            Box(_cost_span(row)[0], 100 * row["accuracy_low"], _cost_span(row)[1], 100 * row["accuracy_high"]),
        )
        for row in designs
    ]
    limits = Box(-0.03 * most, 100 * low - 4, 1.12 * most, 100 * high + 4)
    steps: list[Point] = []
    caption = "Up and to the left is better. Lines are 95% intervals by item."
    if results.in_waves:
        caption += f" Those of {results.measure} are repeated intervals, and those of cost only describe."
    if results.items_differ:
        caption += results.own_items
    else:
        # A floor is never recommended, and at no tokens it would often be the whole front.
        front = pareto_front([row for row in designs if row["design"] not in results.floors] or designs)
        reaches = [*(row["cost"] for row in front[1:]), limits.right]
        for row, reach in zip(front, reaches, strict=True):
            steps += [(row["cost"], 100 * row["accuracy"]), (reach, 100 * row["accuracy"])]
        caption += (
            " The dashed line is the Pareto front: "
            f"the best score seen at each cost{', floors apart' if results.floors else ''}. It is no test."
        )
    if left_out := [name for name in results.summary if name not in drawn]:
        caption += f" Not drawn, for want of a cost: {say.listed(left_out)}."
    figure = scatter(marks, steps, limits, label, f"{results.measure}, %")
    return Drawing(figure, "accuracy", f"Accuracy against {measure}", caption)
