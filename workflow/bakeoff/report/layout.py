"""How the page fits a phone and paper: the columns that name a table's rows, and the drawing of a design's graph."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from bakeoff.report.blocks import Table
from bakeoff.report.results import one_line

_NAMES = ("Design", "A", "B")
# On A4, a table any wider would be set in less than 6.5 points.
_MOST_EMS = 78
_NAME_EMS, _WORDS_EMS, _PADDING_EMS = 13, 11, 0.8


@dataclass(frozen=True)
class Pins:
    """`names` are the columns of designs. `key` columns tell the rows apart, and share one cell where room is short."""

    names: list[int]
    key: range
    paper_ems: float

    @property
    def fits_paper(self) -> bool:
        return self.paper_ems <= _MOST_EMS


def _ems(text: str) -> float:
    """No less than the text's width in a wide sans-serif font."""
    return sum(
        1 if c >= "\u2e80" or c in "%@MWmw" else 0.42 if c in " .,:/-ijlft" else 0.77 if c.isupper() else 0.64
        for c in text
    )


def _key(table: Table, names: list[int]) -> range:
    words = next((n for n, heading in enumerate(table.headings) if heading not in table.words), len(table.headings))
    least = min(max(names, default=0) + 1, words)
    apart = (n for n in range(least, words + 1) if len({tuple(row[:n]) for row in table.rows}) == len(table.rows))
    return range(least if words == len(table.headings) else next(apart, least))


def pins(table: Table, designs: Collection[str]) -> Pins:
    columns = list(zip(*table.rows, strict=True))
    words = [n for n, heading in enumerate(table.headings) if heading in table.words]
    names = [n for n in words if table.headings[n] in _NAMES]
    names = names or [n for n in words if all(cell in designs for cell in columns[n])][:2]
    key, widths = _key(table, names), [max(map(_ems, column)) for column in columns]
    paper = min(max((widths[n] + 2.5 for n in key), default=0), _NAME_EMS) + _PADDING_EMS
    for n in range(len(key), len(columns)):
        cell = (
            min(widths[n], _WORDS_EMS)
            if n in words
            else max(_ems(w) for cell in columns[n] for w in cell.split(" to "))
        )
        paper += max([cell, *map(_ems, table.headings[n].split())]) + _PADDING_EMS
    return Pins(names, key, round(paper, 1))


START, END = "__start__", "__end__"
# In pixels. A graph is never scaled down, so its lanes close up until it fits a phone.
_STEP, _HEIGHT, _FONT, _LONGEST, _PHONE = 48, 26, 12, 200, 356
_WIDEST_LANE, _NARROWEST_LANE = 11, 4


@dataclass(frozen=True)
class Layout:
    """Nodes are (label, top, whether it is the start or the end); edges are (SVG path, whether conditional)."""

    width: float
    height: float
    left: float
    node_width: float
    node_height: float
    nodes: list[tuple[str, float, bool]]
    edges: list[tuple[str, bool]]


def _order(graph: dict[str, Any]) -> list[str]:
    """Breadth first from the start, and the end last."""
    order = [START] if START in graph["nodes"] else []
    for node in order:
        targets = {edge["target"] for edge in graph["edges"] if edge["source"] == node}
        order += [name for name in graph["nodes"] if name in targets and name not in order]
    return sorted(dict.fromkeys([*order, *graph["nodes"]]), key=lambda name: name == END)


def _label(node: str) -> str:
    name = node.strip("_") if node in (START, END) else one_line(node)
    cuts = (f"{name[:keep]}…{name[-keep:]}" for keep in range(min(len(name) // 2, 20), 0, -1))
    return next(label for label in (name, *cuts) if _FONT * _ems(label) <= _LONGEST)


def lay_out(graph: dict[str, Any]) -> Layout:
    """Nodes in a column, skips on the right, and loops back on the left."""
    row = {name: number for number, name in enumerate(_order(graph))}
    width = 16 + round(_FONT * max(_ems(_label(name)) for name in row))
    links = sorted(
        ((row[edge["source"]], row[edge["target"]], edge["conditional"]) for edge in graph["edges"]),
        key=lambda link: abs(link[1] - link[0]),
    )
    back, skips = [link for link in links if link[1] <= link[0]], [link for link in links if link[1] > link[0] + 1]
    pitch = max(_NARROWEST_LANE, min(_WIDEST_LANE, (_PHONE - width - 4) // (len(back) + len(skips) + 2)))
    left = 2 + pitch * (len(back) + 1) * bool(back)
    edges = [
        (f"M{left + width / 2} {a * _STEP + _HEIGHT}V{b * _STEP}", conditional)
        for a, b, conditional in links
        if b == a + 1
    ]
    for side, x, arcs in ((-1, left, back), (1, left + width, skips)):
        for lane, (a, b, conditional) in enumerate(arcs, 2):
            leaves, arrives = a * _STEP + _HEIGHT / 2 + 5 * side, b * _STEP + _HEIGHT / 2 - 5 * side
            edges.append((f"M{x} {leaves}h{side * lane * pitch}V{arrives}H{x}", conditional))
    nodes = [(_label(name), float(number * _STEP), name in (START, END)) for name, number in row.items()]
    total = left + width + pitch * (len(skips) + 1) + 2
    return Layout(total, (len(row) - 1) * _STEP + _HEIGHT, left, width, _HEIGHT, nodes, edges)
