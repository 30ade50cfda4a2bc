"""Opens a .blend and reduces it to what its render shows at the current frame: meshes and lamps, each with a pose.

Labels and pictures are both made from these, so no modifier, driver or particle can put them at odds. It replaces
whatever this Blender had open, and so is for a process of its own.
"""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..errors import InputError
from ..models.formats import MOST_TRIANGLES

SOFT_COLLECTION = "no collision"


@dataclass(frozen=True, eq=False)
class Frozen:
    data: Any  # a mesh, which holds its materials, or a light
    blend_from_thing: np.ndarray  # in metres; it may scale and mirror
    original: Any
    owner: Any  # the object that instances it, or else the original
    solid: bool
    seen: bool  # by the camera; a lamp is not, nor a mesh that only glows or casts shadows


# A file that was written without a window opens with whichever of its scenes sorts first, unless one has this mark.
MAIN_SCENE = "posefall_main"


def open_blend(path: Path, scene_name: str | None = None) -> Any:
    """Returns its scene. Neither its scripts nor its Python drivers run."""
    bpy.context.preferences.filepaths.use_scripts_auto_execute = False
    # The one handler that comes before the file is first evaluated.
    if _mute_python_drivers not in bpy.app.handlers.version_update:
        bpy.app.handlers.version_update.append(bpy.app.handlers.persistent(_mute_python_drivers))
    try:
        bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False, use_scripts=False)
    except RuntimeError as error:
        raise InputError(
            f"Blender {bpy.app.version_string} cannot open {path} ({str(error).strip()}); "
            "if a later Blender saved it, use that one"
        ) from error
    for library in bpy.data.libraries:
        if not Path(bpy.path.abspath(library.filepath)).is_file() and not library.packed_file:
            raise InputError(f"{path} links to {library.filepath}, which is missing; restore it")
    for scene in bpy.data.scenes:
        if scene != bpy.context.scene and (scene.name == scene_name if scene_name else MAIN_SCENE in scene):
            bpy.context.window.scene = scene
    return bpy.context.scene


def _mute_python_drivers(*_: object) -> None:
    """What they drive then keeps the value that it was saved with. Merely forbidden to run, they would set it to 0."""
    for block in bpy.data.user_map():
        for owner in (block, getattr(block, "node_tree", None)):
            for curve in getattr(getattr(owner, "animation_data", None), "drivers", ()):
                curve.mute |= curve.driver.type == "SCRIPTED" and not curve.driver.is_simple_expression


def metres_per_unit(scene: Any) -> float:
    return 1.0 if scene.unit_settings.system == "NONE" else scene.unit_settings.scale_length


def freeze(scene: Any) -> list[Frozen]:
    """Only a render engine is shown a scene as it renders, so one is made that just takes notes."""
    frozen: list[Frozen] = []
    failures: list[Exception] = []

    class Notary(bpy.types.RenderEngine):  # type: ignore[misc]
        bl_idname = bl_label = "POSEFALL_NOTARY"

        def render(self, depsgraph: Any) -> None:
            try:
                frozen.extend(_things(depsgraph, scene))
            except Exception as error:  # Blender would print it and carry on
                failures.append(error)

    bpy.utils.register_class(Notary)
    render, layer = scene.render, bpy.context.view_layer
    # The compositor may write files, and Freestyle may run scripts.
    render.use_compositing = render.use_sequencer = render.use_freestyle = render.use_multiview = False
    render.engine, render.use_border, render.resolution_x, render.resolution_y = Notary.bl_idname, False, 4, 4
    for other in scene.view_layers:
        other.use = other == layer
    scene.camera = scene.camera or bpy.data.objects.new("Posefall camera", bpy.data.cameras.new("Posefall camera"))
    bpy.ops.render.render(scene=scene.name)
    bpy.utils.unregister_class(Notary)
    _local.cache_clear()
    if failures:
        raise failures[0]
    scene.world = _local(scene.world)
    for mesh in {thing.data for thing in frozen if isinstance(thing.data, bpy.types.Mesh)}:
        for index, material in enumerate(mesh.materials):
            mesh.materials[index] = _local(material)
    return [
        replace(thing, data=_local(thing.data)) if isinstance(thing.data, bpy.types.Light) else thing
        for thing in frozen
    ]


@cache
def _local(block: Any) -> Any:
    """A material, lamp, world or node group that is this file's own. Changes to a linked one would not be saved."""
    if block is None:
        return None
    block = block.copy() if block.library else block
    tree = block if isinstance(block, bpy.types.NodeTree) else block.node_tree
    for node in tree.nodes if tree else ():
        if node.type == "GROUP":
            node.node_tree = _local(node.node_tree)
    return block


def _things(depsgraph: Any, scene: Any) -> list[Frozen]:
    to_metres = np.diag([metres_per_unit(scene)] * 3 + [1.0])
    soft = {
        thing
        for collection in bpy.data.collections
        if collection.name.lower().startswith(SOFT_COLLECTION)
        for thing in collection.all_objects
    }
    things, meshes, triangles = [], {}, 0
    for instance in depsgraph.object_instances:
        thing, parent = instance.object, instance.parent.original if instance.is_instance else None
        pose = to_metres @ np.array(instance.matrix_world)
        if thing.type == "LIGHT":
            things.append(Frozen(thing.data.original, pose, thing.original, parent or thing.original, False, False))
            continue
        # A curve or text comes twice, as itself and as the mesh that it makes.
        if thing.type != "MESH" or not instance.show_self or not np.linalg.det(pose):
            continue
        materials = tuple(slot.material and slot.material.original for slot in thing.material_slots)
        key = (thing.data.as_pointer(), materials)
        if key not in meshes:
            meshes[key] = bpy.data.meshes.new_from_object(thing)
            for index, material in enumerate(materials[: len(meshes[key].materials)]):
                meshes[key].materials[index] = material
        triangles += len(meshes[key].loops) - 2 * len(meshes[key].polygons)
        if triangles > MOST_TRIANGLES:
            raise InputError(
                f"{bpy.data.filepath} renders more than {MOST_TRIANGLES:,} triangles, instances included; "
                "thin it out, or remove what is far from its locations"
            )
        if meshes[key].polygons:
            seen = thing.visible_camera and (not parent or parent.visible_camera)
            things.append(
                Frozen(
                    meshes[key],
                    pose,
                    thing.original,
                    parent or thing.original,
                    not {thing.original, parent} & soft,
                    seen,
                )
            )
    return things


def markers(scene: Any) -> dict[str, np.ndarray]:
    """The poses, in metres and by name, of the empties that are neither parents nor instances."""

    def pose(thing: Any) -> np.ndarray:
        # From the stored parts, since a hidden object's own matrix is never computed.
        own = np.array(thing.matrix_basis)
        return pose(thing.parent) @ np.array(thing.matrix_parent_inverse) @ own if thing.parent else own

    parents, to_metres = {thing.parent for thing in scene.objects}, np.diag([metres_per_unit(scene)] * 3 + [1.0])
    # The view layer lacks excluded collections. Force fields and reference pictures are empties only to Blender.
    empties = [
        thing
        for thing in bpy.context.view_layer.objects
        if (thing.type, thing.instance_type, getattr(thing.field, "type", "NONE")) == ("EMPTY", "NONE", "NONE")
        and thing.empty_display_type != "IMAGE"
    ]
    return {thing.name: to_metres @ pose(thing) for thing in sorted(set(empties) - parents, key=lambda one: one.name)}
