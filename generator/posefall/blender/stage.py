"""Builds a planned scene inside a Blender scene, and takes it out again without a trace."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from PIL import Image

from ..geometry.camera import NEAR_M, Camera
from ..plan.scene import Body, Scene, View
from .lights import make_lamp, make_panel, make_world
from .meshes import make_mesh
from .shaders import make_material

_OPENCV_FROM_BLENDER_CAMERA = np.diag([1.0, -1.0, -1.0, 1.0])
_SENSOR_MM = 100.0


class Stage:
    def __init__(self, blender_scene: Any, scratch: Path) -> None:
        self.blender_scene = blender_scene
        self.objects: list[Any] = []  # one for each body
        self._scratch = scratch
        self._made: list[Any] = []
        self._images: dict[int, Any] = {}
        self._shown = np.empty((0, 4, 4))

    def load(self, scene: Scene, light_only: bool) -> None:
        """`light_only` is as for `make_material`, and leaves shiny bodies as they are."""
        self.clear()
        meshes = {mesh: self._own(make_mesh(mesh)) for mesh in dict.fromkeys(body.mesh for body in scene.bodies)}
        self.objects = [self._add_body(body, meshes[body.mesh], light_only) for body in scene.bodies]
        self._shown = np.full((len(self.objects), 4, 4), np.nan)
        world, *images = make_world(scene.lighting)
        self._made += [world, *images]
        self.blender_scene.world = world
        lights = [make_lamp(lamp) for lamp in scene.lighting.lamps]
        lights += [make_panel(scene.lighting.panel)] if scene.lighting.panel else []
        camera = bpy.data.objects.new("Posefall camera", bpy.data.cameras.new("Posefall camera"))
        for thing in (*lights, camera):
            self._link(thing)
            self._own(thing.data)
        self.blender_scene.camera = camera
        reach_m = max((np.abs(body.mesh.bounds).max() for body in scene.bodies), default=0)
        reach_m += max(np.abs(view.world_from_rig[:3, 3]).max() for view in scene.views)
        camera.data.clip_start, camera.data.clip_end = NEAR_M, max(8 * reach_m, 10)
        camera.data.sensor_fit, camera.data.sensor_width = "HORIZONTAL", _SENSOR_MM

    def show(self, view: View) -> None:
        # Touching an object that has not moved would make Cycles rebuild what it keeps between frames.
        for index in np.flatnonzero((view.world_from_bodies != self._shown).any(axis=(1, 2))):
            self.objects[index].matrix_world = view.world_from_bodies[index].T.tolist()
        self._shown = view.world_from_bodies

    def look(self, camera: Camera, world_from_camera: np.ndarray) -> None:
        render, thing = self.blender_scene.render, self.blender_scene.camera
        render.resolution_x, render.resolution_y, render.resolution_percentage = camera.width, camera.height, 100
        pixel_height = camera.fx / camera.fy
        render.pixel_aspect_x, render.pixel_aspect_y = max(1 / pixel_height, 1), max(pixel_height, 1)
        thing.data.lens = _SENSOR_MM * camera.fx / camera.width
        thing.data.shift_x = ((camera.width - 1) / 2 - camera.cx) / camera.width
        thing.data.shift_y = (camera.cy - (camera.height - 1) / 2) * pixel_height / camera.width
        thing.matrix_world = (world_from_camera @ _OPENCV_FROM_BLENDER_CAMERA).T.tolist()

    def clear(self) -> None:
        files = [Path(image.filepath) for image in self._images.values()]
        bpy.data.batch_remove(self._made)
        for file in files:
            file.unlink()
        self._made, self._images, self.objects = [], {}, []

    def _own(self, block: Any) -> Any:
        self._made.append(block)
        return block

    def _link(self, thing: Any) -> Any:
        self.blender_scene.collection.objects.link(thing)
        return self._own(thing)

    def _add_body(self, body: Body, mesh: Any, light_only: bool) -> Any:
        thing = self._link(bpy.data.objects.new(body.model.name if body.model else "Posefall scenery", mesh))
        cycles = self.blender_scene.render.engine == "CYCLES"
        for slot, material in zip(thing.material_slots, body.materials, strict=True):
            slot.link = "OBJECT"
            slot.material = self._own(make_material(material, self._image_of, light_only and not body.shiny, cycles))
        return thing

    def _image_of(self, pixels: np.ndarray, srgb: bool) -> Any:
        if id(pixels) not in self._images:
            # Through an uncompressed file, which Cycles reads without Blender holding a second copy.
            path = self._scratch / f"texture{len(self._images)}.tif"
            Image.fromarray(pixels).save(path)
            image = self._images[id(pixels)] = self._own(bpy.data.images.load(str(path)))
            image.colorspace_settings.name = "sRGB" if srgb else "Non-Color"
        return self._images[id(pixels)]
