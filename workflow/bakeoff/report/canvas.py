"""What the figures are drawn on: one style, text that fits, and two layouts, `plot_over_legend` and `rows`.

A figure is as wide as a phone, and the page enlarges it a little on a wider screen. All lengths are in inches. The
layouts go by the labels' widths, since Matplotlib's own engines neither wrap a long name nor let a figure grow with it.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from math import ceil
from typing import Any

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ft2font import LoadFlags
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, MaxNLocator
from matplotlib.typing import ColorType
from numpy import interp

from bakeoff.report.results import THEME, one_line

# One size for all text, in points: the least that a phone shows at 11 px.
FONT = 10
LEADING = 0.175

_WORD = re.compile(r"[\u2e80-\U0010ffff]|[^ /:._\-\u2e80-\U0010ffff]*[ /:._\-]*")


@cache
def _ems(character: str, bold: bool) -> float:
    """DejaVu Sans is wider than the fonts that a browser puts in its place. What it lacks counts as a full em."""
    if character >= "\U0001f000":
        return 1.3
    look = font_manager.FontProperties(family="DejaVu Sans", weight="bold" if bold else "normal")
    font = font_manager.get_font(font_manager.findfont(look))
    if character >= "\u2e80" or not font.get_char_index(ord(character)):
        return 1.0
    font.set_size(100, 72)
    return font.load_char(ord(character), LoadFlags.NO_HINTING).horiAdvance / 6400


def inches(text: str, bold: bool = False) -> float:
    return sum(_ems(character, bold) for character in text) * FONT / 72


def words(text: str) -> list[str]:
    """The pieces between which a line may break, each with the marks that end it."""
    return [word for word in _WORD.findall(one_line(text)) if word]


def short(name: str, most: float, bold: bool = False) -> str:
    """Cut in the middle, since the variants of a design tend to differ at the end."""
    name = text = one_line(name)
    keep = min(len(name) // 2, 40)
    while inches(text, bold) > most and keep > 0:
        text, keep = f"{name[:keep]}…{name[-keep:]}", keep - 1
    return text


def wrap(text: str, most: float, lines: int = 3, bold: bool = False) -> list[str]:
    """Only what passes the last line is cut."""
    made = [""]
    for word in words(text):
        for piece in [word] if inches(word.rstrip(), bold) <= most else word:
            if len(made) < lines and made[-1] and inches((made[-1] + piece).rstrip(), bold) > most:
                made.append("")
            made[-1] += piece
    return [short(line.strip(), most, bold) for line in made if line.strip()]


def tick(value: float, _: object = None) -> str:
    size, unit = (1e6, "M") if abs(value) >= 1e6 else (1e3, "k") if abs(value) >= 1e3 else (1, "")
    return f"{round(value / size, 9) + 0:g}".replace("-", "−") + unit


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


def plot_over_legend(legend: Legend, x_label: str, y_label: str) -> tuple[Figure, Axes]:
    """One plot, above a legend that may hold any number of long names. Short names stand in two columns."""
    left, top, height, foot, handle = 0.46, 0.32, 3.0, 0.55, 0.3
    room = WIDTH - 2 * EDGE
    columns = 2 if max(map(inches, legend)) + handle < room / 2 - 0.1 else 1
    figure = Figure(figsize=(WIDTH, height))
    handles = [Line2D([], [], **look) for look in legend.values()]
    names = ["\n".join(wrap(name, room / columns - handle, 2)) for name in legend]
    spacing = {"borderaxespad": 0.2, "handlelength": 1, "handletextpad": 0.5, "columnspacing": 1.2}
    box = figure.legend(handles, names, loc="lower center", ncols=columns, **spacing).get_window_extent()
    figure.set_figheight(top + height + foot + box.height / figure.dpi)
    axes = add_axes(figure, left, top, WIDTH - left - OVERHANG, height)
    axes.yaxis.set_major_formatter(FuncFormatter(tick))
    axes.grid(True)
    write(figure, EDGE, 0.04, [short(y_label, room)], color=SOFT)
    write(figure, (left + WIDTH - OVERHANG) / 2, top + height + 0.25, [x_label], ha="center", color=SOFT)
    return figure, axes


def span(axes: Axes, low: float, high: float, *, whole: bool = False, spare: float = 0) -> None:
    """Sets the x axis, with as many round ticks as have room. `spare` inches stay free to the right of `high`."""
    width = axes.get_position().width * WIDTH
    per_inch = (high - low) / (width - spare)
    ends: list[float] = []
    for bins in range(6, 0, -1):
        values = MaxNLocator(bins, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1).tick_values(low, high)
        inside = [(value, (value - low) / per_inch, inches(tick(value)) / 2) for value in values]
        ticks = [v for v, x, half in inside if low <= v <= high and half - OVERHANG <= x <= width + OVERHANG - half]
        # One tick is no scale. The outer two of a finer set are.
        if len(ticks) < 2 and ends:
            ticks = ends
            break
        if (values[1] - values[0]) / per_inch >= 2 * max(half for _, _, half in inside) + 0.1:
            break
        ends = ticks[:1] + ticks[1:][-1:]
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


# In inches. BESIDE is the widest label that stands beside its row.
BESIDE = 1.45
_ROW, _GUTTER, _TICKS, _NARROWEST, _FULL = 0.21, 0.3, 0.24, 0.75, WIDTH - 2 * EDGE

Label = str | list[str]
"""A list is the label's lines."""


def _beside(labels: Sequence[Label]) -> float | None:
    """The width of the labels' column, or None where they stand above their rows."""
    widest = max(inches(label) if isinstance(label, str) else WIDTH for label in labels)
    return widest if widest <= BESIDE else None


def room_beside(labels: Sequence[Label]) -> float:
    """The inches that these labels leave for the panels."""
    column = _beside(labels)
    return WIDTH - 2 * OVERHANG if column is None else WIDTH - EDGE - column - 2 * OVERHANG


def _across(titles: Sequence[str], room: float, most: int) -> int:
    """Fewer panels side by side, sooner than a title broken inside a word. One without a title shares its left's."""
    need = max([_NARROWEST, *(inches(word.strip(), True) - 0.1 for title in titles for word in words(title))])
    most = min(most, len(titles))
    return max(1, min(most, int((room + _GUTTER) / (need + _GUTTER)))) if all(titles) else most


def _scale_rows(axes: Axes, centres: Sequence[float], body: float) -> None:
    """Puts y = n at `centres[n]` inches from the top, however much text stands between two rows."""
    ys, places = [-1, *range(len(centres)), len(centres)], [centres[0] - _ROW, *centres, centres[-1] + _ROW]
    if all(abs(place - _ROW * (n + 0.5)) < 1e-6 for n, place in enumerate(centres)):
        axes.set_ylim(len(centres) - 0.5, -0.5)
        return
    places[0] = min(places[0], 0)
    axes.set_yscale("function", functions=(lambda y: interp(y, ys, places), lambda place: interp(place, places, ys)))
    axes.set_ylim(float(interp(body, places, ys)), float(interp(0, places, ys)))


def rows(
    labels: Sequence[Label],
    panels: Sequence[tuple[str, str]],
    across: int = 3,
    legend: Legend | None = None,
    *,
    headings: Mapping[int, str] | None = None,
    head: float = 0,
    right: float = 0,
    ticks: bool = True,
) -> tuple[Figure, list[Axes]]:
    """Panels, each given as its title and its axis label, in which label number n stands at y = n.

    Short labels stand beside their rows, and long ones above them. A heading stands above the row of its number.
    `head` and `right` are inches left free for the figure's own text.
    """
    room, beside = room_beside(labels) - right, _beside(labels) is not None
    left, across = WIDTH - OVERHANG - right - room, _across([title for title, _ in panels], room, across)
    width = (room - _GUTTER * (across - 1)) / across
    texts = dict(headings or {}) if beside else dict(enumerate(labels))
    above = {n: wrap(text, _FULL, 2) if isinstance(text, str) else text for n, text in texts.items()}
    strips = [LEADING * len(above[n]) + 0.06 if n in above else 0 for n in range(len(labels))]
    bottoms = list(accumulate(strip + _ROW for strip in strips))
    body = bottoms[-1]

    own_titles, one_label = all(title for title, _ in panels), len({label for _, label in panels}) == 1
    titles = [wrap(title, width + 0.12 if own_titles else room, 4, bold=True) for title, _ in panels]
    feet = [wrap(label, (room if one_label else width) + 0.2) for _, label in panels]
    head += LEADING * max(map(len, titles)) + 0.06
    band, top = head + body + _TICKS * ticks + LEADING * max(map(len, feet)) + 0.1, LEGEND if legend else 0.02
    figure, made = Figure(figsize=(WIDTH, top + band * ceil(len(panels) / across))), []
    for number, (title, foot) in enumerate(zip(titles, feet, strict=True)):
        line, column = divmod(number, across)
        x, y = left + column * (width + _GUTTER), top + line * band + head
        made.append(axes := add_axes(figure, x, y, width, body))
        _scale_rows(axes, [bottom - _ROW / 2 for bottom in bottoms], body)
        axes.yaxis.set_visible(False)
        axes.xaxis.grid(True)
        axes.axison = ticks
        write(figure, x, y - 0.06 - LEADING * len(title), title, weight="bold")
        if not one_label:
            write(figure, x + width / 2, y + body + _TICKS, foot, ha="center", color=SOFT)
        elif column == 0:
            used = min(across, len(panels) - number) * (width + _GUTTER) - _GUTTER
            middle = max(x + used / 2, EDGE + max(map(inches, ["", *foot])) / 2)
            write(figure, middle, y + body + _TICKS, foot, ha="center", color=SOFT)
        for n, label in enumerate(labels if column == 0 else ()):
            if beside:
                look = {"ha": "right", "color": SOFT if headings else INK}
                write(figure, x - OVERHANG, y + bottoms[n] - (_ROW + LEADING) / 2, wrap(str(label), _FULL), **look)
            if n in above:
                _strip(figure, y + bottoms[n] - _ROW - strips[n], strips[n], above[n])
    if legend:
        add_legend(figure, legend)
    return figure, made


def _strip(figure: Figure, top: float, height: float, lines: Sequence[str]) -> None:
    """Text across the panels, on a ground that keeps their grid lines out of it."""
    total = figure.get_figheight()
    corner, size = (0, 1 - (top + height) / total), (height + 0.01) / total
    figure.add_artist(Rectangle(corner, 1, size, facecolor=PAPER, linewidth=0, zorder=1))
    write(figure, EDGE, top + 0.05, lines)


def boxes(
    axes: Axes, spans: Sequence[tuple[float, float, int]], colours: Sequence[ColorType], height: float = 0.14
) -> None:
    """Each span is a left, a right and a row. Drawn as thick lines, they keep their height at any pitch of rows."""
    lines = [[(left, y), (right, y)] for left, right, y in spans]
    axes.add_collection(LineCollection(lines, colors=colours, linewidths=72 * height, capstyle="butt"), autolim=False)
