"""In waves: the most that each design may lose to each rival, look by look, against the margin."""

from math import ceil

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from bakeoff.core.tables import LOOKS, Row
from bakeoff.report import wording as say
from bakeoff.report.figures.canvas import FONT, INK, PAPER, SOFT, WASH, Drawing, short, tick
from bakeoff.report.results import ResultsFolder
from bakeoff.report.sections.waves import fate

_MOST_PANELS = 12
# In inches. Narrower than the other figures, so that a phone does not shrink its text.
_WIDTH, _LEFT, _GUTTER, _RIGHT = 4.5, 0.62, 0.2, 0.14
_LEGEND, _TITLE, _BODY, _TICKS, _FOOT = 0.3, 0.44, 1.15, 0.28, 0.2
_PANEL, _BAND = (_WIDTH - _LEFT - _GUTTER - _RIGHT) / 2, _TITLE + _BODY + _TICKS


def _points(row: Row) -> float:
    """A bound from few items can pass what any design could lose."""
    return float(100 * min(max(row["bound"], -1), 1))


def _scale(axes: Axes, margin: float, bounds: list[float]) -> None:
    """Close to linear near the margin, where the decisions fall, and logarithmic far from it."""
    axes.set_yscale("asinh", linear_width=margin)
    warp = axes.yaxis.get_transform()
    low, high = warp.transform([min(0, *bounds), max(2 * margin, *bounds)])
    room = high - low
    bottom, top = warp.inverted().transform([low - 0.08 * room, high + 0.08 * room])
    ticks = [margin]
    for value in (0, 20, -20, 50, -50, 10, -10, 100, -100, 5, -5):
        apart = abs(warp.transform(ticks) - warp.transform([value])).min()
        ticks += [value] * bool(bottom <= value <= top and apart > 0.14 * room)
    axes.set(yticks=ticks, ylim=(bottom, top))
    axes.yaxis.set_minor_locator(NullLocator())
    axes.axhspan(bottom, margin, color=WASH, linewidth=0, zorder=0)
    axes.axhline(margin, color=INK, linewidth=0.8, linestyle=(0, (3, 2)), zorder=1.8)


def _panel(axes: Axes, results: ResultsFolder, design: str) -> None:
    stop = results.stopping[design]
    for rival in results.stopping:
        looks, colour = results.rows(LOOKS, design=design, rival=rival), results.colours[rival]
        axes.plot([row["items"] for row in looks], list(map(_points, looks)), color=colour, linewidth=1.2)
        for cleared, fill in ((False, PAPER), (True, colour)):
            marked = [row for row in looks if row["cleared"] == cleared]
            xs, ys = [row["items"] for row in marked], list(map(_points, marked))
            axes.plot(xs, ys, "o", color=colour, mfc=fill, markersize=4, zorder=3)
    axes.set_xlim(0, 1.05 * stop["max_items"])
    axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 2.5, 5, 10], integer=True))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(tick))
    axes.tick_params(labelsize=FONT - 0.5)
    axes.grid(True)
    line = 1 + 0.27 / _BODY
    axes.plot(0.03, line, "s", color=results.colours[design], markersize=7, transform=axes.transAxes, clip_on=False)
    axes.text(0.1, line, short(design, 0.78 * _PANEL), weight="bold", va="center", transform=axes.transAxes)
    end = f"{fate(results, stop)[0]} at look {stop['decided_look']}"
    axes.text(0, 1 + 0.11 / _BODY, end, color=SOFT, size=FONT - 0.5, va="center", transform=axes.transAxes)


def draw(results: ResultsFolder) -> Drawing | None:
    if not results.in_waves:
        return None
    longest = sorted(
        results.stopping, key=lambda name: (name != results.recommendation["design"], -results.items(name))
    )
    drawn = [name for name in results.stopping if name in longest[:_MOST_PANELS]]
    height = _LEGEND + _BAND * ceil(len(drawn) / 2) + _FOOT
    figure, bounds = Figure(figsize=(_WIDTH, height)), list(map(_points, results.rows(LOOKS)))
    for number, design in enumerate(drawn):
        line, column = divmod(number, 2)
        x, y = _LEFT + column * (_PANEL + _GUTTER), height - _LEGEND - line * _BAND - _TITLE - _BODY
        axes = figure.add_axes((x / _WIDTH, y / height, _PANEL / _WIDTH, _BODY / height))
        _scale(axes, 100 * results.plan["margin"], bounds)
        _panel(axes, results, design)
        axes.tick_params(labelleft=column == 0)
    figure.text((_LEFT + _PANEL + _GUTTER / 2) / _WIDTH, 0.06 / height, "items", ha="center", color=SOFT)
    label = "may lose, points"
    figure.text(0.1 / _WIDTH, 0.5 - 0.13 / height, label, rotation=90, ha="center", va="center", color=SOFT)
    legend = {
        "margin": Line2D([], [], color=INK, linewidth=0.8, linestyle=(0, (3, 2))),
        "not cleared": Line2D([], [], color=SOFT, marker="o", markersize=4, linestyle="", mfc=PAPER),
        "cleared": Line2D([], [], color=SOFT, marker="o", markersize=4, linestyle=""),
    }
    look = {"ncols": 3, "borderaxespad": 0, "handletextpad": 0.4, "fontsize": FONT - 0.5}
    figure.legend(legend.values(), legend, loc="upper right", **look)
    caption = (
        f"A panel shows the most {results.measure} that its design may lose to each rival, in the rival's colour, at "
        f"each look that both ran. It is cleared once that is under the margin of {say.margin(results.plan)}, or it "
        "is shown to be better, and it stays cleared. A high bound may only mean few items. The scale is stretched "
        "near the margin."
    )
    if len(drawn) < len(longest):
        caption += f" These are the {len(drawn)} of {len(longest)} designs that ran longest; looks.parquet holds all."
    return Drawing(figure, "waves", "Each bound by look", caption)
