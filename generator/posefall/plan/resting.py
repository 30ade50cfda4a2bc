"""Judges a simulated scene by the real meshes: nothing may sink in, and nothing may float."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..geometry.convex import distance
from ..geometry.poses import invert, rigid, transform
from ..models.collision import Collider, colliders_of
from ..models.model import Model
from .terrain import Terrain

DEEPEST_M = 0.001
WIDEST_GAP_M = 0.001
_CLOSEST_POINTS_TRIED = 200
_MOST_LOWERINGS = 8
_FARTHEST_LOWERING = 0.1  # of the body's diagonal


class NotAtRest(Exception):
    """The arrangement has to be dropped again, or at least these bodies."""

    def __init__(self, message: str, *culprits: int) -> None:
        super().__init__(message)
        self.culprits = culprits


def in_contact(models: Sequence[Model], world_from_models: np.ndarray, terrain: Terrain | None) -> np.ndarray:
    """The same arrangement with every body touching the floor or terrain, or a chain of bodies that does.

    Collision pieces bridge shallow hollows, so a body can come to rest a few millimetres above what carries it. It is
    then lowered, each time by less than its distance to anything, and so cannot sink in.
    """
    poses = world_from_models.copy()
    floor = len(models)
    colliders = colliders_of(models)
    pairs = list(_neighbours(colliders, poses))

    def height_m(index: int) -> float:
        model, pose = models[index], poses[index]
        if terrain is None:
            return (model.mesh.vertices @ pose[2, :3]).min() + pose[2, 3]
        # A gap has no sign, so what is slightly sunk is told by coming free when it is slightly raised.
        raised = rigid(translation=(0, 0, DEEPEST_M / 2)) @ pose
        return terrain.gap_m(colliders[index], pose) or (0 if terrain.gap_m(colliders[index], raised) else -np.inf)

    heights_m = np.array([height_m(index) for index in range(floor)])
    if heights_m.min() < -DEEPEST_M:
        raise NotAtRest(
            f"{models[int(heights_m.argmin())].name} sank into the floor",
            *np.flatnonzero(heights_m < -DEEPEST_M).tolist(),
        )
    # Meshes reach at most their tolerances beyond their pieces, and two of those are less than DEEPEST_M.
    if sunk := [(a, b) for a, b in pairs if _pieces_overlap(colliders[a], colliders[b], invert(poses[b]) @ poses[a])]:
        upper = [max(pair, key=lambda index: poses[index, 2, 3]) for pair in sunk]
        raise NotAtRest(f"{models[sunk[0][0]].name} sank into {models[sunk[0][1]].name}", *upper)

    gaps_m = {(index, floor): gap_m for index, gap_m in enumerate(heights_m)}
    stale = np.append(heights_m > WIDEST_GAP_M, False)
    for _ in range(_MOST_LOWERINGS * floor):
        for a, b in pairs:
            if stale[a] or stale[b]:
                gaps_m[a, b] = _gap_between_meshes(
                    models[a], models[b], colliders[a], colliders[b], invert(poses[b]) @ poses[a]
                )
        contacts = np.array([pair for pair, gap_m in gaps_m.items() if gap_m <= WIDEST_GAP_M], int).reshape(-1, 2)
        _, groups = connected_components(
            coo_array((np.ones(len(contacts)), contacts.T), (floor + 1,) * 2), directed=False
        )
        floating = np.flatnonzero(groups != groups[floor])
        if not len(floating):
            return poses
        lowest = floating[poses[floating, 2, 3].argmin()]
        stale = groups == groups[lowest]
        drop_m = min(gap_m for (a, b), gap_m in gaps_m.items() if stale[a] != stale[b]) - WIDEST_GAP_M / 2
        for index in np.flatnonzero(stale).tolist():
            poses[index, 2, 3] -= drop_m
            gaps_m[index, floor] = height_m(index)
        if world_from_models[lowest, 2, 3] - poses[lowest, 2, 3] > _FARTHEST_LOWERING * models[lowest].diagonal_m:
            break
    raise NotAtRest(f"{models[lowest].name} rested on nothing", int(lowest))


def _neighbours(colliders: list[Collider], poses: np.ndarray) -> Iterator[tuple[int, int]]:
    centres = np.array([transform(pose, one.centre_of_mass) for one, pose in zip(colliders, poses, strict=True)])
    radii = np.array([collider.radius_m for collider in colliders]) * (1 + 2 * _FARTHEST_LOWERING)
    for a, b in sorted(KDTree(centres).query_pairs(2 * radii.max())):
        if np.linalg.norm(centres[a] - centres[b]) < radii[a] + radii[b]:
            yield a, b


def _pieces_overlap(a: Collider, b: Collider, b_from_a: np.ndarray) -> bool:
    if distance(transform(b_from_a, a.points), b.points) > 0:
        return False
    moved = [transform(b_from_a, piece) for piece in a.pieces]
    return any(distance(piece, other) == 0 for piece in moved for other in b.pieces)


def _gap_between_meshes(a: Model, b: Model, of_a: Collider, of_b: Collider, b_from_a: np.ndarray) -> float:
    """Measured between the triangles under the nearest surface points. Of a wide gap, only a lower bound."""
    slack_m = of_a.spacing_m + of_b.spacing_m
    widest_m = max(2 * WIDEST_GAP_M, slack_m / 2)
    hull_gap_m = distance(transform(b_from_a, of_a.points), of_b.points) - of_a.tolerance_m - of_b.tolerance_m
    if hull_gap_m > widest_m:
        return hull_gap_m
    points = transform(b_from_a, of_a.surface_points)
    spans_m, nearest = of_b.surface_tree.query(points, 3, distance_upper_bound=widest_m + slack_m)
    near = np.flatnonzero(np.isfinite(spans_m))
    own, rank = np.unravel_index(near[spans_m.ravel()[near].argsort()[:_CLOSEST_POINTS_TRIED]], spans_m.shape)
    of_own = transform(b_from_a, a.mesh.vertices[a.mesh.faces[of_a.surface_faces[own]]])
    of_other = b.mesh.vertices[b.mesh.faces[of_b.surface_faces[nearest[own, rank]]]]
    return min([widest_m, *map(distance, of_own, of_other)])
