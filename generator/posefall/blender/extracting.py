"""Parts of a user's open scene as files that a recipe can name. It needs a process of its own."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..errors import InputError
from ..geometry.poses import invert, rigid
from .freezing import MAIN_SCENE, freeze, metres_per_unit, open_blend
from .library import as_object


def write_models(snapshot: Path, scene_name: str, names: Sequence[str], folder: Path) -> dict[str, Path]:
    """Each named object with its children, as it renders, in its own axes and at its size in the scene."""
    source = open_blend(snapshot, scene_name)
    things, scenes, paths = [thing for thing in freeze(source) if thing.seen], [], dict[str, Path]()
    for name in names:
        root = source.objects[name]
        position, turn, _ = root.matrix_world.decompose()
        axes = np.array(turn.to_matrix())
        if root.matrix_world.is_negative:
            # Blender reverses all three axes of what is mirrored, which would stand it on its head.
            axes *= np.where(np.arange(3) == np.argmin(np.sign(root.scale)), 1, -1)
        root_from_blend = invert(rigid(axes, np.array(position) * metres_per_unit(source)))
        own = [thing for thing in things if thing.owner in _family(root)]
        if not own:
            raise InputError(f"{name} has no surface that renders; deselect it, or enable it in renders")
        scenes.append(bpy.data.scenes.new(name))
        for number, thing in enumerate(own):
            moved = replace(thing, blend_from_thing=root_from_blend @ thing.blend_from_thing)
            scenes[-1].collection.objects.link(as_object(moved, number))
        stem = bpy.path.clean_name(name).lower()
        paths[name] = folder / f"{stem}.blend"
        if list(paths.values()).count(paths[name]) > 1:
            paths[name] = folder / f"{stem}-{len(paths)}.blend"
    for scene, path in zip(scenes, paths.values(), strict=True):
        _write(scene, path)
    return paths


def write_background(
    source: Path, scene_name: str | None, path: Path, without: Sequence[str], location: str | None
) -> None:
    """`location` names a new Empty at the 3D cursor. What is `without` would be in the pictures with no label."""
    scene = open_blend(source, scene_name)
    for thing in {thing for name in without if name in scene.objects for thing in _family(scene.objects[name])}:
        thing.animation_data_clear()
        thing.hide_render = True
    if location:
        if other := bpy.data.objects.get(location):
            other.name += " (old)"
        marker = bpy.data.objects.new(location, None)
        marker.location, marker.rotation_euler = scene.cursor.location, scene.cursor.matrix.to_euler()
        scene.collection.objects.link(marker)
    _write(scene, path)


def _family(root: Any) -> set[Any]:
    return {root, *root.children_recursive}


def _write(scene: Any, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    aside, scene[MAIN_SCENE] = path.with_suffix(".partial"), True
    bpy.data.libraries.write(str(aside), {scene}, path_remap="ABSOLUTE", compress=True)
    aside.replace(path)
