"""OBJ, PLY, STL and glTF as `Mesh`, in the file's own axes and unit."""

import io
import logging
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from PIL import Image

from ..errors import InputError
from ..geometry.color import srgb_from_linear, to_bytes
from ..geometry.polygons import triangulated
from ..geometry.poses import transform
from .formats import GLTF_SUFFIXES, MOST_TRIANGLES
from .material import Material, rgb_pixels
from .mesh import Mesh
from .ply import read_ply
from .resolver import Sidecars

# What trimesh logs, with tracebacks, is reported here in a sentence.
logging.getLogger("trimesh").setLevel(logging.CRITICAL)


def parse_mesh(path: Path, content: bytes, suffix: str, sidecars: Sidecars) -> Mesh:
    if suffix in (".obj", ".gltf"):
        content = content.decode("utf-8-sig", errors="replace").encode()
    empty = InputError(f"{path} holds no triangles; export it again as a mesh with faces")
    if not content.strip():
        raise empty
    try:
        with warnings.catch_warnings(action="ignore"):
            parts = _ply_parts(content, sidecars) if suffix == ".ply" else _scene_parts(content, suffix, sidecars)
    except Exception as error:  # trimesh's parsers fail with whatever the damage happens to cause
        cause = sidecars.problems[0] if sidecars.problems else str(error) or type(error).__name__
        raise InputError(f"{path} cannot be read as {suffix[1:].upper()} ({cause}); export it again") from error
    parts = [part for part in map(_sound, parts) if len(part.triangles)]
    if not parts:
        raise empty
    if sum(len(part.triangles) for part in parts) > MOST_TRIANGLES:
        raise InputError(f"{path} has more than {MOST_TRIANGLES:,} triangles; decimate it")
    if any(
        getattr(getattr(part.source_material, "image", None), "format", None) and part.uvs is None for part in parts
    ):
        sidecars.problems.append(f"{path}: texture coordinates are missing on some faces of a textured material")
    sidecars.check_material_names(content)
    mesh = _joined(parts)
    if not np.isfinite(mesh.vertices).all():
        raise InputError(f"{path} has vertices that are not numbers; repair it or export it again")
    if not np.cross(*np.diff(mesh.vertices[mesh.faces], axis=1).transpose(1, 0, 2)).any():
        raise empty
    return mesh


@dataclass
class _Part:
    triangles: np.ndarray
    uvs: np.ndarray | None
    colors: np.ndarray | None
    source_material: Any

    def only(self, faces: np.ndarray) -> "_Part":
        uvs, colors = (None if values is None else values[faces] for values in (self.uvs, self.colors))
        return _Part(self.triangles[faces], uvs, colors, self.source_material)


def _sound(part: _Part) -> _Part:
    """Scans have faces with two corners in one place. They show nothing, and they crash Blender."""
    return part.only((part.triangles != np.roll(part.triangles, 1, axis=1)).any(axis=2).all(axis=1))


def _ply_parts(content: bytes, sidecars: Sidecars) -> list[_Part]:
    ply, parts = read_ply(content), []
    for number in np.unique(ply.texture_numbers):
        part = _Part(ply.triangles, ply.uvs, ply.colors, None).only(ply.texture_numbers == number)
        if 0 <= number < len(ply.textures):
            # The sidecars note what fails.
            with suppress(OSError, SyntaxError, Image.DecompressionBombError):
                image = Image.open(io.BytesIO(sidecars.get(ply.textures[number])))
                part.source_material = trimesh.visual.material.SimpleMaterial(image)
                # Colours beside a texture are a coarser copy of it, and no tint.
                part.colors = None if part.uvs is not None else part.colors
        parts.append(part)
    return parts


def _scene_parts(content: bytes, suffix: str, sidecars: Sidecars) -> list[_Part]:
    content = _in_triangles(content) if suffix == ".obj" else content
    scene = trimesh.load_scene(io.BytesIO(content), file_type=suffix[1:], resolver=sidecars, process=False)
    placed = [scene.graph[node] for node in sorted(scene.graph.nodes_geometry)]
    return [
        _part(scene.geometry[name], file_from_part, linear_colors=suffix in GLTF_SUFFIXES)
        for file_from_part, name in placed
        if len(getattr(scene.geometry[name], "faces", ()))
    ]


def _in_triangles(obj: bytes) -> bytes:
    """The OBJ file with its larger faces cut up, since trimesh takes every one for convex."""
    if not re.search(rb"^f(?:[ \t]++\S++){4}", obj, re.MULTILINE):
        return obj
    lines = re.sub(rb"\\\r?\n", b" ", obj).splitlines()
    vertices, polygons, indices = [], {}, []
    for number, line in enumerate(lines):
        kind, *words = line.partition(b"#")[0].split() or [b""]
        if kind == b"v":
            vertices.append(words[:3])
        elif kind == b"f" and len(words) > 3:
            polygons[number] = words
            indices += [k - 1 if (k := int(word.partition(b"/")[0])) > 0 else len(vertices) + k for word in words]
    corners = [word for words in polygons.values() for word in words]
    counts = np.array([len(words) for words in polygons.values()], int)
    triangles = iter(triangulated(np.array(vertices, float)[indices], counts).tolist())
    for number, count in zip(polygons, counts, strict=True):
        lines[number] = b"\n".join(b"f " + b" ".join(corners[k] for k in next(triangles)) for _ in range(count - 2))
    return b"\n".join(lines)


def _part(geometry: Any, file_from_part: np.ndarray, linear_colors: bool) -> _Part:
    vertices, faces = transform(file_from_part, np.asarray(geometry.vertices)), np.asarray(geometry.faces)
    visual = geometry.visual
    uv = getattr(visual, "uv", None)
    colors = getattr(visual, "vertex_attributes", {}).get("color")
    if visual.kind == "vertex":
        colors = visual.vertex_colors
    if colors is not None:
        colors = np.asarray(colors)[:, :3]
        shares = colors / (np.iinfo(colors.dtype).max if colors.dtype.kind in "iu" else 1)
        colors = to_bytes(srgb_from_linear(shares) if linear_colors else shares)[faces]
    elif visual.kind == "face":
        colors = np.repeat(visual.face_colors[:, None, :3], 3, axis=1)
    uvs = None if uv is None else np.asarray(uv)[faces][..., :2]
    return _Part(vertices[faces], uvs, colors, getattr(visual, "material", None))


def _joined(parts: list[_Part]) -> Mesh:
    """One file is one object, however many meshes it holds."""
    groups: dict[tuple[int, bool, bool], list[_Part]] = {}
    for part in parts:
        groups.setdefault((id(part.source_material), part.uvs is None, part.colors is None), []).append(part)
    ordered = [part for group in groups.values() for part in group]
    return Mesh.from_triangles(
        np.concatenate([part.triangles for part in ordered]),
        np.concatenate(
            [np.zeros((len(p.triangles), 3, 2)) if p.uvs is None else np.nan_to_num(p.uvs) for p in ordered]
        ),
        np.concatenate([np.full((len(p.triangles), 3, 3), 255) if p.colors is None else p.colors for p in ordered]),
        np.cumsum([0, *(sum(len(part.triangles) for part in group) for group in groups.values())]),
        tuple(replace(_material(group[0]), vertex_colors=group[0].colors is not None) for group in groups.values()),
    )


def _material(part: _Part) -> Material:
    source = part.source_material

    def pixels(name: str) -> np.ndarray | None:
        image = getattr(source, name, None)
        # Without a format it was not read from a file, and is trimesh's grey placeholder.
        return rgb_pixels(image) if part.uvs is not None and image is not None and image.format else None

    if isinstance(source, trimesh.visual.material.PBRMaterial):
        factor = source.baseColorFactor
        return Material(
            color=(1, 1, 1) if factor is None else tuple(factor[:3] / 255),
            color_map=pixels("baseColorTexture"),
            roughness=1.0 if source.roughnessFactor is None else source.roughnessFactor,
            metallic=1.0 if source.metallicFactor is None else source.metallicFactor,
            finish_map=pixels("metallicRoughnessTexture"),
            normal_map=pixels("normalTexture"),
        )
    color_map = pixels("image")
    diffuse = getattr(source, "kwargs", {}).get("kd")
    # Exporters write a grey Kd beside a texture or vertex colours without meaning to darken them.
    if diffuse is None or color_map is not None or part.colors is not None:
        return Material(color_map=color_map)
    return Material(color=tuple(np.clip(np.resize(diffuse, 3), 0, 1)))
