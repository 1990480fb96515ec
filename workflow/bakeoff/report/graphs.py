"""Laying out a design's compiled graph: nodes in a column, skips on the right, and loops back on the left."""

from dataclasses import dataclass
from typing import Any

from bakeoff.report.pinning import ems
from bakeoff.report.results import one_line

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
    return next(label for label in (name, *cuts) if _FONT * ems(label) <= _LONGEST)


def lay_out(graph: dict[str, Any]) -> Layout:
    row = {name: number for number, name in enumerate(_order(graph))}
    width = 16 + round(_FONT * max(ems(_label(name)) for name in row))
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
