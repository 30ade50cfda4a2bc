"""The test that both z-buffers make.

A ray is tested against the three planes through the eye and a triangle's edges. That needs no clipping for triangles
that pass behind the eye, and neighbours compute the same number for their common edge, so nothing slips between them.
"""

import numpy as np

from ..compiled import borrowing


@borrowing
def edge_plane(points: np.ndarray, a: np.uint64, b: np.uint64) -> tuple[float, float, float]:
    """The normal of the plane through the eye and an edge. A ray's product with it weighs the opposite corner."""
    return (
        points[a, 1] * points[b, 2] - points[a, 2] * points[b, 1],
        points[a, 2] * points[b, 0] - points[a, 0] * points[b, 2],
        points[a, 0] * points[b, 1] - points[a, 1] * points[b, 0],
    )
