"""Blender's mesh data as arrays of triangles."""

from typing import Any, NamedTuple

import numpy as np

from ..geometry.color import srgb_from_linear, to_bytes
from ..models.material import Material
from ..models.mesh import Mesh, unique_rows
from .material_reading import Look


class Corners(NamedTuple):
    """Each array is Fx3xC."""

    points: np.ndarray
    normals: np.ndarray
    uvs: np.ndarray
    colors: np.ndarray

    def where(self, faces: np.ndarray) -> "Corners":
        return Corners(*(array[faces] for array in self))

    def placed(self, pose: np.ndarray) -> "Corners":
        """The pose may scale and mirror."""
        normals = self.normals @ np.linalg.inv(pose[:3, :3])
        normals /= np.maximum(np.linalg.norm(normals, axis=2, keepdims=True), 1e-30)
        moved = Corners(self.points @ pose[:3, :3].T + pose[:3, 3], normals.astype(np.float32), self.uvs, self.colors)
        return moved if np.linalg.det(pose) > 0 else Corners(*(array[:, ::-1] for array in moved))


def _values(collection: Any, name: str, width: int, kind: type = np.float32) -> np.ndarray:
    values: np.ndarray = np.empty((len(collection), width), kind)
    collection.foreach_get(name, values.ravel())
    return values


def triangles_by_slot(mesh: Any, looks: list[Look]) -> list[Corners]:
    """For each material slot, with the coordinates and colours that its look uses."""
    loops, vertices = (_values(mesh.loop_triangles, name, 3, np.int32) for name in ("loops", "vertices"))
    slots = np.minimum(_values(mesh.loop_triangles, "material_index", 1, np.int32)[:, 0], len(looks) - 1)
    points, normals = _values(mesh.vertices, "co", 3), _values(mesh.corner_normals, "vector", 3)
    parts = []
    for slot, look in enumerate(looks):
        own_loops, own_vertices = loops[slots == slot], vertices[slots == slot]
        name, mapping = look.mapping or (None, (1, 0, 0, 0, 1, 0))
        layer = next((one for one in mesh.uv_layers if one.name == name or (not name and one.active_render)), None)
        uvs = _values(layer.uv, "vector", 2)[own_loops] if layer else np.zeros((len(own_loops), 3, 2))
        matrix, colors = np.reshape(mapping, (2, 3)), np.full((len(own_loops), 3, 3), 255, np.uint8)
        if look.color_layer is not None:
            paint = mesh.color_attributes.get(look.color_layer or mesh.color_attributes.default_color_name)
            if paint:
                shades = to_bytes(srgb_from_linear(_values(paint.data, "color", 4)[:, :3]))
                colors = shades[own_vertices if paint.domain == "POINT" else own_loops]
        uvs = (uvs @ matrix[:, :2].T + matrix[:, 2]).astype(np.float32)
        parts.append(Corners(points[own_vertices], normals[own_loops], uvs, colors))
    return parts


def cut_out(corners: Corners, opaque: np.ndarray, steps: int) -> Corners:
    """Each triangle cut into `steps` squared, less the transparent ones, so that a leaf hides only what it covers."""
    cells = [(i, j) for i in range(steps) for j in range(steps - i)]
    small = [[(i, j), (i + 1, j), (i, j + 1)] for i, j in cells]
    small += [[(i + 1, j), (i + 1, j + 1), (i, j + 1)] for i, j in cells if i + j < steps - 1]
    shares = np.array(small) / steps
    weights = np.dstack([1 - shares.sum(axis=2), shares]).astype(np.float32)
    middles = np.einsum("sk,fkc->fsc", weights.mean(axis=1), corners.uvs) % 1 * opaque.shape[::-1]
    faces, kept = np.nonzero(
        opaque[middles[..., 1].astype(int) % len(opaque), middles[..., 0].astype(int) % opaque.shape[1]]
    )
    return Corners(*((weights[kept] @ array[faces]).astype(array.dtype) for array in corners))


def joined(groups: dict[Material, list[tuple[Corners, bool]]]) -> tuple[Mesh, np.ndarray] | None:
    """One mesh, and which of its faces are solid."""
    parts = [(part, solid, index) for index, group in enumerate(groups.values()) for part, solid in group]
    if not parts:
        return None
    corners = Corners(*map(np.concatenate, zip(*(part for part, _, _ in parts), strict=True)))
    solid, slots = (np.repeat([part[k] for part in parts], [len(part[0].points) for part in parts]) for k in (1, 2))
    # As Blender will hold them, where a face with two corners in one place is a crash.
    points = corners.points.astype(np.float32).astype(float)
    sound = (points != np.roll(points, 1, axis=1)).any(axis=2).all(axis=1) & np.isfinite(points).all(axis=(1, 2))
    if not sound.any():
        return None
    corners, points = corners.where(sound), points[sound].reshape(-1, 3)
    first, faces = unique_rows(points)
    starts = np.searchsorted(slots[sound], np.arange(len(groups) + 1))
    return Mesh(points[first], faces.reshape(-1, 3).astype(np.int32), *corners[1:], starts, tuple(groups)), solid[sound]
