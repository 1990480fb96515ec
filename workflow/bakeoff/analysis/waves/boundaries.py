"""Critical values for several looks at growing data, by the alpha spending of Lan and DeMets (1983)."""

from functools import cache

import numpy as np
from scipy import special

from bakeoff.analysis.intervals import Floats

# Of the grid, in standard deviations. Simpson's rule needs an odd number of points.
_FAR, _POINTS = 8.5, 601


@cache
def critical_values(sizes: tuple[int, ...], level: float) -> tuple[float, ...]:
    """One-sided: a Brownian motion has crossed by the time t with a chance of `level` t³.

    The paths that have not yet crossed are carried from look to look on a grid (Armitage, McPherson and Rowe 1969).
    """
    places, masses, before, found = np.zeros(1), np.ones(1), 0.0, []
    for time in (size / sizes[-1] for size in sizes):
        step = np.sqrt(time - before)
        edge = _edge(places, masses, step, level * (time**3 - before**3))
        found.append(float(edge / np.sqrt(time)))
        grid, width = np.linspace(-_FAR * np.sqrt(time), edge, _POINTS, retstep=True)
        density = np.exp(-(((grid[:, None] - places) / step) ** 2) / 2) @ masses / (step * np.sqrt(2 * np.pi))
        weights = np.concatenate([[1], np.resize([4, 2], _POINTS - 2), [1]]) * width / 3
        places, masses, before = grid, density * weights, time
    return tuple(found)


def _edge(places: Floats, masses: Floats, step: float, chance: float) -> float:
    """By bisection: importing scipy's root finders would take longer than a look."""
    low, high = -_FAR, 2 * _FAR
    while high - low > 1e-9:
        middle = (low + high) / 2
        low, high = (middle, high) if special.ndtr((places - middle) / step) @ masses > chance else (low, middle)
    return high
