"""What the figures share: their style, their axes and their marks.

A figure has one layout, as wide as a phone, which the page enlarges a little on a wider screen. It is worked out in
inches from the labels: Matplotlib's own layout engines draw a figure twice over, which would double this stage's time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from bakeoff.report.figures.lettering import FONT, LEADING, inches, tick
from bakeoff.report.results import THEME

INK, SOFT, LINE, WASH, PAPER = (THEME[name] for name in ("ink", "soft", "line", "wash", "paper"))
# In inches. EDGE is kept free at either side, and a tick's label may reach OVERHANG past the end of its axis.
WIDTH, EDGE, OVERHANG, LEGEND = 4.5, 0.1, 0.14, 0.3

Legend = Mapping[str, Mapping[str, Any]]

_JAPANESE = ("Noto Sans CJK JP", "Hiragino Sans", "IPAexGothic", "IPAGothic", "Arial Unicode MS")


@dataclass(frozen=True)
class Drawing:
    """`section` names the section of the report that shows it."""

    figure: Figure
    section: str
    title: str
    caption: str


def style() -> dict[Any, Any]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return {
        "font.family": ["DejaVu Sans", *[name for name in _JAPANESE if name in installed][:1], "sans-serif"],
        "font.size": FONT,
        "text.parse_math": False,
        "text.color": INK,
        "svg.fonttype": "none",
        "svg.hashsalt": "bakeoff",
        "savefig.dpi": 150,
        "axes.facecolor": "none",
        "axes.edgecolor": LINE,
        "axes.labelcolor": SOFT,
        "axes.axisbelow": True,
        "grid.color": LINE,
        "grid.linewidth": 0.6,
        "legend.frameon": False,
        "lines.solid_capstyle": "butt",
        **{f"axes.spines.{side}": False for side in ("top", "right", "left")},
        **{f"{axis}tick.{key}": value for axis in "xy" for key, value in (("color", SOFT), ("major.size", 0))},
    }


def add_axes(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    """Here and in `write`, a place is in inches from the figure's top left corner."""
    total = figure.get_figheight()
    return figure.add_axes((left / WIDTH, 1 - (top + height) / total, width / WIDTH, height / total))


def write(figure: Figure, x: float, top: float, lines: Sequence[str], **look: Any) -> None:
    """Each line is a text of its own, since only that keeps its alignment in a browser's font."""
    for number, line in enumerate(lines):
        figure.text(x / WIDTH, 1 - (top + LEADING * (number + 0.78)) / figure.get_figheight(), line, **look)


def swatch(figure: Figure, x: float, top: float, colour: str, marker: str) -> None:
    """A design's mark, on the line of text that starts at `top`."""
    y = 1 - (top + LEADING / 2) / figure.get_figheight()
    figure.add_artist(Line2D([x / WIDTH], [y], color=colour, marker=marker, markersize=6.5))


def add_legend(figure: Figure, legend: Legend) -> None:
    handles = [Line2D([], [], **{"color": SOFT, **look}) for look in legend.values()]
    spacing = {"borderaxespad": 0.1, "handlelength": 1.4, "handletextpad": 0.5, "columnspacing": 1.2}
    figure.legend(handles, list(legend), loc="upper right", ncols=len(legend), **spacing)


def span(axes: Axes, low: float, high: float, *, whole: bool = False, spare: float = 0) -> None:
    """Sets the x axis, with as many round ticks as have room. `spare` inches stay free to the right of `high`."""
    width = axes.get_position().width * WIDTH
    per_inch = (high - low) / (width - spare)
    for bins in range(6, 0, -1):
        values = MaxNLocator(bins, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1).tick_values(low, high)
        inside = [(value, (value - low) / per_inch, inches(tick(value)) / 2) for value in values]
        ticks = [v for v, x, half in inside if low <= v <= high and half - OVERHANG <= x <= width + OVERHANG - half]
        if (values[1] - values[0]) / per_inch >= 2 * max(half for _, _, half in inside) + 0.1:
            break
    axes.set(xticks=ticks, xlim=(low, low + per_inch * width))
    axes.xaxis.set_major_formatter(FuncFormatter(tick))


def estimate(axes: Axes, y: float, row: Mapping[str, Any], stem: str, colour: str, scale: float = 100) -> None:
    """A dot on its interval."""
    if row[f"{stem}_low"] is not None and row[f"{stem}_high"] is not None:
        axes.plot([scale * row[f"{stem}_low"], scale * row[f"{stem}_high"]], [y, y], color=colour, linewidth=1.8)
    if row[stem] is not None:
        axes.plot(scale * row[stem], y, "o", color=colour, markersize=6, clip_on=False, zorder=3)


def beside(axes: Axes, x: float, y: float, text: str, gap: float = 3) -> None:
    """Takes `inches(text)` and `gap` points to the right of x."""
    axes.annotate(text, (x, y), (gap, 0), textcoords="offset points", va="center", color=SOFT)


def margin_band(axes: Axes, margin: float, reach: float) -> None:
    """`reach` is the furthest share, either way, that the axis must hold."""
    axes.axvspan(-100 * margin, 100 * margin, color=WASH, linewidth=0, zorder=0)
    for edge in (-margin, margin):
        axes.axvline(100 * edge, color=SOFT, linewidth=0.6, linestyle=(0, (2, 3)), zorder=1)
    axes.axvline(0, color=SOFT, linewidth=0.8, zorder=1)
    span(axes, -108 * max(reach, 1.3 * margin), 108 * max(reach, 1.3 * margin))
