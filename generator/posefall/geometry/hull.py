"""The convex hull of any points."""

import numpy as np
import scipy


def hull_of(points: np.ndarray) -> "scipy.spatial.ConvexHull":
    """Also of flat or repeated points, which Qhull's joggle gives a sliver of volume."""
    return scipy.spatial.ConvexHull(np.tile(points, (4, 1)) if len(points) < 4 else points, qhull_options="QJ")


def hull_corners(points: np.ndarray) -> np.ndarray:
    return (hull := hull_of(points)).points[hull.vertices]
