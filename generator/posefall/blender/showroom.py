"""A planned scene as a .blend for the add-on to show: staged as for rendering, with its drop on the timeline."""

import os
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from scipy.spatial.transform import Rotation

from ..geometry.camera import RigCamera
from ..geometry.color import LINEAR_FROM_BYTE
from ..plan.scene import Body, Scene, View
from .stage import Stage
from .versions import new_curve

BODY_INDEX = "posefall_body"
_LENS = ("lens", "shift_x", "shift_y")
_PICTURE = ("resolution_x", "resolution_y", "pixel_aspect_x", "pixel_aspect_y")


class Showroom:
    def __init__(self, scratch: Path) -> None:
        self._blender_scene = bpy.data.scenes.new("Posefall")
        self._blender_scene.view_settings.view_transform = "Standard"
        self._stage = Stage(self._blender_scene, scratch)

    def write(self, scene: Scene, moments: np.ndarray, frames: np.ndarray, fps: float, path: Path) -> None:
        """`moments` has the poses of the bodies that move, at each of `frames`. Textures go beside the file."""
        stage, own = self._stage, self._blender_scene
        stage.load(scene, light_only=False)
        stage.show(scene.views[0])
        for index, (body, thing) in enumerate(zip(scene.bodies, stage.objects, strict=True)):
            if thing:
                thing[BODY_INDEX], thing.hide_select = index, body.model is None
                _color_for_solid_view(thing, body)
        moving = zip(stage.objects, scene.blend_from_world @ moments.swapaxes(0, 1), strict=False)
        actions = [_animate(thing, poses, frames) for thing, poses in moving if len(frames) > 1]
        own.frame_start, own.frame_end = int(frames[0]), int(frames[-1])
        own.render.fps, own.render.fps_base = max(round(fps), 1), max(round(fps), 1) / fps
        # The stage deletes its files when it has no more use for them, and an undo may want them later.
        files = {image: image.filepath for image in bpy.data.images if image.filepath.startswith(str(stage.scratch))}
        for image, file in files.items():
            os.link(file, kept := path.with_name(Path(file).name))
            image.filepath_raw = str(kept)
        bpy.data.libraries.write(str(path), {own}, path_remap="ABSOLUTE")
        for image, file in files.items():
            image.filepath_raw = file
        bpy.data.batch_remove(actions)

    def camera_settings(self, view: View, member: RigCamera) -> dict[str, Any]:
        """What to set on the camera, its data and the scene's render settings, to look as that camera does."""
        own = self._blender_scene
        self._stage.look(member.camera.pinhole, view.world_from_rig @ member.rig_from_camera)
        return {
            "matrix": np.array(own.camera.matrix_world).tolist(),
            "data": {name: getattr(own.camera.data, name) for name in _LENS},
            "render": {name: getattr(own.render, name) for name in _PICTURE},
        }


def _color_for_solid_view(thing: Any, body: Body) -> None:
    """That view shows a material's active picture, or else one colour."""
    for index, (slot, look) in enumerate(zip(thing.material_slots, body.materials, strict=True)):
        color, nodes = np.array(look.color or (1.0, 1.0, 1.0)), slot.material.node_tree.nodes
        if look.vertex_colors:
            color = color * LINEAR_FROM_BYTE[body.mesh.colors[body.mesh.material_faces(index), 0]].mean(axis=0)
        slot.material.diffuse_color, slot.material.metallic = (*color, 1), look.without_finish_map().metallic / 2
        nodes.active = next((node for node in nodes if node.type == "TEX_IMAGE"), None)


def _animate(thing: Any, poses: np.ndarray, frames: np.ndarray) -> Any:
    turns = np.roll(Rotation.from_matrix(poses[:, :3, :3]).as_quat(), 1, axis=1)
    # Of a turn's two quaternions, the one nearer to the last, or it would go the long way round.
    turns[1:] *= np.cumprod(np.where((turns[1:] * turns[:-1]).sum(axis=1) < 0, -1, 1))[:, None]
    thing.rotation_mode = "QUATERNION"
    thing.animation_data_create().action = action = bpy.data.actions.new("Posefall drop")
    for name, values in (("location", poses[:, :3, 3]), ("rotation_quaternion", turns)):
        for index, column in enumerate(values.T):
            curve = new_curve(thing, name, index)
            curve.keyframe_points.add(len(frames))
            curve.keyframe_points.foreach_set("co", np.column_stack([frames, column]).ravel())
            curve.update()
    return action
