"""Laying out a design's compiled graph: nodes in a column, skips on the right, and loops back on the left."""

from dataclasses import dataclass
from typing import Any

from bakeoff.report.results import one_line

START, END = "__start__", "__end__"
_STEP, _HEIGHT, _LANE, _LONGEST = 48, 26, 11, 28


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
    return name if len(name) <= _LONGEST else f"{name[: _LONGEST - 1]}…"


def lay_out(graph: dict[str, Any]) -> Layout:
    row = {name: number for number, name in enumerate(_order(graph))}
    width = 20 + max(sum(7 if c < "\u2e80" else 12 for c in _label(name)) for name in row)
    links = sorted(
        ((row[edge["source"]], row[edge["target"]], edge["conditional"]) for edge in graph["edges"]),
        key=lambda link: abs(link[1] - link[0]),
    )
    back, skips = [link for link in links if link[1] <= link[0]], [link for link in links if link[1] > link[0] + 1]
    left = 2 + _LANE * (len(back) + 1) * bool(back)
    edges = [
        (f"M{left + width / 2} {a * _STEP + _HEIGHT}V{b * _STEP}", conditional)
        for a, b, conditional in links
        if b == a + 1
    ]
    for side, x, arcs in ((-1, left, back), (1, left + width, skips)):
        for lane, (a, b, conditional) in enumerate(arcs, 2):
            leaves, arrives = a * _STEP + _HEIGHT / 2 + 5 * side, b * _STEP + _HEIGHT / 2 - 5 * side
            edges.append((f"M{x} {leaves}h{side * lane * _LANE}V{arrives}H{x}", conditional))
    nodes = [(_label(name), float(number * _STEP), name in (START, END)) for name, number in row.items()]
    total = left + width + _LANE * (len(skips) + 1) + 2
    return Layout(total, (len(row) - 1) * _STEP + _HEIGHT, left, width, _HEIGHT, nodes, edges)
