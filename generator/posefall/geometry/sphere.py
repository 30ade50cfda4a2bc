"""Directions on the view sphere, and point sets that cover the unit square evenly."""

import math

import numpy as np

_GOLDEN = (math.sqrt(5) - 1) / 2


def direction(azimuth_deg: float, elevation_deg: float) -> np.ndarray:
    """PASCAL3D+: azimuth 0 is on -y and grows anticlockwise as seen from above."""
    azimuth, elevation = math.radians(azimuth_deg), math.radians(elevation_deg)
    level = math.cos(elevation)
    return np.array([level * math.sin(azimuth), -level * math.cos(azimuth), math.sin(elevation)])


def fibonacci_lattice(count: int) -> np.ndarray:
    steps = np.arange(count)
    return np.column_stack([(0.5 + steps * _GOLDEN) % 1, (steps + 0.5) / count])


def grid_lattice(count: int, width: float, height: float) -> np.ndarray:
    """Cell centres of a grid whose cells are about square on a patch of this size. Rows differ by one at most."""
    rows = count if width <= 0 else min(max(round(math.sqrt(count * height / width)), 1), count)
    lengths = [len(row) for row in np.array_split(np.arange(count), rows)]
    return np.array([((k + 0.5) / n, (row + 0.5) / rows) for row, n in enumerate(lengths) for k in range(n)])
