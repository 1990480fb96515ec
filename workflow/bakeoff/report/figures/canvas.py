"""What the figures share: their style, and a layout in inches that is worked out from the labels.

Matplotlib's own layout engines draw a figure twice over, which would double the time that this stage takes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import ceil
from typing import Any

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, MaxNLocator

from bakeoff.report.results import THEME, one_line

INK, SOFT, LINE, WASH, PAPER = (THEME[name] for name in ("ink", "soft", "line", "wash", "paper"))
WIDTH, ROW, FONT = 6.6, 0.25, 9.5

Legend = Mapping[str, Mapping[str, Any]]

_JAPANESE = ("Noto Sans CJK JP", "Hiragino Sans", "IPAexGothic", "IPAGothic", "Arial Unicode MS")
_TITLE, _AXIS, _GUTTER, _EDGE, _LEGEND = 0.28, 0.52, 0.3, 0.18, 0.3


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
        "legend.fontsize": FONT - 1,
        "lines.solid_capstyle": "butt",
        **{f"axes.spines.{side}": False for side in ("top", "right", "left")},
        **{f"{axis}tick.{key}": value for axis in "xy" for key, value in (("color", SOFT), ("major.size", 0))},
        **{f"{axis}tick.labelsize": FONT - 1 for axis in "xy"},
    }


@cache
def inches(text: str) -> float:
    """A wide character counts as a full em, whether or not this machine has a font for it."""
    narrow = "".join(character for character in text if character < "\u2e80")
    font = font_manager.FontProperties(family="DejaVu Sans", size=FONT)
    width = text_to_path.get_text_width_height_descent(narrow, font, ismath=False)[0] if narrow else 0
    return float(width + FONT * (len(text) - len(narrow))) / 72


def short(name: str, most: float = 1.6) -> str:
    """Cut in the middle, since the variants of a design tend to differ at the end."""
    name = text = one_line(name)
    keep = min(len(name) // 2, 20)
    while inches(text) > most and keep > 1:
        text, keep = f"{name[:keep]}…{name[-keep:]}", keep - 1
    return text


def tick(value: float, _: object = None) -> str:
    return (f"{value / 1000:g}k" if abs(value) >= 1000 else f"{round(value, 6) + 0:g}").replace("-", "−")


def rows(
    labels: Sequence[str],
    panels: Sequence[tuple[str, str]],
    across: int = 3,
    legend: Legend | None = None,
    height: float = ROW,
    above: float = 0,
    right: float = 0,
) -> tuple[Figure, list[Axes]]:
    """Panels, each given as its title and its axis label, in which label number n stands at y = n.

    `above` and `right` are inches left free for the figure's own text.
    """
    across = min(across, len(panels))
    left = max(map(inches, labels)) + 0.22
    width = (WIDTH - left - right - _EDGE - _GUTTER * (across - 1)) / across
    body, head = height * len(labels), _TITLE if any(title for title, _ in panels) else 0.06
    band = head + body + (_AXIS if any(label for _, label in panels) else 0.1)
    top = above + (_LEGEND if legend else 0)
    total = top + band * ceil(len(panels) / across)
    figure, made = Figure(figsize=(WIDTH, total)), []
    for number, (title, label) in enumerate(panels):
        line, column = divmod(number, across)
        x, y = left + column * (width + _GUTTER), total - top - line * band - head - body
        axes = figure.add_axes((x / WIDTH, y / total, width / WIDTH, body / total))
        axes.set_ylim(len(labels) - 0.5, -0.5)
        axes.yaxis.set_visible(False)
        axes.xaxis.set_major_locator(MaxNLocator(6 if across == 1 else 4, steps=[1, 2, 2.5, 5, 10]))
        axes.xaxis.set_major_formatter(FuncFormatter(tick))
        axes.xaxis.grid(True)
        figure.text((x + width / 2) / WIDTH, (y - 0.38) / total, label, ha="center", color=SOFT, size=FONT - 0.5)
        figure.text(x / WIDTH, (y + body + 0.08) / total, short(title, 0.9 * width + 0.1), weight="bold")
        for row, text in enumerate(labels if column == 0 else ()):
            figure.text((x - 0.12) / WIDTH, (y + body - height * (row + 0.5)) / total, text, ha="right", va="center")
        made.append(axes)
    if legend:
        handles = [Line2D([], [], **{"color": SOFT, **look}) for look in legend.values()]
        figure.legend(handles, list(legend), loc="upper right", ncols=len(legend), borderaxespad=0.1)
    return figure, made


def estimate(axes: Axes, y: float, row: Mapping[str, Any], stem: str, colour: str, scale: float = 100) -> None:
    """A dot on its interval."""
    if row[f"{stem}_low"] is not None and row[f"{stem}_high"] is not None:
        axes.plot([scale * row[f"{stem}_low"], scale * row[f"{stem}_high"]], [y, y], color=colour, linewidth=1.8)
    if row[stem] is not None:
        axes.plot(scale * row[stem], y, "o", color=colour, markersize=6, clip_on=False, zorder=3)


def beside(axes: Axes, x: float, y: float, text: str) -> None:
    axes.annotate(text, (x, y), (5, 0), textcoords="offset points", va="center", color=SOFT, size=FONT - 1)


def margin_band(axes: Axes, margin: float, reach: float) -> None:
    """`reach` is the furthest share, either way, that the axis must hold."""
    axes.axvspan(-100 * margin, 100 * margin, color=WASH, linewidth=0, zorder=0)
    for edge in (-margin, margin):
        axes.axvline(100 * edge, color=SOFT, linewidth=0.6, linestyle=(0, (2, 3)), zorder=1)
    axes.axvline(0, color=SOFT, linewidth=0.8, zorder=1)
    axes.set_xlim(-108 * max(reach, 1.3 * margin), 108 * max(reach, 1.3 * margin))
