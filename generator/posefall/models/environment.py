"""A .blend file as surroundings: its geometry and locations as plain data, which Blender puts in the cache once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from .. import cache
from ..errors import InputError
from .mesh import Mesh
from .reading import Blender

MOST_BLEND_BYTES = 4_000_000_000
# Plain, gzip and Zstandard.
_SIGNATURES = (b"BLENDER", b"\x1f\x8b", b"\x28\xb5\x2f\xfd")


@dataclass(frozen=True, eq=False)
class Scenery:
    """In metres, in the file's frame."""

    matte: Mesh | None  # all that `Material` can describe
    native: tuple[Mesh, ...]  # the shapes of the other objects, which Blender draws from the library
    solid: np.ndarray  # for each face of all the meshes, whether bodies collide with it

    @property
    def meshes(self) -> list[Mesh]:
        return [self.matte, *self.native] if self.matte else list(self.native)

    def solid_triangles(self) -> np.ndarray:
        return np.concatenate([mesh.vertices[mesh.faces] for mesh in self.meshes])[self.solid]

    def to_arrays(self) -> cache.Arrays:
        arrays = {"solid": self.solid, "counts": np.array([self.matte is not None, len(self.meshes)])}
        for index, mesh in enumerate(self.meshes):
            arrays |= {f"{index}/{name}": array for name, array in mesh.to_arrays().items()}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: cache.Arrays) -> "Scenery":
        has_matte, count = arrays["counts"].tolist()
        parts: list[cache.Arrays] = [{} for _ in range(count)]
        for key, array in arrays.items():
            index, slash, name = key.partition("/")
            if slash:
                parts[int(index)][name] = array
        meshes = [Mesh.from_arrays(part) for part in parts]
        return cls(meshes[0] if has_matte else None, tuple(meshes[has_matte:]), arrays["solid"])


@dataclass(frozen=True)
class Environment:
    path: Path
    digest: str  # of the file and all that it refers to
    key: str  # its place in the cache

    @property
    def library(self) -> Path:
        """A .blend of its native objects, lamps and world alone, frozen at the file's current frame."""
        return cache.entry_path("library", self.key, ".blend")

    @property
    def scenery(self) -> Scenery:
        return _scenery(self.key)


@dataclass(frozen=True, eq=False)
class Location:
    environment: Environment
    name: str
    blend_from_world: np.ndarray  # not finite if there is no surface under its marker
    brightness: float  # of a white plate there, by the file's own light

    @property
    def full_name(self) -> str:
        return f"{self.environment.path.stem}/{self.name}"

    def answers_to(self, name: str) -> bool:
        return name in (self.name, self.full_name, self.environment.path.stem)


@lru_cache(maxsize=3)
def _scenery(key: str) -> Scenery:
    return Scenery.from_arrays(cache.expect("scenery", key))


def open_environment(path: Path, blender: Blender, blender_version: str) -> list[Location]:
    """Has Blender put the file into the cache, unless it and the files that it uses are there unchanged."""
    try:
        with path.open("rb") as file:
            if not file.read(7).startswith(_SIGNATURES):
                raise InputError(f"{path} is not a .blend file; save it again from Blender")
        if path.stat().st_size > MOST_BLEND_BYTES:
            raise InputError(
                f"{path} is larger than {MOST_BLEND_BYTES // 10**9} GB; remove what is far from its locations"
            )
        own = cache.file_digest(path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    # A library is for the Blender that wrote it, and the file finds its textures from where it is.
    key = cache.digest_of(own, str(path.resolve()), blender_version)
    index = cache.recall("locations", key)
    stored = all(cache.entry_path(*entry).exists() for entry in (("scenery", key), ("library", key, ".blend")))
    if index is None or not stored or index["used_digest"] != used_digest(index["used"].tolist()):
        blender("convert_environment", path.absolute(), key)
        index = cache.expect("locations", key)
    environment = Environment(path, cache.digest_of(own, str(index["used_digest"])), key)
    rows = zip(index["names"].tolist(), index["poses"], index["brightness"].tolist(), strict=True)
    return [Location(environment, *row) for row in rows]


def used_digest(paths: Sequence[str]) -> str:
    """Of the textures and linked files that a .blend uses."""
    return cache.digest_of([Path(path).is_file() and cache.file_digest(Path(path)) for path in paths])
