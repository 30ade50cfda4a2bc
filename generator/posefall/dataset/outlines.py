"""Masks as polygons. The picture spans 0 to its width, and an outline runs midway between pixels' centres."""

from functools import reduce
from typing import Any

import numpy as np
from contourpy import FillType, contour_generator
from scipy.spatial import cKDTree

from .run_lengths import cut_out


def outlines(runs: dict[str, Any]) -> list[np.ndarray]:
    """One ring for each separate part, the largest first. Polygons cannot have holes, so each is reached by a slit."""
    mask, window = cut_out(runs)
    contours = contour_generator(z=np.pad(mask, 1).astype(float), fill_type=FillType.OuterOffset)
    parts = []
    for points, starts in zip(*contours.filled(0.5, 2), strict=True):
        rings = [_corners(ring[:-1]) + window[:2] - 0.5 for ring in np.split(points, starts[1:-1])]
        parts.append(reduce(bridged, rings))
    return sorted(parts, key=lambda ring: -np.ptp(ring, axis=0).prod())


def bridged(ring: np.ndarray, other: np.ndarray) -> np.ndarray:
    """As one ring, which goes over to the other and back where they are nearest."""
    gaps, nearest = cKDTree(ring).query(other)
    there = int(gaps.argmin())
    here = int(nearest[there])
    return np.vstack([ring[: here + 1], other[there:], other[: there + 1], ring[here:]])


def _corners(ring: np.ndarray) -> np.ndarray:
    before, after = ring - np.roll(ring, 1, axis=0), np.roll(ring, -1, axis=0) - ring
    return ring[before[:, 0] * after[:, 1] != before[:, 1] * after[:, 0]]
