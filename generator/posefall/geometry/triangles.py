"""Questions about a heap of triangles, given as Fx3x3."""

import numpy as np

from ..compiled import kernel


def first_hit(triangles: np.ndarray, start: np.ndarray, end: np.ndarray) -> float:
    """The share of the way from `start` to `end` at which a triangle is met from either side, or infinity."""
    near = overlapping(triangles, np.minimum(start, end), np.maximum(start, end))
    corner, one, two = near[:, 0], near[:, 1] - near[:, 0], near[:, 2] - near[:, 0]
    normal, swept = np.cross(one, two), np.cross(corner - start, end - start)
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = 1 / (normal @ (end - start))
        along = np.einsum("ij,ij->i", corner - start, normal) * scale
        u, v = np.einsum("ij,ij->i", swept, two) * scale, -np.einsum("ij,ij->i", swept, one) * scale
        # The slack keeps a ray from slipping between neighbours.
        met = (u >= -1e-9) & (v >= -1e-9) & (u + v <= 1 + 1e-9) & (along >= 0) & (along <= 1)
    return float(along[met].min(initial=np.inf))


def overlapping(triangles: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Those whose boxes meet the box from `low` to `high`."""
    return triangles[_meeting_box(triangles, np.array([low, high], float))]


@kernel
def _meeting_box(triangles: np.ndarray, box: np.ndarray) -> np.ndarray:
    meets = np.ones(len(triangles), np.bool_)
    for face in range(len(triangles)):
        for axis in range(3):
            a, b, c = triangles[face, 0, axis], triangles[face, 1, axis], triangles[face, 2, axis]
            if max(a, b, c) < box[0, axis] or min(a, b, c) > box[1, axis]:
                meets[face] = False
                break
    return meets
