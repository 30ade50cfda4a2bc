"""Collision shapes: a few convex pieces that follow the mesh into its hollows, so that what rests on it touches it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull, KDTree

from .. import cache
from ..geometry.convex import small_hull
from ..geometry.hull import hull_of
from .mesh import Mesh
from .model import Model
from .resampling import bisected, merged_in_cells

# A simulation costs by its pieces, so the more bodies there are, the fewer each has: (most bodies, most pieces).
_DETAILS = ((10, 32), (30, 12), (10**9, 4))
# In a crowd, a body stays one piece unless cutting it up leaves less than this share of its hull.
_WORTH_CUTTING = 0.75
# As shares of the model's diagonal: the spacing of surface points, and how far a piece may stand off the surface.
_SPACING = 1 / 64
_GAP = 1 / 30
_HULL_TOLERANCE = 1 / 300
_LARGEST_HULL_TOLERANCE_M = 0.0004
_CUTS = (0.15, 0.32, 0.5, 0.68, 0.85)


@dataclass(frozen=True, eq=False)
class Collider:
    """In the model's frame. No point of the mesh is more than `tolerance_m` outside the pieces."""

    pieces: tuple[np.ndarray, ...]
    tolerance_m: float
    centre_of_mass: np.ndarray
    surface_points: np.ndarray
    surface_faces: np.ndarray  # the mesh's face under each of those points
    diagonal_m: float

    @property
    def spacing_m(self) -> float:
        return self.diagonal_m * _SPACING

    @cached_property
    def points(self) -> np.ndarray:
        """The corners of all pieces, whose hull is the whole model's."""
        return np.concatenate(self.pieces)

    @cached_property
    def radius_m(self) -> float:
        return float(np.linalg.norm(self.points - self.centre_of_mass, axis=1).max())

    @cached_property
    def surface_tree(self) -> KDTree:
        return KDTree(self.surface_points)


def is_crowd(models: Sequence[Model]) -> bool:
    return len(models) > _DETAILS[-2][0]


def colliders_of(models: Sequence[Model]) -> list[Collider]:
    """For bodies that are in one scene."""
    most_pieces = next(pieces for bodies, pieces in _DETAILS if len(models) <= bodies)
    return [_collider(model, most_pieces) for model in models]


@lru_cache(maxsize=256)
def _collider(model: Model, most_pieces: int) -> Collider:
    tolerance_m = min(model.diagonal_m * _HULL_TOLERANCE, _LARGEST_HULL_TOLERANCE_M)
    key = cache.digest_of(model.key, most_pieces)
    arrays = cache.cached("collider", key, lambda: _derive(model.mesh, model.diagonal_m, tolerance_m, most_pieces))
    pieces = tuple(np.split(arrays["corners"], np.cumsum(arrays["corner_counts"])[:-1]))
    return Collider(pieces, tolerance_m, arrays["centre"], arrays["points"], arrays["faces"], model.diagonal_m)


def _derive(mesh: Mesh, diagonal_m: float, tolerance_m: float, most_pieces: int) -> cache.Arrays:
    spacing_m = diagonal_m * _SPACING
    triangles, origins = bisected(mesh.vertices[mesh.faces], spacing_m)
    points, _, faces = merged_in_cells(triangles, origins, mesh.bounds[0], spacing_m)
    solid = _Solid(triangles, points, spacing_m)
    cells = _cut_up(points, solid, diagonal_m * _GAP, most_pieces)
    if most_pieces == _DETAILS[-1][1]:
        volume = sum(hull_of(points[cell]).volume for cell in cells)
        cells = cells if volume < _WORTH_CUTTING * hull_of(points).volume else [np.arange(len(points))]
    # Whole small triangles go to one piece each, so that together the pieces cover the surface.
    owners = np.empty(len(points), int)
    for index, cell in enumerate(cells):
        owners[cell] = index
    triangle_owners = owners[solid.surface.query(triangles.mean(axis=1))[1]] if len(cells) > 1 else owners[:1]
    groups = [triangles[np.broadcast_to(triangle_owners == index, len(triangles))] for index in range(len(cells))]
    pieces = [small_hull(group.reshape(-1, 3), tolerance_m) for group in groups if len(group)]
    return {
        "corners": np.concatenate(pieces),
        "corner_counts": np.array([len(piece) for piece in pieces]),
        "centre": _centre_of_mass(pieces),
        "points": points,
        "faces": faces,
    }


class _Solid:
    """Tells how far points are outside the mesh. An open mesh counts as its shell."""

    def __init__(self, triangles: np.ndarray, surface_points: np.ndarray, voxel_m: float) -> None:
        corners = triangles.reshape(-1, 3)
        self.surface = KDTree(surface_points)
        self._voxel_m = voxel_m
        self._start = corners.min(axis=0) - 1.5 * voxel_m
        shell = np.zeros(np.add(self._voxels(corners.max(axis=0)), 2), bool)
        shell[self._voxels(corners)] = True
        shell[self._voxels(triangles.mean(axis=1))] = True
        self._inside = ndimage.binary_fill_holes(shell)

    def _voxels(self, points: np.ndarray) -> tuple[np.ndarray, ...]:
        return tuple(((points - self._start) / self._voxel_m).astype(int).T)

    def widest_gap(self, hull: ConvexHull) -> float:
        """How far the hull's surface stands off the solid."""
        facets = hull.points[hull.simplices]
        weights = np.array([[2, 2, 2], [3, 3, 0], [0, 3, 3], [3, 0, 3], [4, 1, 1], [1, 4, 1], [1, 1, 4]]) / 6
        probes = (weights @ facets).reshape(-1, 3)
        outside = probes[~self._inside[self._voxels(probes)]]
        return float(self.surface.query(outside)[0].max(initial=0))


def _cut_up(points: np.ndarray, solid: _Solid, allowed_gap_m: float, most_pieces: int) -> list[np.ndarray]:
    """Split the worst-fitting piece until all fit. Each piece is an index into `points`."""
    cells = [np.arange(len(points))]
    gaps = [solid.widest_gap(hull_of(points))]
    while len(cells) < most_pieces and max(gaps) > allowed_gap_m:
        worst = int(np.argmax(gaps))
        cell = cells[worst]
        side = _best_cut(points[cell])
        if side is None:
            gaps[worst] = 0
            continue
        cells[worst : worst + 1] = halves = [cell[side], cell[~side]]
        gaps[worst : worst + 1] = [solid.widest_gap(hull_of(points[half])) for half in halves]
    return cells


def _best_cut(points: np.ndarray) -> np.ndarray | None:
    """Which side each point is on, for the plane that leaves the least volume in the two hulls."""
    few = points[:: len(points) // 400 + 1]
    best, least = None, np.inf
    for axis in np.eye(3):
        along, few_along = points @ axis, few @ axis
        for share in _CUTS:
            level = along.min() + share * np.ptp(along)
            side = few_along < level
            if min(side.sum(), (~side).sum()) < 4:
                continue
            # A cut through the middle wins a near tie, which is all that the first cut of a bowl can be.
            volume = (hull_of(few[side]).volume + hull_of(few[~side]).volume) * (1 + 0.2 * abs(share - 0.5))
            if volume < least:
                best, least = along < level, volume
    return best


def _centre_of_mass(pieces: list[np.ndarray]) -> np.ndarray:
    centres, volumes = [], []
    for piece in pieces:
        hull = hull_of(piece)
        apex = hull.points.mean(axis=0)
        facets = hull.points[hull.simplices] - apex
        centres.append(apex + facets.sum(axis=1) / 4)
        volumes.append(np.abs(np.linalg.det(facets)) + 1e-30)
    return np.average(np.concatenate(centres), axis=0, weights=np.concatenate(volumes))
