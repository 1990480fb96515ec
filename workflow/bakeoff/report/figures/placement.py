"""Placing the labels of a scatter plot clear of its dots, its intervals and each other. All lengths are in inches."""

from collections.abc import Sequence
from math import hypot
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Point = tuple[float, float]
Floats = NDArray[np.float64]

# The pitch of the places that are tried, a dot's radius, and the space kept round a line.
_STEP, _DOT, _CLEAR = 0.04, 0.07, 0.035
# A label further than this from its dot is joined to it by a line.
_ADJACENT = 0.1


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    def nearest(self, point: Point) -> Point:
        return min(max(point[0], self.left), self.right), min(max(point[1], self.bottom), self.top)

    def distance(self, point: Point) -> float:
        x, y = self.nearest(point)
        return hypot(x - point[0], y - point[1])

    def padded(self, by: float) -> "Box":
        return Box(self.left - by, self.bottom - by, self.right + by, self.top + by)


class _Places:
    """Every place in the frame for a label of one size, as a grid."""

    def __init__(self, frame: Box, width: float, height: float) -> None:
        self.left = np.arange(frame.left, frame.right - width, _STEP)[:, None]
        self.bottom = np.arange(frame.bottom, frame.top - height, _STEP)[None, :]
        self.right, self.top = self.left + width, self.bottom + height

    def meet(self, box: Box) -> NDArray[np.bool_]:
        return (self.left < box.right) & (box.left < self.right) & ((self.bottom < box.top) & (box.bottom < self.top))

    def nearest(self, point: Point) -> tuple[Floats, Floats]:
        return np.clip(point[0], self.left, self.right), np.clip(point[1], self.bottom, self.top)

    def distance(self, point: Point) -> Floats:
        x, y = self.nearest(point)
        return np.asarray(np.hypot(x - point[0], y - point[1]))


def _crosses(start: Point, end: tuple[Floats, Floats], box: Box) -> NDArray[np.bool_]:
    """Whether the line from `start` to each end passes through the box (the slab method)."""
    enters, leaves = np.zeros(()), np.ones(())
    for origin, to, low, high in zip(start, end, box[:2], box[2:], strict=True):
        step = np.where(to == origin, 1e-9, to - origin)
        one, other = (low - origin) / step, (high - origin) / step
        enters, leaves = np.maximum(enters, np.minimum(one, other)), np.minimum(leaves, np.maximum(one, other))
    return enters < leaves


def needs_leader(box: Box, point: Point, points: Sequence[Point]) -> bool:
    own = box.distance(point)
    return own > _ADJACENT or sum(box.distance(other) < own + 0.05 for other in points) > 1


def place(points: Sequence[Point], sizes: Sequence[Point], frame: Box, lines: Sequence[Box]) -> list[Box] | None:
    """A box of each size, as near to its point as is free. None if one of them has no free place in the frame."""
    taken = [Box(x, y, x, y).padded(_DOT) for x, y in points] + [line.padded(_CLEAR) for line in lines]
    labels: list[Box] = []
    leaders: list[Box] = []
    for point, (width, height) in zip(points, sizes, strict=True):
        places = _Places(frame, width, height)
        cost, ends = places.distance(point), places.nearest(point)
        nearer = sum(places.distance(other) < cost for other in points)
        # A leader that ran level or upright would be taken for an interval.
        along = ((ends[0] == point[0]) | (ends[1] == point[1])) & (cost > _ADJACENT)
        cost = cost + 0.15 * np.minimum(nearer, 2) + 0.2 * along
        cost += sum(0.5 * _crosses(point, ends, label) for label in labels)
        cost += 0.5 * np.any([places.meet(dash) for dash in leaders], axis=0)
        cost[np.any([places.meet(box) for box in taken], axis=0)] = np.inf
        if not np.isfinite(cost).any():
            return None
        across, up = np.unravel_index(cost.argmin(), cost.shape)
        left, bottom = float(places.left[across, 0]), float(places.bottom[0, up])
        labels.append(label := Box(left, bottom, left + width, bottom + height))
        taken.append(label.padded(_CLEAR))
        leaders += [Box(x, y, x, y) for x, y in np.linspace(point, label.nearest(point), 8)]
    return labels
