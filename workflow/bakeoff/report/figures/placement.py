"""Placing the labels of a scatter plot so that they do not collide. All lengths are in one unit."""

from collections.abc import Iterator, Sequence
from math import hypot
from typing import NamedTuple

Point = tuple[float, float]


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    def meets(self, other: "Box") -> bool:
        return (
            self.left < other.right and other.left < self.right and self.bottom < other.top and other.bottom < self.top
        )

    def holds(self, other: "Box") -> bool:
        return (
            self.left <= other.left
            and other.right <= self.right
            and self.bottom <= other.bottom <= other.top <= self.top
        )

    def nearest(self, point: Point) -> Point:
        return min(max(point[0], self.left), self.right), min(max(point[1], self.bottom), self.top)

    def distance(self, point: Point) -> float:
        x, y = self.nearest(point)
        return hypot(x - point[0], y - point[1])


def _candidates(point: Point, width: float, height: float) -> Iterator[Box]:
    x, y = point
    for across in (0.4 * height, 1.5 * height, 3 * height, 6 * height):
        for step in range(16):
            for bottom in (y + (step + 0.15) * height, y - (step + 1.15) * height):
                for left in (x + across, x - across - width):
                    yield Box(left, bottom, left + width, bottom + height)


def place(
    points: Sequence[Point], widths: Sequence[float], height: float, frame: Box, lines: Sequence[Box]
) -> list[Box]:
    """A box for each point's label: in the frame, clear of points and labels, near, and off the lines if it can be."""
    radius = 0.35 * height
    taken = [Box(x - radius, y - radius, x + radius, y + radius) for x, y in points]
    for point, width in zip(points, widths, strict=True):

        def cost(box: Box, point: Point = point) -> tuple[int, float]:
            faults = sum(map(box.meets, taken)) + (not frame.holds(box))
            own = box.distance(point)
            misleading = sum(box.distance(other) < 0.9 * own for other in points)
            return faults, own / height + 1.2 * sum(map(box.meets, lines)) + misleading

        taken.append(min(_candidates(point, width, height), key=cost))
    return taken[len(points) :]
