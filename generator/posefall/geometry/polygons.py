"""Polygons as triangles. A fan from one corner would fill in the notch of an L-shaped face."""

import numpy as np

from ..compiled import kernel


def triangulated(corners: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Tx3 indices into `corners`, the points of one polygon after another; one of n corners gives n - 2 triangles."""
    if (counts == 3).all():
        return np.arange(len(corners)).reshape(-1, 3)
    return _clip_ears(np.ascontiguousarray(corners, float), counts.astype(np.int64))


@kernel
def _clip_ears(corners: np.ndarray, counts: np.ndarray) -> np.ndarray:
    triangles = np.empty((np.maximum(counts - 2, 0).sum(), 3), np.int64)
    start = done = 0
    for count in counts:
        if count >= 3:
            triangles[done : done + count - 2] = start + _ears(_flattened(corners[start : start + count]))
            done += count - 2
        start += count
    return triangles


@kernel
def _flattened(points: np.ndarray) -> np.ndarray:
    """Seen along the axis nearest to its normal, from the side on which it runs anticlockwise."""
    points = points - points[0]
    normal = np.cross(points[:-1], points[1:]).sum(axis=0)
    axis = np.abs(normal).argmax()
    return np.column_stack((points[:, (axis + 1) % 3], points[:, (axis + 2) % 3] * np.sign(normal[axis])))


@kernel
def _turn(flat: np.ndarray, a: int, b: int, c: int) -> float:
    return (flat[b, 0] - flat[a, 0]) * (flat[c, 1] - flat[a, 1]) - (flat[b, 1] - flat[a, 1]) * (flat[c, 0] - flat[a, 0])


@kernel
def _ears(flat: np.ndarray) -> np.ndarray:
    count = len(flat)
    before, after = (np.arange(count) - 1) % count, (np.arange(count) + 1) % count
    # Only a corner that does not bulge can lie in an ear.
    dents = [k for k in range(count) if _turn(flat, before[k], k, after[k]) <= 0]
    clipped, triangles, tip = np.zeros(count, np.bool_), np.empty((count - 2, 3), np.int64), 1
    for done in range(count - 2):
        # A polygon that crosses itself may have no ear, and then any corner goes.
        for _ in range(count - done):
            a, c = before[tip], after[tip]
            is_ear = _turn(flat, a, tip, c) > 0
            for k in dents:
                if is_ear and not clipped[k]:
                    ab, bc, ca = _turn(flat, a, tip, k), _turn(flat, tip, c, k), _turn(flat, c, a, k)
                    # On two sides at once is at a corner, as the twin corners of a cut towards a hole are.
                    is_ear = min(ab, bc, ca) < 0 or (ab == 0) + (bc == 0) + (ca == 0) > 1
            if is_ear:
                break
            tip = c
        a, c = before[tip], after[tip]
        triangles[done] = a, tip, c
        after[a], before[c], clipped[tip], tip = c, a, True, c
    return triangles
