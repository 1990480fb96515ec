"""Accuracy against cost, with the Pareto front. Without costs, accuracy alone."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from bakeoff.core.tables import Row
from bakeoff.report import wording as say
from bakeoff.report.figures.canvas import PAPER, SOFT, WIDTH, Drawing, estimate, inches, rows, short, tick
from bakeoff.report.figures.placement import Box, place
from bakeoff.report.results import ResultsFolder

_LABEL = 0.19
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


def _label(axes: Axes, designs: Sequence[Row]) -> None:
    to_inches = axes.transData + axes.figure.dpi_scale_trans.inverted()

    def at(cost: float, share: float) -> tuple[float, float]:
        x, y = to_inches.transform((cost, 100 * share))
        return x, y

    points = [at(row["cost"], row["accuracy"]) for row in designs]
    lines = [Box(*at(r["cost"], r["accuracy_low"]), *at(r["cost"], r["accuracy_high"])) for r in designs]
    lines += [Box(*at(_cost_span(r)[0], r["accuracy"]), *at(_cost_span(r)[1], r["accuracy"])) for r in designs]
    names = [short(row["design"]) for row in designs]
    frame = Box(*axes.bbox.transformed(axes.figure.dpi_scale_trans.inverted()).extents)
    boxes = place(points, [inches(name) + 0.03 for name in names], _LABEL, frame, lines)
    back = to_inches.inverted()
    for name, point, box in zip(names, points, boxes, strict=True):
        side, x = ("left", box.left) if box.left > point[0] else ("right", box.right)
        backing = {"facecolor": PAPER, "linewidth": 0, "pad": 0.5, "alpha": 0.8}
        x, y = back.transform((x, box.bottom + _LABEL / 2))
        axes.text(x, y, name, ha=side, va="center", bbox=backing, zorder=4)
        if box.distance(point) > _LABEL:
            ends = back.transform([point, box.nearest(point)])
            axes.plot(ends[:, 0], ends[:, 1], color=SOFT, linewidth=0.6)


def _accuracy_alone(results: ResultsFolder) -> Drawing:
    figure, (axes,) = rows([short(name) for name in results.summary], [("", f"{results.measure}, %")], height=0.3)
    for y, (design, row) in enumerate(results.summary.items()):
        estimate(axes, y, row, "accuracy", results.colours[design])
    axes.set_xlim(0, 100)
    return Drawing(figure, "accuracy", "Accuracy", f"Lines are {results.interval}s by item.{results.own_items}")


def draw(results: ResultsFolder) -> Drawing:
    measure, drawn = results.cost, [name for name in results.summary if results.has_cost(name)]
    if measure is None or not drawn:
        return _accuracy_alone(results)
    label, scale = _AXES[measure]
    ends = {"cost": f"{measure}_mean", "cost_low": f"{measure}_low", "cost_high": f"{measure}_high"}
    designs = [
        row | {end: row[column] and scale * row[column] for end, column in ends.items()}
        for name, row in results.summary.items()
        if name in drawn
    ]
    height = min(3.2 + 0.12 * len(designs), 6.5)
    figure = Figure(figsize=(WIDTH, height))
    axes = figure.add_axes((0.6 / WIDTH, 0.52 / height, 1 - 0.78 / WIDTH, 1 - 0.62 / height))
    for row in designs:
        colour, x, y = results.colours[row["design"]], row["cost"], 100 * row["accuracy"]
        axes.plot([x, x], [100 * row["accuracy_low"], 100 * row["accuracy_high"]], color=colour, alpha=0.6, lw=1.3)
        axes.plot(_cost_span(row), [y, y], color=colour, alpha=0.6, lw=1.3)
        axes.plot(x, y, "s" if row["design"] in results.floors else "o", color=colour, ms=8, mec=PAPER, zorder=5)
    # An interval from a handful of items can reach far enough to squeeze every design into a corner.
    most = min(max(_cost_span(row)[1] for row in designs), 3 * max(row["cost"] for row in designs)) or 1
    caption = "Up and to the left is better. Lines are 95% intervals by item."
    if results.in_waves:
        caption += f" Those of {results.measure} are repeated intervals, and those of cost only describe."
    if results.items_differ:
        caption += results.own_items
    else:
        # A floor is never recommended, and at no tokens it would often be the whole front.
        front = pareto_front([row for row in designs if row["design"] not in results.floors] or designs)
        xs, ys = [row["cost"] for row in front], [100 * row["accuracy"] for row in front]
        axes.step([*xs, 1.12 * most], [*ys, ys[-1]], where="post", color=SOFT, lw=0.9, linestyle=(0, (4, 3)), zorder=1)
        caption += (
            " The dashed line is the Pareto front: "
            f"the best score seen at each cost{', floors apart' if results.floors else ''}. It is no test."
        )
    low, high = min(row["accuracy_low"] for row in designs), max(row["accuracy_high"] for row in designs)
    axes.set(xlim=(-0.03 * most, 1.12 * most), ylim=(100 * low - 4, 100 * high + 4))
    axes.set(xlabel=label, ylabel=f"{results.measure}, %")
    axes.xaxis.set_major_formatter(FuncFormatter(tick))
    axes.grid(True)
    _label(axes, designs)
    if left_out := [name for name in results.summary if name not in drawn]:
        caption += f" Not drawn, for want of a cost: {say.listed(left_out)}."
    return Drawing(figure, "accuracy", f"Accuracy against {measure}", caption)
