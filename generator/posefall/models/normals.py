"""Normals that are smooth across gentle edges and sharp across creases."""

import numpy as np

from ..compiled import kernel

# Faces that meet at more than this keep a sharp edge between them.
_CREASE_DEG = 35
_MOST_NEIGHBOURS = 4096


def corner_normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Files' own normals are ignored, since CAD exports average them across sharp edges."""
    a, b, c = vertices[faces].transpose(1, 0, 2)
    weighted = np.cross(b - a, c - a)
    units = weighted / np.maximum(np.linalg.norm(weighted, axis=1, keepdims=True), 1e-300)
    corners = np.argsort(faces.ravel(), kind="stable")
    starts = np.searchsorted(faces.ravel()[corners], np.arange(len(vertices) + 1))
    sums = _sum_smooth_neighbours(weighted, units, corners, starts, np.cos(np.radians(_CREASE_DEG)))
    lengths = np.linalg.norm(sums, axis=1, keepdims=True)
    return np.where(lengths > 0, sums / np.maximum(lengths, 1e-300), (0, 0, 1)).reshape(-1, 3, 3).astype(np.float32)


@kernel
def _sum_smooth_neighbours(
    weighted: np.ndarray, units: np.ndarray, corners: np.ndarray, starts: np.ndarray, least_cosine: float
) -> np.ndarray:
    sums = np.zeros((len(corners), 3))
    for vertex in range(len(starts) - 1):
        start, stop = starts[vertex], starts[vertex + 1]
        step = (stop - start) // _MOST_NEIGHBOURS + 1
        for k in range(start, stop):
            own = corners[k] // 3
            for j in range(start + (k - start) % step, stop, step):
                other = corners[j] // 3
                cosine = units[own, 0] * units[other, 0] + units[own, 1] * units[other, 1]
                if cosine + units[own, 2] * units[other, 2] >= least_cosine:
                    for axis in range(3):
                        sums[corners[k], axis] += weighted[other, axis]
    return sums
