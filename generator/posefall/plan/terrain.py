"""Solid scenery and any container: what bodies rest on, and what cameras and lamps must not be behind."""

from functools import lru_cache

import numpy as np

from ..geometry.convex import distance
from ..geometry.poses import invert, rigid, transform
from ..geometry.triangles import first_hit, overlapping
from ..models.collision import Collider
from ..models.container import Hollow, hollow_of
from ..models.environment import Location
from ..models.model import Model
from ..models.shapes import level_square

_EYE_LEVEL, _CLOSE = 0.25, 8  # of the objects' typical size
_WIDEST_MEASURED_GAP = 0.05  # of the body's diagonal
_TOUCHING_M = 0.0005
_MOST_LOWERINGS = 60
_FAR_M = 1000


class Terrain:
    """In the world's frame, whose origin is the location."""

    def __init__(self, name: str, triangles: np.ndarray, typical_size_m: float, hollow: Hollow | None = None) -> None:
        """`hollow` is the inside of a container that is among the triangles."""
        self.name, self._triangles, self.hollow = name, triangles, hollow
        # Sight lines start this far above the origin, so that a bump does not end them.
        self.eye_level_m = hollow.rim_m if hollow else _EYE_LEVEL * typical_size_m
        # Nearly every question is about this box, which holds a small part of a large file.
        self._close_m = _CLOSE * typical_size_m
        self._close = overlapping(triangles, np.full(3, -self._close_m), np.full(3, self._close_m))

    def _near(self, points: np.ndarray, margin_m: float = 0) -> np.ndarray:
        """The triangles in the box about the points."""
        source = self._close if np.abs(points).max() + margin_m < self._close_m else self._triangles
        return overlapping(source, points.min(axis=0) - margin_m, points.max(axis=0) + margin_m)

    def _first_hit(self, start: np.ndarray, end: np.ndarray) -> float:
        return first_hit(self._near(np.array([start, end])), start, end)

    def within(self, reach_m: float) -> np.ndarray:
        return overlapping(self._triangles, np.array([-reach_m, -reach_m, -_FAR_M]), np.full(3, reach_m))

    def free_m(self, point: np.ndarray) -> float:
        """How far the way from the location to `point` is free; infinity if all of it is."""
        start = np.array([0, 0, self.eye_level_m])
        return self._first_hit(start, point) * max(float(np.linalg.norm(point - start)), 1e-9)

    def sees(self, point: np.ndarray, clearance_m: float = 0) -> bool:
        """A point in sight of the location is inside nothing, whether or not the scenery's meshes are closed."""
        near = self._near(point[None], clearance_m)
        return self.free_m(point) == np.inf and all(distance(point[None], one) >= clearance_m for one in near)

    def is_below(self, point: np.ndarray) -> bool:
        up = np.array([0, 0, 1.0])
        return self._first_hit(point + self.eye_level_m * up, point - _FAR_M * up) < np.inf

    def gap_m(self, collider: Collider, world_from_model: np.ndarray, scale: float = 1) -> float:
        """To the body's collision pieces, each scaled about its middle; 0 if they overlap. Wide gaps are cut short."""
        gap_m = _WIDEST_MEASURED_GAP * collider.diagonal_m
        pieces = [transform(world_from_model, piece) for piece in collider.pieces]
        near = self._near(np.concatenate(pieces), gap_m)
        for piece in pieces if len(near) else []:
            piece = piece.mean(axis=0) * (1 - scale) + piece * scale
            for triangle in overlapping(near, piece.min(axis=0) - gap_m, piece.max(axis=0) + gap_m):
                gap_m = min(gap_m, distance(piece, triangle))
        return gap_m

    def stood(self, collider: Collider, world_from_model: np.ndarray) -> np.ndarray:
        """A pose that would stand on a level floor, moved up or down to touch the terrain."""
        pose = rigid(translation=(0, 0, 0.3 * collider.diagonal_m)) @ world_from_model
        for _ in range(_MOST_LOWERINGS):
            if (gap_m := self.gap_m(collider, pose)) <= _TOUCHING_M:
                break
            pose[2, 3] -= gap_m - _TOUCHING_M / 2
        return pose

    def has_room(self, collider: Collider, world_from_model: np.ndarray, standing: bool) -> bool:
        gap_m = self.gap_m(collider, world_from_model)
        centre = transform(world_from_model, collider.centre_of_mass)
        if not standing:
            return gap_m > collider.tolerance_m and (self.hollow is not None or self.sees(centre))
        # It must be carried under its middle, and not hang from the edge of a table.
        carried = self._first_hit(centre, centre - (0, 0, 1.2 * collider.radius_m)) < np.inf
        return 0 < gap_m <= _TOUCHING_M and carried and self.sees(centre)


@lru_cache(maxsize=2)
def terrain_at(location: Location | None, container: Model | None, typical_size_m: float) -> Terrain | None:
    """None for a bare level floor."""
    if location:
        ground = transform(invert(location.blend_from_world), location.environment.scenery.solid_triangles())
    elif container:
        ground = level_square(_CLOSE * container.diagonal_m)
    else:
        return None
    name = location.full_name if location else "the container"
    if container is None:
        return Terrain(name, ground, typical_size_m)
    return Terrain(
        name,
        np.concatenate([ground, container.mesh.vertices[container.mesh.faces]]),
        typical_size_m,
        hollow_of(container),
    )
