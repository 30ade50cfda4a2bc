"""Convex shapes given as point sets: small hulls that fit well, and the distance between two."""

import numpy as np

from ..compiled import kernel
from .hull import hull_corners


def small_hull(points: np.ndarray, tolerance: float) -> np.ndarray:
    """A few of `points` whose hull leaves none of the others more than `tolerance` outside."""
    points = hull_corners(points)
    chosen = np.unique(np.concatenate([points.argmin(axis=0), points.argmax(axis=0)]))
    outside = np.arange(len(points))
    while True:
        earlier, corners = chosen, points[chosen]
        gaps = _gaps_to_hull(points[outside], corners)
        far = np.linalg.norm(gaps, axis=1) > tolerance
        if not far.any():
            return corners
        outside, gaps = outside[far], gaps[far]
        # Several corners a round, in directions well apart, keeps the rounds few without wasting corners.
        lengths = np.linalg.norm(gaps, axis=1)
        directions = gaps / lengths[:, None]
        least = max(tolerance, lengths.max() / 2)
        while lengths.max() >= least:
            worst = lengths.argmax()
            corner = (points @ directions[worst]).argmax()
            # Only rounding can name an earlier round's corner; the point itself then ensures progress.
            chosen = np.union1d(chosen, [outside[worst] if corner in earlier else corner])
            lengths[directions @ directions[worst] > 1 - 2 / (len(corners) + 2)] = 0


@kernel
def _gaps_to_hull(points: np.ndarray, corners: np.ndarray) -> np.ndarray:
    gaps = np.empty_like(points)
    for k in range(len(points)):
        gaps[k, 0], gaps[k, 1], gaps[k, 2] = _shortest_gap(points[k : k + 1], corners)
    return gaps


def distance(a: np.ndarray, b: np.ndarray) -> float:
    """Between the convex hulls of two point sets; 0 if they touch or overlap."""
    x, y, z = _shortest_gap(np.ascontiguousarray(a, float), np.ascontiguousarray(b, float))
    return (x * x + y * y + z * z) ** 0.5


@kernel
def _shortest_gap(a: np.ndarray, b: np.ndarray) -> tuple[float, float, float]:
    """Gilbert, Johnson and Keerthi's search for the point of a - b nearest to the origin."""
    simplex = np.empty((4, 3))
    system = np.empty((3, 4))
    size = 0
    x, y, z = a[0, 0] - b[0, 0], a[0, 1] - b[0, 1], a[0, 2] - b[0, 2]
    for _ in range(64):
        i, j = _farthest(a, -x, -y, -z), _farthest(b, x, y, z)
        for axis in range(3):
            simplex[size, axis] = a[i, axis] - b[j, axis]
        square = x * x + y * y + z * z
        if size > 0 and square - (x * simplex[size, 0] + y * simplex[size, 1] + z * simplex[size, 2]) <= 1e-9 * square:
            break
        best, best_face = square if size else np.inf, -1
        for face in range(1 << size):
            px, py, pz = _foot_on_face(simplex, size, face, system)
            if px * px + py * py + pz * pz < best:
                best, best_face, x, y, z = px * px + py * py + pz * pz, face, px, py, pz
        if best_face < 0:  # rounding has stopped all progress
            break
        kept = 0
        for k in range(size + 1):
            if k == size or best_face >> k & 1:
                for axis in range(3):
                    simplex[kept, axis] = simplex[k, axis]
                kept += 1
        size = kept
        if size == 4 or best < 1e-18:
            return 0.0, 0.0, 0.0
    return x, y, z


@kernel
def _farthest(points: np.ndarray, x: float, y: float, z: float) -> int:
    best, most = 0, -np.inf
    for k in range(len(points)):
        reach = points[k, 0] * x + points[k, 1] * y + points[k, 2] * z
        if reach > most:
            best, most = k, reach
    return best


@kernel
def _foot_on_face(simplex: np.ndarray, newest: int, face: int, system: np.ndarray) -> tuple[float, float, float]:
    """The origin's projection on the newest corner and those in the bit set `face`; infinite if it falls outside."""
    for row in range(3):
        for column in range(4):
            system[row, column] = 0.0
        if not face >> row & 1:
            system[row, row] = 1.0
            continue
        for axis in range(3):
            edge = simplex[row, axis] - simplex[newest, axis]
            system[row, 3] -= edge * simplex[newest, axis]
            for column in range(newest):
                if face >> column & 1:
                    system[row, column] += edge * (simplex[column, axis] - simplex[newest, axis])
    for pivot in range(3):
        for row in range(3):
            if row != pivot:
                factor = system[row, pivot] / system[pivot, pivot]
                for column in range(4):
                    system[row, column] -= factor * system[pivot, column]
    x, y, z = simplex[newest, 0], simplex[newest, 1], simplex[newest, 2]
    total = 0.0
    for row in range(newest):
        weight = system[row, 3] / system[row, row]
        total += weight
        # Written so that the NaN of a degenerate face is refused too.
        if not (weight >= 0 and total <= 1):
            return np.inf, np.inf, np.inf
        x += weight * (simplex[row, 0] - simplex[newest, 0])
        y += weight * (simplex[row, 1] - simplex[newest, 1])
        z += weight * (simplex[row, 2] - simplex[newest, 2])
    return x, y, z
