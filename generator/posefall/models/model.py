"""A mesh given its unit, origin and identity."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Protocol

import numpy as np
from scipy.spatial.distance import cdist

from ..geometry.convex import hull_of
from ..geometry.poses import transform
from ..geometry.symmetry import Symmetries
from .mesh import Mesh

METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}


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

    @property
    def mesh(self) -> Mesh:
        return _mesh_in_metres(self)

    @property
    def size_m(self) -> np.ndarray:
        return self.bounds_m[1] - self.bounds_m[0]

    @property
    def centre_m(self) -> np.ndarray:
        return self.bounds_m.mean(axis=0)

    @property
    def diagonal_m(self) -> float:
        return float(np.linalg.norm(self.size_m))


def in_model_frame(mesh: Mesh, model_from_file: np.ndarray) -> Mesh:
    # Rounded as the dataset's PLY will store them, so that labels follow from that file exactly.
    stored_mm = (transform(model_from_file, mesh.vertices) * 1000).astype(np.float32)
    rotation = model_from_file[:3, :3] / np.linalg.norm(model_from_file[:3, 0])
    return mesh.placed(stored_mm.astype(float) / 1000, rotation)


# Bounded, so that a catalogue of thousands does not end up in memory.
@lru_cache(maxsize=64)
def _mesh_in_metres(model: Model) -> Mesh:
    return in_model_frame(model.source.mesh, model.model_from_file)


def diameter(points: np.ndarray) -> float:
    """The greatest distance between two of the points."""
    corners = points[hull_of(points).vertices]
    reach = np.linalg.norm(corners - (corners.min(axis=0) + corners.max(axis=0)) / 2, axis=1)
    longest = cdist(corners[[reach.argmax()]], corners).max()
    # Only points this far out can be an end of anything longer.
    corners = corners[reach >= longest - reach.max() - 1e-12]
    return max(float(cdist(corners[k : k + 256], corners[k:]).max()) for k in range(0, len(corners), 256))
