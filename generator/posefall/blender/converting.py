"""Puts a .blend into the cache as an environment. It needs a process of its own."""

import math
import shutil
from collections import defaultdict
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from .. import cache
from ..errors import InputError
from ..geometry.poses import AXES, rigid, rotation_about
from ..geometry.triangles import first_hit
from ..models.environment import Scenery, used_digest
from ..models.material import Material
from .freezing import Frozen, freeze, markers, metres_per_unit, open_blend
from .library import as_object, make_still, write_library
from .material_reading import Look, MaterialReader, images_of, output_of
from .mesh_reading import Corners, cut_out, joined, triangles_by_slot
from .metering import brightness_at

# A marker may have been left a little under its surface, or well above it.
_ABOVE_M, _BELOW_M = 0.05, 3.0
_MOST_CUT_TRIANGLES, _FINEST_CUT = 1_500_000, 32
# Each is traced in a rectangle of its own; more than this many are taken together.
_MOST_NATIVE_MESHES = 100


def convert_environment(path: Path, key: str, scratch: Path) -> None:
    scene = open_blend(path)
    empties = markers(scene)
    if not empties:
        raise InputError(f"{path} has no locations; add an Empty wherever objects are to land, and name it")
    things = [thing for thing in freeze(scene) if not _is_fog(thing.data)]
    surfaces = [thing for thing in things if thing.seen]
    owners = [
        *filter(
            None,
            {scene.world} | {owner for thing in things for owner in getattr(thing.data, "materials", [thing.data])},
        )
    ]
    used = _used_files(path, owners)

    reader = MaterialReader(exact=True)
    looks = {mesh: [reader.look(one) for one in mesh.materials or [None]] for mesh in {t.data for t in surfaces}}
    native = [thing for thing in surfaces if None in looks[thing.data]]
    scenery = _scenery([thing for thing in surfaces if None not in looks[thing.data]], native, looks)
    if not scenery.solid.any():
        raise InputError(f"{path} renders no surface that objects could land on; add one")
    solid = scenery.solid_triangles()
    poses = np.array([_on_surface(pose, solid) for pose in empties.values()])

    make_still(owners, metres_per_unit(scene))
    objects = {thing: as_object(thing, number) for number, thing in enumerate(things)}
    brightness = brightness_at(poses, objects.values(), scene.world, scratch)
    kept = [*native, *(thing for thing in things if not thing.seen)]
    _pack_images(owners)
    write_library(scratch / "library.blend", [objects[thing] for thing in kept], scene.world)

    cache.store("scenery", key, scenery.to_arrays())
    with cache.storing("library", key, ".blend") as file, (scratch / "library.blend").open("rb") as written:
        shutil.copyfileobj(written, file)
    index = {"names": list(empties), "poses": poses, "brightness": brightness, "used_digest": used_digest(used)}
    cache.store(
        "locations", key, {name: np.array(value) for name, value in index.items()} | {"used": np.array(used, str)}
    )


def _pack_images(owners: list[Any]) -> None:
    """So that the library serves on a machine which lacks the user's files."""
    for image in images_of(owners):
        if image.source in ("FILE", "TILED") and not image.packed_file:
            image.pack()


def _is_fog(data: Any) -> bool:
    """A volume has no surface that a label could follow."""
    outputs = [output_of(material) for material in getattr(data, "materials", ())]
    return bool(outputs) and all(output and not output.inputs["Surface"].is_linked for output in outputs)


def _used_files(path: Path, owners: list[Any]) -> list[str]:
    files = {bpy.path.abspath(library.filepath) for library in bpy.data.libraries}
    for image in images_of(owners):
        name, on_disk = (
            bpy.path.abspath(image.filepath, library=image.library),
            image.source != "GENERATED" and not image.packed_file,
        )
        tiles = [tile.number - 1001 for tile in image.tiles] if on_disk else []
        for file in {
            name.replace("<UDIM>", str(1001 + k)).replace("<UVTILE>", f"u{k % 10 + 1}_v{k // 10 + 1}") for k in tiles
        }:
            files.add(file)
            if not Path(file).is_file():
                raise InputError(
                    f"{path} uses the picture {file}, which is missing; restore it, or pack it into the file"
                )
    return sorted(files)


def _scenery(matte: list[Frozen], native: list[Frozen], looks: dict[Any, list[Any]]) -> Scenery:
    parts = {mesh: triangles_by_slot(mesh, [look or Look() for look in own]) for mesh, own in looks.items()}
    cut = [
        part
        for thing in matte
        for part, look in zip(parts[thing.data], looks[thing.data], strict=True)
        if look.opaque is not None
    ]
    steps = min(max(math.isqrt(_MOST_CUT_TRIANGLES // max(sum(len(part.points) for part in cut), 1)), 1), _FINEST_CUT)
    for mesh in {thing.data for thing in matte}:
        for slot, look in enumerate(looks[mesh]):
            if look.opaque is not None and not look.opaque.all():
                parts[mesh][slot] = cut_out(parts[mesh][slot], look.opaque, steps)

    by_material: dict[Material, list[tuple[Corners, bool]]] = defaultdict(list)
    for thing in matte:
        for part, look in zip(parts[thing.data], looks[thing.data], strict=True):
            by_material[look.material].append((part.placed(thing.blend_from_thing), thing.solid))
    shapes = [[(part.placed(thing.blend_from_thing), thing.solid) for part in parts[thing.data]] for thing in native]
    if len(shapes) > _MOST_NATIVE_MESHES:
        shapes = [[part for shape in shapes for part in shape]]
    plain = Look().material
    whole, *others = [joined(groups) for groups in (by_material, *({plain: shape} for shape in shapes))]
    solid = [np.zeros(0, bool), *(flags for _, flags in filter(None, [whole, *others]))]
    return Scenery(whole and whole[0], tuple(mesh for mesh, _ in filter(None, others)), np.concatenate(solid))


def _on_surface(marker: np.ndarray, solid: np.ndarray) -> np.ndarray:
    """Upright on the surface under the marker, and facing as the marker does."""
    start, down = marker[:3, 3] + (0, 0, _ABOVE_M), np.array([0, 0, -_ABOVE_M - _BELOW_M])
    share = first_hit(solid, start, start + down)
    heading = rotation_about(AXES["z"], math.degrees(math.atan2(marker[1, 0], marker[0, 0])))
    return rigid(heading, start + share * down) if share < np.inf else np.full((4, 4), np.nan)
