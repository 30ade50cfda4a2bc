"""Mesh files to `Mesh`, in the file's own axes and unit, through the cache."""

import io
import logging
import re
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from .. import cache
from ..errors import InputError
from ..geometry.color import srgb_from_linear, to_bytes
from ..geometry.poses import transform
from .material import Material, rgb_pixels
from .mesh import Mesh
from .sidecars import Sidecars, find_sidecar

GLTF_SUFFIXES = (".glb", ".gltf")
MESH_SUFFIXES = (".obj", ".ply", ".stl", *GLTF_SUFFIXES)
MOST_MESH_BYTES = 1_000_000_000
MOST_TRIANGLES = 5_000_000

# What trimesh logs, with tracebacks, is reported here in a sentence.
logging.getLogger("trimesh").setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class MeshFile:
    path: Path
    digest: str  # of the file and all that it refers to
    problems: tuple[str, ...]  # materials and textures that could not be loaded

    @property
    def mesh(self) -> Mesh:
        return Mesh.from_arrays(cache.cached("mesh", self.digest, lambda: _parse(self.path, Sidecars(self.path))))


def open_mesh_file(path: Path) -> MeshFile:
    """Parse the file into the cache, unless it and its sidecars are there unchanged."""
    try:
        if path.stat().st_size > MOST_MESH_BYTES:
            raise InputError(f"{path} is larger than {MOST_MESH_BYTES // 10**9} GB; decimate it")
        own = cache.digest_of(cache.file_digest(path), path.suffix.lower())
        place = cache.digest_of(own, str(path.absolute()))
        known = cache.recall("sidecars", place)
        if known is None or _whole_digest(own, known["requests"].tolist()) != known["digest"]:
            sidecars = Sidecars(path)
            arrays = _parse(path, sidecars)
            digest = _whole_digest(own, sidecars.requests)
            known = {"requests": np.array(sidecars.requests, str), "problems": np.array(sidecars.problems, str)}
            known["digest"] = np.array(digest)
            cache.store("mesh", digest, arrays)
            cache.store("sidecars", place, known)
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror}") from error
    return MeshFile(path, str(known["digest"]), tuple(known["problems"].tolist()))


def _whole_digest(own: str, requests: list[tuple[str, str]]) -> str:
    found = [find_sidecar(Path(folder), name) for folder, name in requests]
    return cache.digest_of(own, [sidecar and cache.file_digest(sidecar) for sidecar in found])


def _parse(path: Path, sidecars: Sidecars) -> cache.Arrays:
    suffix = path.suffix.lower()
    content = path.read_bytes()
    if suffix in (".obj", ".gltf"):
        content = content.decode("utf-8-sig", errors="replace").encode()
    empty = InputError(f"{path} holds no triangles; export it again as a mesh with faces")
    if not content.strip():
        raise empty
    try:
        with warnings.catch_warnings(action="ignore"):
            scene = trimesh.load_scene(io.BytesIO(content), file_type=suffix[1:], resolver=sidecars, process=False)
            placed = [scene.graph[node] for node in sorted(scene.graph.nodes_geometry)]
            parts = [
                _part(scene.geometry[name], file_from_part, linear_colors=suffix in GLTF_SUFFIXES)
                for file_from_part, name in placed
                if len(getattr(scene.geometry[name], "faces", ()))
            ]
    except Exception as error:  # trimesh's parsers fail with whatever the damage happens to cause
        cause = sidecars.problems[0] if sidecars.problems else f"{type(error).__name__}: {error}"
        raise InputError(f"{path} cannot be read as {suffix[1:].upper()} ({cause}); export it again") from error
    parts = [part for part in parts if len(part.triangles)]
    if not parts:
        raise empty
    if sum(len(part.triangles) for part in parts) > MOST_TRIANGLES:
        raise InputError(f"{path} has more than {MOST_TRIANGLES:,} triangles; decimate it")
    declared = re.search(rb"element face (\d+)", content[:4096]) if suffix == ".ply" else None
    if declared and sum(len(geometry.faces) for geometry in scene.geometry.values()) < int(declared[1]):
        raise InputError(f"{path} ends before the last of its {int(declared[1])} faces; copy or export it again")
    if any(
        getattr(getattr(part.source_material, "image", None), "format", None) and not part.has_uvs for part in parts
    ):
        sidecars.problems.append(f"{path}: texture coordinates are missing on some faces of a textured material")
    mesh = _joined(parts)
    if not np.isfinite(mesh.vertices).all():
        raise InputError(f"{path} has vertices that are not numbers; repair it or export it again")
    if not np.cross(*np.diff(mesh.vertices[mesh.faces], axis=1).transpose(1, 0, 2)).any():
        raise empty
    return mesh.to_arrays()


@dataclass
class _Part:
    triangles: np.ndarray
    uvs: np.ndarray
    colors: np.ndarray
    source_material: Any
    has_uvs: bool
    has_colors: bool


def _part(geometry: Any, file_from_part: np.ndarray, linear_colors: bool) -> _Part:
    vertices, faces = transform(file_from_part, np.asarray(geometry.vertices)), np.asarray(geometry.faces)
    # Scans have faces with two corners in one place. They show nothing, and they crash Blender.
    sound = (vertices[faces] != vertices[np.roll(faces, 1, axis=1)]).any(axis=2).all(axis=1)
    faces = faces[sound]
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
        colors = np.repeat(visual.face_colors[sound, None, :3], 3, axis=1)
    return _Part(
        vertices[faces],
        np.zeros((len(faces), 3, 2)) if uv is None else np.nan_to_num(np.asarray(uv)[faces][..., :2]),
        np.full((len(faces), 3, 3), 255) if colors is None else colors,
        getattr(visual, "material", None),
        uv is not None,
        colors is not None,
    )


def _joined(parts: list[_Part]) -> Mesh:
    """One file is one object, however many meshes it holds."""
    groups: dict[tuple[int, bool, bool], list[_Part]] = {}
    for part in parts:
        groups.setdefault((id(part.source_material), part.has_uvs, part.has_colors), []).append(part)
    ordered = [part for group in groups.values() for part in group]
    return Mesh.from_triangles(
        np.concatenate([part.triangles for part in ordered]),
        np.concatenate([part.uvs for part in ordered]),
        np.concatenate([part.colors for part in ordered]),
        np.cumsum([0, *(sum(len(part.triangles) for part in group) for group in groups.values())]),
        tuple(replace(_material(group[0]), vertex_colors=group[0].has_colors) for group in groups.values()),
    )


def _material(part: _Part) -> Material:
    source = part.source_material

    def pixels(name: str) -> np.ndarray | None:
        image = getattr(source, name, None)
        # Without a format it was not read from a file, and is trimesh's grey placeholder.
        return rgb_pixels(image) if part.has_uvs and image is not None and image.format else None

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
    if diffuse is None or color_map is not None or part.has_colors:
        return Material(color_map=color_map)
    return Material(color=tuple(np.clip(np.resize(diffuse, 3), 0, 1)))
