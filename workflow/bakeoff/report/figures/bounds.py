"""In waves: the most that each design may lose to each rival, look by look, against the margin."""

from math import ceil

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from bakeoff.core.tables import LOOKS, Row
from bakeoff.report import wording as say
from bakeoff.report.figures.canvas import (
    EDGE,
    INK,
    LEGEND,
    OVERHANG,
    PAPER,
    SOFT,
    WASH,
    WIDTH,
    Drawing,
    Legend,
    add_axes,
    add_legend,
    span,
    swatch,
    write,
)
from bakeoff.report.figures.lettering import LEADING, tick, wrap
from bakeoff.report.results import ResultsFolder
from bakeoff.report.waves import fate

_MOST_PANELS, _MOST_MARKED = 12, 5
# In inches.
_LEFT, _GUTTER, _SWATCH, _BODY, _TICKS = 0.56, 0.3, 0.16, 1.2, 0.36
_PANEL = (WIDTH - _LEFT - _GUTTER - OVERHANG) / 2
_KEY: Legend = {
    "margin": {"color": INK, "linewidth": 0.8, "linestyle": (0, (3, 2))},
    "not cleared": {"marker": "o", "markersize": 4, "linestyle": "", "mfc": PAPER},
    "cleared": {"marker": "o", "markersize": 4, "linestyle": ""},
}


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
        ticks += [value] * bool(bottom <= value <= top and apart > 0.17 * room)
    axes.set(yticks=ticks, ylim=(bottom, top))
    axes.yaxis.set_minor_locator(NullLocator())
    axes.axhspan(bottom, margin, color=WASH, linewidth=0, zorder=0)
    axes.axhline(margin, color=INK, linewidth=0.8, linestyle=(0, (3, 2)), zorder=1.8)


def _panel(axes: Axes, results: ResultsFolder, design: str) -> None:
    stop = results.stopping[design]
    crowded, rows = len(results.stopping) > _MOST_MARKED, results.rows(LOOKS, design=design)
    # Among many rivals, the marks would hide each other. The one that holds a design back is what a look turns on.
    worst = {row["items"]: row for row in sorted(rows, key=lambda row: (not row["cleared"], row["bound"]))}
    for rival in dict.fromkeys(row["rival"] for row in rows):
        looks, colour = [row for row in rows if row["rival"] == rival], results.colours[rival]
        weight, alpha = (0.7, 0.7) if crowded else (1.2, 1)
        axes.plot([row["items"] for row in looks], list(map(_points, looks)), color=colour, lw=weight, alpha=alpha)
        looks = [row for row in looks if not crowded or row is worst[row["items"]]]
        for cleared, fill in ((False, PAPER), (True, colour)):
            marked = [row for row in looks if row["cleared"] == cleared]
            xs, ys = [row["items"] for row in marked], list(map(_points, marked))
            axes.plot(xs, ys, "o", color=colour, mfc=fill, markersize=4, zorder=3)
    span(axes, 0, 1.05 * stop["max_items"], whole=True)
    axes.yaxis.set_major_formatter(FuncFormatter(tick))
    axes.grid(True)


def _end(results: ResultsFolder, design: str) -> str:
    stop = results.stopping[design]
    return f"{fate(results, stop)[0]} at look {stop['decided_look']}"


def draw(results: ResultsFolder) -> Drawing | None:
    if not results.in_waves or not results.rows(LOOKS):
        return None
    longest = sorted(
        results.stopping, key=lambda name: (name != results.recommendation["design"], -results.items(name))
    )
    drawn = [name for name in results.stopping if name in longest[:_MOST_PANELS]]
    room = _PANEL + OVERHANG - 0.02
    names = {design: wrap(design, room - _SWATCH, 4) for design in drawn}
    ends = {design: wrap(_end(results, design), room) for design in drawn}
    head = LEADING * max(len(names[design]) + len(ends[design]) for design in drawn) + 0.08
    band, top = head + _BODY + _TICKS, LEGEND + LEADING + 0.06
    height = top + band * ceil(len(drawn) / 2) + 0.1
    figure, bounds = Figure(figsize=(WIDTH, height)), list(map(_points, results.rows(LOOKS)))
    for number, design in enumerate(drawn):
        line, column = divmod(number, 2)
        x, y = _LEFT + column * (_PANEL + _GUTTER), top + line * band + head
        axes = add_axes(figure, x, y, _PANEL, _BODY)
        _scale(axes, 100 * results.plan["margin"], bounds)
        _panel(axes, results, design)
        axes.tick_params(labelleft=column == 0)
        end = y - 0.08 - LEADING * len(ends[design])
        name = end - LEADING * len(names[design])
        swatch(figure, x + 0.05, name, results.colours[design], "s")
        write(figure, x + _SWATCH, name, names[design])
        write(figure, x, end, ends[design], color=SOFT)
    write(figure, _LEFT + _PANEL + _GUTTER / 2, height - 0.22, ["items"], ha="center", color=SOFT)
    write(figure, EDGE, LEGEND - 0.04, ["may lose, points"], color=SOFT)
    add_legend(figure, _KEY)
    caption = (
        f"A panel shows the most {results.measure} that its design may lose to each rival, in the rival's colour, at "
        f"each look that both ran. It is cleared once that is under the margin of {say.margin(results.plan)}, or it "
        "is shown to be better, and it stays cleared. A high bound may only mean few items. The scale is stretched "
        "near the margin."
    )
    if len(results.stopping) > _MOST_MARKED:
        caption += " Each look has one mark: the highest bound that is not cleared, or else the highest."
    if len(drawn) < len(longest):
        caption += f" These are the {len(drawn)} of {len(longest)} designs that ran longest; looks.parquet holds all."
    return Drawing(figure, "waves", "Each bound by look", caption)
