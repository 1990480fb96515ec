"""A scatter plot of designs with their intervals. Where names have no room by the dots, it has numbers and a key."""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from bakeoff.report.figures.canvas import EDGE, OVERHANG, PAPER, SOFT, WIDTH, add_axes, span, swatch, write
from bakeoff.report.figures.lettering import LEADING, inches, short, tick, words, wrap
from bakeoff.report.figures.placement import Box, Point, needs_leader, place

# In inches: the margins round the plot, the widths at which a name is tried, and the furthest that it is from its dot.
_LEFT, _TOP, _FOOT, _NAME_WIDTHS, _NEAR = 0.46, 0.32, 0.5, (1.6, 0.8), 0.75
_PLOT = WIDTH - _LEFT - OVERHANG
_MOST_NAMES = 12


class Mark(NamedTuple):
    """`intervals` holds the ends of both."""

    name: str
    colour: str
    marker: str
    point: Point
    intervals: Box


class _Layout(NamedTuple):
    """In inches from the plot's bottom left corner."""

    height: float
    points: list[Point]
    labels: list[Box]
    texts: list[list[str]]
    numbered: bool


def _names(marks: Sequence[Mark], width: float) -> list[list[str]]:
    unbroken = max(inches(word) for mark in marks for word in ["", *words(mark.name)])
    return [wrap(mark.name, min(max(width, unbroken), _NAME_WIDTHS[0])) for mark in marks]


def _reach(layout: _Layout) -> float:
    return max(map(Box.distance, layout.labels, layout.points))


def _lay_out(marks: Sequence[Mark], steps: Sequence[Point], limits: Box) -> _Layout:
    height = min(2.6 + 0.1 * len(marks), 4)

    def at(x: float, y: float) -> Point:
        across = (x - limits.left) / (limits.right - limits.left)
        return _PLOT * across, height * (y - limits.bottom) / (limits.top - limits.bottom)

    points, lines = [at(*mark.point) for mark in marks], [Box(*at(*a), *at(*b)) for a, b in pairwise(steps)]
    for _, _, _, (x, y), ends in marks:
        lines += [Box(*at(x, ends.bottom), *at(x, ends.top)), Box(*at(ends.left, y), *at(ends.right, y))]

    def placed(texts: list[list[str]], numbered: bool, sky: float = 0) -> _Layout | None:
        sizes = [(max(map(inches, ["", *text])) + 0.02, LEADING * len(text)) for text in texts]
        labels = place(points, sizes, Box(0.02, 0.02, _PLOT + OVERHANG - 0.02, height + sky), lines)
        return None if labels is None else _Layout(height + sky, points, labels, texts, numbered)

    tries = (_names(marks, width) for width in _NAME_WIDTHS if len(marks) <= _MOST_NAMES)
    named = [layout for names in tries if max(map(len, names)) <= 2 and (layout := placed(names, False))]
    # A name broken over two lines is worth it only where that brings it much nearer.
    if named and _reach(best := min(named, key=lambda layout: _reach(layout) // 0.3)) <= _NEAR:
        return best
    # No interval reaches above the limits, so with enough room there every number has a place.
    sky = 0.0
    while (layout := placed([[str(number + 1)] for number in range(len(marks))], True, sky)) is None:
        sky = 2 * sky + LEADING
    return layout


def _key(marks: Sequence[Mark]) -> tuple[float, list[tuple[float, float, list[str]]]]:
    """Its height, and each entry's left, top and lines. Short names stand in two columns."""
    indent, room = 0.24 + inches(str(len(marks))), WIDTH - 2 * EDGE
    columns = 2 if max(inches(mark.name) for mark in marks) + indent < room / 2 - 0.1 else 1
    entries, top, height = [], 0.0, 0.0
    for number, mark in enumerate(marks):
        column, row = divmod(number, ceil(len(marks) / columns))
        top, lines = top if row else 0, wrap(mark.name, room / columns - indent, 2)
        entries.append((EDGE + column * room / 2 + indent, top, lines))
        top += LEADING * max(len(lines), 1) + 0.03
        height = max(height, top)
    return height + 0.08, entries


def scatter(marks: Sequence[Mark], steps: Sequence[Point], limits: Box, x_label: str, y_label: str) -> Figure:
    """`steps` are the corners of a dashed line that only rises or runs to the right."""
    layout = _lay_out(marks, steps, limits)
    texts, numbered = layout.texts, layout.numbered
    key_height, key = _key(marks) if numbered else (0, [])
    floor = _TOP + layout.height
    figure = Figure(figsize=(WIDTH, floor + _FOOT + key_height))
    axes = add_axes(figure, _LEFT, _TOP, _PLOT, layout.height)
    per_inch = (marks[0].point[1] - limits.bottom) / layout.points[0][1]
    top = limits.bottom + per_inch * layout.height
    span(axes, limits.left, limits.right)
    shares = MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(limits.bottom, top)
    axes.set(yticks=[share for share in shares if 0 <= share <= 100], ylim=(limits.bottom, top))
    axes.yaxis.set_major_formatter(FuncFormatter(tick))
    axes.grid(True)
    axes.plot([x for x, _ in steps], [y for _, y in steps], color=SOFT, lw=0.9, linestyle=(0, (4, 3)), zorder=1)
    write(figure, EDGE, 0.04, [short(y_label, WIDTH - 2 * EDGE)], color=SOFT)
    write(figure, _LEFT + _PLOT / 2, floor + 0.25, [x_label], ha="center", color=SOFT)
    for (_, colour, marker, (x, y), ends), text, point, box in zip(
        marks, texts, layout.points, layout.labels, strict=True
    ):
        axes.plot([x, x], [ends.bottom, ends.top], color=colour, alpha=0.6, lw=1.3)
        axes.plot([ends.left, ends.right], [y, y], color=colour, alpha=0.6, lw=1.3)
        axes.plot(x, y, marker, color=colour, ms=7.5, mec=PAPER, zorder=5)
        side, edge = ("right", box.right) if box.right < point[0] else ("left", box.left)
        write(figure, _LEFT + edge, floor - box.top, text, ha=side)
        if needs_leader(box, point, layout.points):
            xs, ys = zip(point, box.nearest(point), strict=True)
            inches_at = [_LEFT + x for x in xs], [_FOOT + key_height + y for y in ys]
            axes.plot(*inches_at, color=SOFT, linewidth=0.5, transform=figure.dpi_scale_trans, clip_on=False)
    for mark, (number,), (left, down, lines) in zip(marks, texts, key, strict=True) if numbered else ():
        down += floor + _FOOT + 0.04
        write(figure, left - 0.22, down, [number], ha="right")
        swatch(figure, left - 0.11, down, mark.colour, mark.marker)
        write(figure, left, down, lines)
    return figure
