"""Mesh files of every format, in their own axes and unit, through the cache."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import cache
from ..errors import InputError
from .formats import BLENDER_SUFFIXES, GLTF_SUFFIXES, MOST_MESH_BYTES, MOST_TRIANGLES, STEP_SUFFIXES
from .mesh import Mesh
from .sidecars import find_sidecar

# A mesh with more triangles than the first is reduced to the second, which is still more than any picture shows.
_DENSE, _REDUCED = 300_000, 150_000

# Calls a method of a worker's `Studio`, with these arguments.
Blender = Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Parsed:
    mesh: Mesh
    unit_m: float | None  # where the format states them
    up: str | None
    requests: list[tuple[str, str]]  # the folder and name of each file that it refers to
    problems: list[str]  # materials and textures that could not be loaded


@dataclass(frozen=True)
class MeshFile:
    path: Path
    digest: str  # of the file and all that it refers to
    problems: tuple[str, ...]
    unit_m: float | None
    up: str | None
    triangles: int  # in the file, before any reduction

    @property
    def mesh(self) -> Mesh:
        return Mesh.from_arrays(cache.expect("mesh", self.digest))

    @property
    def vertices(self) -> np.ndarray:
        """Without reading the rest, which is mostly textures."""
        return cache.expect("mesh", self.digest, "vertices")["vertices"]


def open_mesh_file(path: Path, blender: Blender | None = None, simplify: bool = False) -> MeshFile:
    """Parse the file into the cache, unless it and its sidecars are there unchanged.

    `blender` is needed for the formats that only it reads, and to `simplify` a dense mesh.
    """
    try:
        if path.stat().st_size > MOST_MESH_BYTES:
            raise InputError(f"{path} is larger than {MOST_MESH_BYTES // 10**9} GB; decimate it")
        own = cache.digest_of(cache.file_digest(path), path.suffix.lower())
        place = cache.digest_of(own, str(path.absolute()))
        known = cache.recall("sidecars", place)
        digest = known and _whole_digest(own, known["requests"].tolist())
        if known is None or digest != known["digest"] or not cache.is_whole("mesh", str(digest)):
            parsed = _parse(path, blender)
            if len(parsed.mesh.faces) > MOST_TRIANGLES:
                raise InputError(f"{path} has more than {MOST_TRIANGLES:,} triangles; decimate it")
            facts = {"digest": _whole_digest(own, parsed.requests), "unit_m": parsed.unit_m or 0, "up": parsed.up or ""}
            known = {name: np.array(value) for name, value in (facts | {"triangles": len(parsed.mesh.faces)}).items()}
            known |= {"requests": np.array(parsed.requests, str), "problems": np.array(parsed.problems, str)}
            cache.store("mesh", str(known["digest"]), parsed.mesh.outward().to_arrays())
            cache.store("sidecars", place, known)
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror}") from error
    unit_m, up = float(known["unit_m"]) or None, str(known["up"]) or None
    file = MeshFile(path, str(known["digest"]), tuple(known["problems"].tolist()), unit_m, up, int(known["triangles"]))
    if not (simplify and blender and file.triangles > _DENSE):
        return file
    fewer = replace(file, digest=cache.digest_of(file.digest, _REDUCED))
    if not cache.is_whole("mesh", fewer.digest):
        cache.store("mesh", fewer.digest, blender("simplify", file, _REDUCED).to_arrays())
    return fewer


def _whole_digest(own: str, requests: list[tuple[str, str]]) -> str:
    found = [find_sidecar(Path(folder), name) for folder, name in requests]
    return cache.digest_of(own, [sidecar and cache.file_digest(sidecar) for sidecar in found])


def _parse(path: Path, blender: Blender | None) -> Parsed:
    # These load trimesh and numba, which take longer than all the rest of a `check` of cached files.
    from .parsing import parse_mesh
    from .resolver import Sidecars
    from .step import parse_step

    suffix, sidecars = path.suffix.lower(), Sidecars(path)
    if suffix in BLENDER_SUFFIXES:
        if blender is None:
            raise InputError(f"{path} is in a format that only Blender reads, and cannot be used here")
        return blender("import_model", path.absolute())
    if suffix in STEP_SUFFIXES:
        return Parsed(*parse_step(path), None, [], [])
    mesh = parse_mesh(path, path.read_bytes(), suffix, sidecars)
    unit_m, up = (1, "y") if suffix in GLTF_SUFFIXES else (None, None)
    return Parsed(mesh, unit_m, up, sidecars.requests, sidecars.problems)
