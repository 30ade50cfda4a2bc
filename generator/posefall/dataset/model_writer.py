"""The dataset's `models` and `models_eval` folders."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .. import cache
from ..geometry.color import LINEAR_FROM_BYTE, srgb_from_linear, to_bytes
from ..geometry.poses import transform
from ..models.bop_models import INFO_NAME, bop_id, model_file_name, symmetry_entries
from ..models.catalogue import Item
from ..models.mesh import Mesh, unique_rows
from ..models.model import METRES_PER_UNIT, Model, diameter
from ..models.reading import open_mesh_file
from ..models.resampling import even_mesh
from .storage import picture_bytes, write_json

Files = dict[str, bytes]  # by suffix

_EVAL_SPACING = 1 / 64  # of the model's diagonal
_PLY_TYPES = {"f": "float", "u": "uchar"}


def write_models(root: Path, items: tuple[Item, ...]) -> None:
    """models_info.json is written last, so a folder that has it is whole and is left alone."""
    writers = {"models": _model_files, "models_eval": _eval_files}
    missing = [name for name in writers if not (root / name / INFO_NAME).exists()]
    info = {item.obj_id: model_info(item) for item in items} if missing else {}
    for name in missing:
        (root / name).mkdir(exist_ok=True)
        for item in items:
            for suffix, content in writers[name](item).items():
                (root / name / model_file_name(item.obj_id)).with_suffix(suffix).write_bytes(content)
        write_json(root / name / INFO_NAME, info, indent=1)


def model_info(item: Item) -> dict[str, Any]:
    model = item.model
    return {
        "name": model.name,
        "diameter": round(diameter(model.mesh.vertices) * 1000, 5),
        **{f"min_{axis}": round(low * 1000, 5) for axis, low in zip("xyz", model.bounds_m[0].tolist(), strict=True)},
        **{f"size_{axis}": round(size * 1000, 5) for axis, size in zip("xyz", model.size_m.tolist(), strict=True)},
        **symmetry_entries(model.symmetries),
        **({} if model.keypoints_m is None else {"keypoints": (model.keypoints_m * 1000).round(5).tolist()}),
        "up": model.up,
        "file_unit": item.unit.name,
        "model_from_file": (np.diag([1000, 1000, 1000, 1]) @ model.model_from_file + 0.0).ravel().tolist(),
    }


def _remembered(kind: str, key: str, encode: Callable[[], Files]) -> Files:
    """A scan's texture and its even mesh take as long as a frame does."""
    arrays = cache.cached(kind, key, lambda: {name: np.frombuffer(own, np.uint8) for name, own in encode().items()})
    return {name: array.tobytes() for name, array in arrays.items()}


def _model_files(item: Item) -> Files:
    texture_name = Path(model_file_name(item.obj_id)).with_suffix(".png").name
    key = cache.digest_of(item.model.key, texture_name)
    return _remembered("ply", key, lambda: _encoded(item.model.mesh, texture_name))


def _encoded(mesh: Mesh, texture_name: str) -> Files:
    columns = {"x y z": (mesh.vertices[mesh.faces] * 1000).astype("<f4"), "nx ny nz": mesh.normals}
    # BOP's PLY holds one texture. Anything richer is stored as vertex colours.
    first, *others = mesh.materials
    files = {}
    if first.color_map is not None and not others and not first.vertex_colors:
        tint = np.array(first.color or (1, 1, 1), np.float32)
        pixels = first.color_map if (tint == 1).all() else _srgb(LINEAR_FROM_BYTE[first.color_map] * tint)
        files[".png"] = picture_bytes(pixels, "png")
        columns["texture_u texture_v"] = mesh.uvs
    elif any(look.color or look.vertex_colors or look.color_map is not None for look in mesh.materials):
        columns["red green blue"] = _corner_colors(mesh)
    corners = {names: values.reshape(3 * len(mesh.faces), -1) for names, values in columns.items()}
    kept, faces = unique_rows(np.hstack(list(corners.values())))
    vertices = {names: values[kept] for names, values in corners.items()}
    return files | {".ply": _ply(vertices, faces.reshape(-1, 3), texture_name if files else None)}


def _srgb(linear: np.ndarray) -> np.ndarray:
    return to_bytes(srgb_from_linear(linear))


def _corner_colors(mesh: Mesh) -> np.ndarray:
    count = len(mesh.faces)
    return _srgb(mesh.colors_at(np.arange(count).repeat(3), np.tile(np.eye(3), (count, 1)))).reshape(count, 3, 3)


def _eval_files(item: Item) -> Files:
    """Metrics average over vertices, so these are spread evenly."""
    model, published = item.model, item.path.parent.with_name("models_eval") / item.path.name
    if bop_id(item.path) is None or not published.is_file():
        return _remembered("even", model.key, lambda: _even(model))
    if np.array_equal(model.model_from_file, np.diag([METRES_PER_UNIT["mm"]] * 3 + [1])):
        return {".ply": published.read_bytes()}
    source = open_mesh_file(published).mesh
    return _bare(transform(model.model_from_file, source.vertices), source.faces)


def _even(model: Model) -> Files:
    vertices, faces, _ = even_mesh(model.mesh.vertices, model.mesh.faces, model.diagonal_m * _EVAL_SPACING)
    # A wire may be thinner than the spacing.
    return _bare(vertices, faces) if len(faces) else _bare(model.mesh.vertices, model.mesh.faces)


def _bare(vertices_m: np.ndarray, faces: np.ndarray) -> Files:
    return {".ply": _ply({"x y z": (vertices_m * 1000).astype("<f4")}, faces)}


def _ply(columns: dict[str, np.ndarray], faces: np.ndarray, texture_name: str | None = None) -> bytes:
    """In the narrow dialect that bop_toolkit reads, which trimesh's writer does not keep to."""
    fields = {
        name: column for names, values in columns.items() for name, column in zip(names.split(), values.T, strict=True)
    }
    vertex_table = np.rec.fromarrays(list(fields.values()))
    face_table = np.empty(len(faces), [("count", "u1"), ("corners", "<i4", 3)])
    face_table["count"], face_table["corners"] = 3, faces
    header = [
        "ply",
        "format binary_little_endian 1.0",
        *([f"comment TextureFile {texture_name}"] if texture_name else []),
        f"element vertex {len(vertex_table)}",
        *(f"property {_PLY_TYPES[column.dtype.kind]} {name}" for name, column in fields.items()),
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
        "end_header\n",
    ]
    return "\n".join(header).encode() + vertex_table.tobytes() + face_table.tobytes()
