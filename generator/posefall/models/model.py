"""A mesh given its unit, origin and identity."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Protocol

import numpy as np
import scipy

from ..cache import digest_of
from ..geometry.hull import hull_corners
from ..geometry.poses import transform
from ..geometry.symmetry import Symmetries
from .mesh import Mesh

METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
CUBOID_SIGNS = np.array([(x, y, z) for z in (1, -1) for x, y in ((1, -1), (-1, -1), (-1, 1), (1, 1))])


class Source(Protocol):
    """A mesh file or a generated shape. It is small, and yields its mesh on demand."""

    @property
    def digest(self) -> str: ...

    @property
    def mesh(self) -> Mesh: ...


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    source: Source
    model_from_file: np.ndarray  # a scale to metres and then a rigid motion
    bounds_m: np.ndarray
    up: str = "z"
    symmetries: Symmetries = field(default_factory=Symmetries)
    keypoints_m: np.ndarray | None = None

    @property
    def mesh(self) -> Mesh:
        return _mesh_in_metres(self)

    @property
    def key(self) -> str:
        """Names its mesh in the cache."""
        return digest_of(self.source.digest, self.model_from_file.tolist())

    @property
    def size_m(self) -> np.ndarray:
        return self.bounds_m[1] - self.bounds_m[0]

    @property
    def centre_m(self) -> np.ndarray:
        return self.bounds_m.mean(axis=0)

    @property
    def diagonal_m(self) -> float:
        return float(np.linalg.norm(self.size_m))


def stored_vertices(vertices: np.ndarray, model_from_file: np.ndarray) -> np.ndarray:
    """Rounded as the dataset's PLY will store them, so that labels follow from that file exactly."""
    return (transform(model_from_file, vertices) * 1000).astype(np.float32).astype(float) / 1000


# Bounded, so that a catalogue of thousands does not end up in memory.
@lru_cache(maxsize=64)
def _mesh_in_metres(model: Model) -> Mesh:
    mesh, rotation = model.source.mesh, model.model_from_file[:3, :3] / np.linalg.norm(model.model_from_file[:3, 0])
    return mesh.placed(stored_vertices(mesh.vertices, model.model_from_file), rotation)


def cuboid_points(bounds: np.ndarray) -> np.ndarray:
    """The corners in Falling Things' order, and then the centre."""
    return bounds.mean(axis=0) + np.vstack([CUBOID_SIGNS, np.zeros(3)]) * np.ptp(bounds, axis=0) / 2


def cuboid_edges(bounds: np.ndarray) -> np.ndarray:
    """12x2x3."""
    ends = np.argwhere(np.triu(CUBOID_SIGNS @ CUBOID_SIGNS.T == 1))
    return cuboid_points(bounds)[ends]


def farthest_points(points: np.ndarray, count: int) -> np.ndarray:
    """Each is the farthest from the centre and from those before it."""
    gaps, chosen = np.linalg.norm(points - (points.min(axis=0) + points.max(axis=0)) / 2, axis=1), []
    for _ in range(count):
        chosen.append(points[gaps.argmax()])
        gaps = np.minimum(gaps, np.linalg.norm(points - chosen[-1], axis=1))
    return np.array(chosen)


def diameter(points: np.ndarray) -> float:
    """The greatest distance between two of the points."""
    corners, cdist = hull_corners(points), scipy.spatial.distance.cdist
    reach = np.linalg.norm(corners - (corners.min(axis=0) + corners.max(axis=0)) / 2, axis=1)
    longest = cdist(corners[[reach.argmax()]], corners).max()
    # Only points this far out can be an end of anything longer.
    corners = corners[reach >= longest - reach.max() - 1e-12]
    return max(float(cdist(corners[k : k + 256], corners[k:]).max()) for k in range(0, len(corners), 256))
