"""Panels with a row for each label. Short labels stand beside their rows, and long ones above them."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from math import ceil

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.typing import ColorType
from numpy import interp

from bakeoff.report.figures.canvas import (
    EDGE,
    INK,
    LEGEND,
    OVERHANG,
    PAPER,
    SOFT,
    WIDTH,
    Legend,
    add_axes,
    add_legend,
    write,
)
from bakeoff.report.figures.lettering import LEADING, inches, words, wrap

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

    A heading stands above the row of its number. `head` and `right` are inches left free for the figure's own text.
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
