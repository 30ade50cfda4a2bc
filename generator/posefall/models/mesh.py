"""A triangle mesh: shared vertices for geometry, per-corner attributes for looks."""

from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from ..cache import Arrays
from ..geometry.color import LINEAR_FROM_BYTE
from .material import Material


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: np.ndarray  # Vx3 float64
    faces: np.ndarray  # Fx3 int32, grouped by material
    normals: np.ndarray  # Fx3x3 float32
    uvs: np.ndarray  # Fx3x2 float32, v upward
    colors: np.ndarray  # Fx3x3 uint8, sRGB
    material_starts: np.ndarray  # each material's first face, then F
    materials: tuple[Material, ...]

    @classmethod
    def from_triangles(
        cls,
        triangles: np.ndarray,
        uvs: np.ndarray | None = None,
        colors: np.ndarray | None = None,
        material_starts: np.ndarray | None = None,
        materials: tuple[Material, ...] = (Material(),),
    ) -> "Mesh":
        from .normals import corner_normals  # loads numba, which a mesh from the cache does without

        corners = triangles.reshape(-1, 3).astype(float)
        first, faces = unique_rows(corners)
        vertices, faces = corners[first], faces.reshape(-1, 3).astype(np.int32)
        return cls(
            vertices,
            faces,
            corner_normals(vertices, faces),
            np.zeros((len(faces), 3, 2), np.float32) if uvs is None else np.ascontiguousarray(uvs, np.float32),
            np.full((len(faces), 3, 3), 255, np.uint8) if colors is None else np.ascontiguousarray(colors, np.uint8),
            np.array([0, len(faces)]) if material_starts is None else material_starts,
            materials,
        )

    @cached_property
    def bounds(self) -> np.ndarray:
        return np.array([self.vertices.min(axis=0), self.vertices.max(axis=0)])

    @cached_property
    def is_solid(self) -> bool:
        """Whether it is closed and all its shells face outward, so that from outside no face shows its back."""
        starts, ends, count = (
            self.faces.ravel().astype(np.int64),
            np.roll(self.faces, -1, axis=1).ravel().astype(np.int64),
            len(self.vertices),
        )
        edges = np.sort(starts * count + ends)
        if not (np.diff(edges).all() and np.array_equal(edges, np.sort(ends * count + starts))):
            return False
        graph = scipy.sparse.coo_array((np.ones(len(starts)), (starts, ends)), (count, count))
        _, shells = scipy.sparse.csgraph.connected_components(graph, directed=False)
        volumes = np.linalg.det(self.vertices[self.faces] - self.bounds.mean(axis=0))
        return bool((np.bincount(shells[self.faces[:, 0]], volumes) >= 0).all())

    def material_faces(self, index: int) -> slice:
        return slice(*self.material_starts[index : index + 2].tolist())

    def colors_at(self, faces: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The linear colour at points that are given by a face and the weights of its corners."""
        linear = np.einsum("nk,nkc->nc", weights, LINEAR_FROM_BYTE[self.colors[faces]])
        slots = np.searchsorted(self.material_starts, faces, side="right") - 1
        for index, material in enumerate(self.materials):
            own = slots == index
            linear[own] *= material.color or (1, 1, 1)
            if material.color_map is not None:
                height, width, _ = material.color_map.shape
                uvs = np.einsum("nk,nkc->nc", weights[own], self.uvs[faces[own]])
                columns, rows = (uvs % 1 * (width, height)).astype(int).T
                linear[own] *= LINEAR_FROM_BYTE[material.color_map[height - 1 - rows % height, columns % width]]
        return linear

    def outward(self) -> "Mesh":
        """A closed mesh that is inside out is turned round, since glass and other programs tell its sides apart."""
        a, b, c = (self.vertices - self.bounds.mean(axis=0))[self.faces].transpose(1, 0, 2)
        across = np.cross(b - a, c - a)
        is_closed = np.linalg.norm(across.sum(axis=0)) < 1e-4 * np.abs(across).sum()
        if not is_closed or (across * a).sum() >= 0:
            return self
        flipped = {name: getattr(self, name)[:, ::-1].copy() for name in ("faces", "uvs", "colors")}
        return replace(self, normals=-self.normals[:, ::-1], **flipped)

    def placed(self, vertices: np.ndarray, rotation: np.ndarray) -> "Mesh":
        """With new vertices, which differ from the old by a scale, a shift and `rotation`."""
        return replace(self, vertices=vertices, normals=self.normals @ rotation.T.astype(np.float32))

    def to_arrays(self) -> Arrays:
        arrays = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "materials"}
        for index, material in enumerate(self.materials):
            arrays |= {f"{index}.{name}": np.asarray(v) for name, v in asdict(material).items() if v is not None}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Mesh":
        looks: list[dict[str, Any]] = [{} for _ in arrays["material_starts"][1:]]
        for key, array in arrays.items():
            index, dot, name = key.partition(".")
            if dot:
                looks[int(index)][name] = array if array.ndim == 3 else tuple(array) if array.ndim else array.item()
        geometry = {field.name: arrays[field.name] for field in fields(cls) if field.name != "materials"}
        return cls(**geometry, materials=tuple(Material(**look) for look in looks))


def unique_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One index for each distinct row, and each row's place among those. Several times faster than np.unique."""
    order = np.lexsort(rows.T)
    ordered = rows[order]
    new = np.concatenate([[True], (ordered[1:] != ordered[:-1]).any(axis=1)])
    places = np.empty(len(rows), np.int64)
    places[order] = np.cumsum(new) - 1
    return order[new], places
