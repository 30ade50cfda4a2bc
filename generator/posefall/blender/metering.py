"""A light meter. Files come at any exposure, so each location's own light is measured once."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..geometry.color import LUMINANCE
from .engines import use_cycles
from .nodes import add_node
from .passes import render_passes
from .versions import emptied_node_tree

_WIDTH_M, _HEIGHT_M = 0.4, 0.08


def brightness_at(blend_from_locations: np.ndarray, things: Iterable[Any], world: Any, scratch: Path) -> list[float]:
    """The mean luminance of a level white plate just above each location."""
    scene = bpy.data.scenes.new("Posefall meter")
    use_cycles(scene, "cpu")
    scene.world, scene.cycles.samples, scene.render.use_persistent_data = world, 32, True
    scene.render.resolution_x = scene.render.resolution_y = 32
    mesh, white = bpy.data.meshes.new("Posefall plate"), bpy.data.materials.new("Posefall plate")
    mesh.from_pydata(np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * _WIDTH_M, [], [(0, 1, 2, 3)])
    tree = emptied_node_tree(white)
    add_node(tree, "OutputMaterial", {"Surface": add_node(tree, "BsdfDiffuse", {"Color": (1, 1, 1, 1)}).outputs[0]})
    mesh.materials.append(white)
    plate = bpy.data.objects.new("Posefall plate", mesh)
    plate.visible_diffuse = plate.visible_glossy = plate.visible_shadow = plate.visible_transmission = False
    scene.camera = camera = bpy.data.objects.new("Posefall meter", bpy.data.cameras.new("Posefall meter"))
    camera.data.type, camera.data.ortho_scale, camera.data.clip_start = "ORTHO", _WIDTH_M, 1e-4
    camera.parent, camera.location = plate, (0, 0, 0.005)
    for thing in (*things, plate, camera):
        scene.collection.objects.link(thing)
    readings = []
    for pose in blend_from_locations:
        plate.location = np.nan_to_num(pose[:3, 3]) + np.array([0, 0, _HEIGHT_M])
        readings.append(float((render_passes(scene, scratch)["Combined"][..., :3] @ LUMINANCE).mean()))
    return readings
