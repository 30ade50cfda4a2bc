"""Puts a .blend into the cache as an environment. It needs a process of its own."""

import math
import shutil
from collections import defaultdict
from collections.abc import Iterable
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
from ..models.mesh import Mesh, unique_rows
from .freezing import Frozen, freeze, markers, metres_per_unit, open_blend
from .material_reading import Look, MaterialReader, nodes_of, output_of
from .mesh_reading import Corners, cut_out, triangles_by_slot
from .metering import brightness_at
from .nodes import add_node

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
    lamps = [thing for thing in things if isinstance(thing.data, bpy.types.Light)]
    surfaces = [thing for thing in things if isinstance(thing.data, bpy.types.Mesh)]
    materials = {material for thing in surfaces for material in thing.data.materials if material}
    owners = [*materials, *{lamp.data for lamp in lamps}, *filter(None, [scene.world])]
    used = _used_files(path, owners)

    reader = MaterialReader()
    looks = {mesh: [reader.look(one) for one in mesh.materials or [None]] for mesh in {t.data for t in surfaces}}
    native = [thing for thing in surfaces if None in looks[thing.data]]
    scenery = _scenery([thing for thing in surfaces if None not in looks[thing.data]], native, looks)
    if not scenery.solid.any():
        raise InputError(f"{path} renders no surface that objects could land on; add one")
    solid = scenery.solid_triangles()
    poses = np.array([_on_surface(pose, solid) for pose in empties.values()])

    _make_still(owners, metres_per_unit(scene))
    objects = {thing: _object(thing, number) for number, thing in enumerate(things)}
    brightness = brightness_at(poses, objects.values(), scene.world, scratch)
    for material in {material for thing in native for material in thing.data.materials if material}:
        _make_opaque_to_camera(material)
    library = bpy.data.scenes.new("Posefall environment")
    library.world = scene.world
    for thing in (*native, *lamps):
        library.collection.objects.link(objects[thing])
    bpy.data.libraries.write(str(scratch / "library.blend"), {library}, path_remap="ABSOLUTE")

    cache.store("scenery", key, scenery.to_arrays())
    with cache.storing("library", key, ".blend") as file, (scratch / "library.blend").open("rb") as written:
        shutil.copyfileobj(written, file)
    index = {"names": list(empties), "poses": poses, "brightness": brightness, "used_digest": used_digest(used)}
    cache.store(
        "locations", key, {name: np.array(value) for name, value in index.items()} | {"used": np.array(used, str)}
    )


def _is_fog(data: Any) -> bool:
    """A volume has no surface that a label could follow."""
    outputs = [output_of(material) for material in getattr(data, "materials", ())]
    return bool(outputs) and all(output and not output.inputs["Surface"].is_linked for output in outputs)


def _used_files(path: Path, owners: list[Any]) -> list[str]:
    images = {getattr(node, "image", None) for owner in owners for node in nodes_of(owner.node_tree)}
    files = {bpy.path.abspath(library.filepath) for library in bpy.data.libraries}
    for image in filter(None, images):
        if image.source == "FILE" and not image.packed_file:
            files.add(file := bpy.path.abspath(image.filepath, library=image.library))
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
    whole, *others = [_joined(groups) for groups in (by_material, *({plain: shape} for shape in shapes))]
    solid = [np.zeros(0, bool), *(flags for _, flags in filter(None, [whole, *others]))]
    return Scenery(whole and whole[0], tuple(mesh for mesh, _ in filter(None, others)), np.concatenate(solid))


def _joined(groups: dict[Material, list[tuple[Corners, bool]]]) -> tuple[Mesh, np.ndarray] | None:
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


def _on_surface(marker: np.ndarray, solid: np.ndarray) -> np.ndarray:
    """Upright on the surface under the marker, and facing as the marker does."""
    start, down = marker[:3, 3] + (0, 0, _ABOVE_M), np.array([0, 0, -_ABOVE_M - _BELOW_M])
    share = first_hit(solid, start, start + down)
    heading = rotation_about(AXES["z"], math.degrees(math.atan2(marker[1, 0], marker[0, 0])))
    return rigid(heading, start + share * down) if share < np.inf else np.full((4, 4), np.nan)


def _make_still(owners: Iterable[Any], scale: float) -> None:
    """Takes out what could move a surface, or change with the frame, after the geometry was read."""
    for owner in owners:
        groups = [node.node_tree for node in nodes_of(owner.node_tree) if node.type == "GROUP"]
        for block in filter(None, [owner, owner.node_tree, *groups]):
            block.animation_data_clear()
        if isinstance(owner, bpy.types.Material):
            owner.displacement_method = "BUMP"
        elif isinstance(owner, bpy.types.World):
            for link in output_of(owner).inputs["Volume"].links if output_of(owner) else ():
                owner.node_tree.links.remove(link)
        elif owner.type != "SUN":
            # Scaled to metres with all else, a lamp must be as much weaker as it is nearer.
            owner.energy *= scale**2


def _object(thing: Frozen, number: int) -> Any:
    made = bpy.data.objects.new(f"Posefall scenery {number:07d}", thing.data)
    made.matrix_world = thing.blend_from_thing.T.tolist()
    for name in ("color", "pass_index", "visible_shadow", "visible_diffuse", "visible_glossy"):
        setattr(made, name, getattr(thing.original, name))
    made.visible_camera = made.type != "LIGHT"
    return made


def _make_opaque_to_camera(material: Any) -> None:
    """What the labels count as hidden must not show through. Light passes as it did."""
    material.use_backface_culling = False
    for node in list(nodes_of(material.node_tree)):
        tree = node.id_data
        if node.type not in ("BSDF_PRINCIPLED", "BSDF_TRANSPARENT"):
            continue
        is_camera = add_node(tree, "LightPath").outputs["Is Camera Ray"]
        if node.type == "BSDF_TRANSPARENT":
            targets = [link.to_socket for link in node.outputs[0].links]
            mix = add_node(
                tree, "MixShader", {0: is_camera, 1: node.outputs[0], 2: add_node(tree, "BsdfDiffuse").outputs[0]}
            )
            for target in targets:
                tree.links.new(mix.outputs[0], target)
        elif (alpha := node.inputs["Alpha"]).is_linked or alpha.default_value < 1:
            value = alpha.links[0].from_socket if alpha.is_linked else alpha.default_value
            tree.links.new(add_node(tree, "Math", {0: is_camera, 1: value}, operation="MAXIMUM").outputs[0], alpha)
