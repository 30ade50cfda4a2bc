"""Builds a planned scene inside a Blender scene, and takes it out again without a trace."""

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from PIL import Image

from ..geometry.camera import NEAR_M, Camera
from ..geometry.poses import rigid
from ..plan.scene import Body, Scene, View
from .lights import make_lamp, make_panel, make_world
from .meshes import make_mesh
from .shaders import make_material

_OPENCV_FROM_BLENDER_CAMERA = np.diag([1.0, -1.0, -1.0, 1.0])
_SENSOR_MM = 100.0


class Stage:
    """An environment stays where its file has it, since its sky and textures may depend on that; all else moves."""

    def __init__(self, blender_scene: Any, scratch: Path) -> None:
        self.blender_scene = blender_scene
        self.objects: list[Any] = []  # one for each body, and None for those that are the environment's own
        self.scratch, self._files = scratch, itertools.count()
        self._made: list[Any] = []
        self._lamps: list[Any] = []
        self._library: Any = None
        # Blender's meshes and images, with what each was made from, by its id. The next scene takes over what it can.
        self._copies: dict[int, tuple[object, Any]] = {}
        self._spare: dict[int, tuple[object, Any]] = {}
        self._shown = np.empty((0, 4, 4))
        self._blender_from_world = np.eye(4)

    def load(self, scene: Scene, light_only: bool) -> None:
        """`light_only` is as for `make_material`, and leaves shiny bodies as they are."""
        self._spare, self._copies = self._copies, {}
        self._remove_scene()
        self._blender_from_world = scene.blend_from_world
        mirrors = any(body.shiny and body.model for body in scene.bodies)
        self.objects = [None if body.native else self._add_body(body, light_only, mirrors) for body in scene.bodies]
        self._remove_spares()
        self._shown = np.full((len(self.objects), 4, 4), np.nan)
        own_world = self._link_environment(scene.location.environment.library) if scene.location else None
        if scene.lighting.own_stops is None:
            self._made += (made := make_world(scene.lighting))
        self.blender_scene.world = made[0] if scene.lighting.own_stops is None else own_world
        self._lamps = [make_lamp(lamp) for lamp in scene.lighting.lamps]
        self._lamps += [make_panel(scene.lighting.panel)] if scene.lighting.panel else []
        for thing in self._lamps:
            self._place(thing, rigid(translation=thing.location))
        camera = bpy.data.objects.new("Posefall camera", bpy.data.cameras.new("Posefall camera"))
        for thing in (*self._lamps, camera):
            self.add(thing, thing.data)
        self.blender_scene.camera = camera
        reach_m = max((np.abs(body.mesh.bounds).max() for body in scene.bodies), default=0)
        reach_m += max(np.abs((self._blender_from_world @ view.world_from_rig)[:3, 3]).max() for view in scene.views)
        camera.data.clip_start, camera.data.clip_end = NEAR_M, max(8 * reach_m, 10)
        camera.data.sensor_fit, camera.data.sensor_width = "HORIZONTAL", _SENSOR_MM

    def add(self, thing: Any, *its_data: Any) -> Any:
        """An object that goes when the scene does."""
        self.blender_scene.collection.objects.link(thing)
        self._made += [thing, *its_data]
        return thing

    def hide_lamps(self) -> None:
        for thing in self._lamps:
            thing.hide_render = True

    def show(self, view: View) -> None:
        # Touching an object that has not moved would make Cycles rebuild what it keeps between frames.
        for index in np.flatnonzero((view.world_from_bodies != self._shown).any(axis=(1, 2))):
            if self.objects[index]:
                self._place(self.objects[index], view.world_from_bodies[index])
        self._shown = view.world_from_bodies

    def look(self, camera: Camera, world_from_camera: np.ndarray) -> None:
        lens, pixel_height = self.blender_scene.camera.data, camera.fx / camera.fy
        self._aim(camera.width, camera.height, pixel_height, world_from_camera)
        lens.lens = _SENSOR_MM * camera.fx / camera.width
        lens.shift_x = ((camera.width - 1) / 2 - camera.cx) / camera.width
        lens.shift_y = (camera.cy - (camera.height - 1) / 2) * pixel_height / camera.width

    def look_parallel(
        self, width_px: int, height_px: int, width_m: float, world_from_camera: np.ndarray, far_m: float | None = None
    ) -> None:
        lens = self.blender_scene.camera.data
        self._aim(width_px, height_px, 1, world_from_camera)
        lens.type, lens.ortho_scale, lens.clip_start = "ORTHO", width_m, width_m / width_px
        lens.clip_end = far_m or lens.clip_end

    def clear(self) -> None:
        self._spare, self._copies = self._copies, {}
        self._remove_scene()
        self._remove_spares()

    def _aim(self, width_px: int, height_px: int, pixel_height: float, world_from_camera: np.ndarray) -> None:
        render = self.blender_scene.render
        render.resolution_x, render.resolution_y, render.resolution_percentage = width_px, height_px, 100
        render.pixel_aspect_x, render.pixel_aspect_y = max(1 / pixel_height, 1), max(pixel_height, 1)
        self._place(self.blender_scene.camera, world_from_camera @ _OPENCV_FROM_BLENDER_CAMERA)

    def _place(self, thing: Any, world_from_thing: np.ndarray) -> None:
        thing.matrix_world = (self._blender_from_world @ world_from_thing).T.tolist()

    def _link_environment(self, path: Path) -> Any:
        """Returns its world. What is linked cannot be changed, and all goes when its library does."""
        bpy.context.preferences.filepaths.use_scripts_auto_execute = False
        with bpy.data.libraries.load(str(path), link=True) as (offered, taken):
            taken.scenes = offered.scenes
        (source,) = taken.scenes
        self._library = source.library
        for thing in source.objects:
            self.blender_scene.collection.objects.link(thing)
        return source.world

    def _remove_scene(self) -> None:
        bpy.data.batch_remove(self._made)
        if self._library:
            bpy.data.libraries.remove(self._library)
        self._made, self.objects, self._library = [], [], None

    def _remove_spares(self) -> None:
        blocks = [block for _, block in self._spare.values()]
        files = [Path(block.filepath) for block in blocks if isinstance(block, bpy.types.Image)]
        bpy.data.batch_remove(blocks)
        for file in files:
            file.unlink()
        self._spare = {}

    def _copy_of(self, source: object, make: Callable[[], Any]) -> Any:
        if id(source) not in self._copies:
            self._copies[id(source)] = self._spare.pop(id(source)) if id(source) in self._spare else (source, make())
        return self._copies[id(source)][1]

    def _add_body(self, body: Body, light_only: bool, mirrors: bool) -> Any:
        mesh = self._copy_of(body.mesh, lambda: make_mesh(body.mesh))
        thing = self.add(bpy.data.objects.new(body.model.name if body.model else "Posefall scenery", mesh))
        cycles = self.blender_scene.render.engine == "CYCLES"
        for slot, material in zip(thing.material_slots, body.materials, strict=True):
            slot.link = "OBJECT"
            slot.material = make_material(material, self._image_of, light_only and not body.shiny, cycles, mirrors)
            self._made.append(slot.material)
        return thing

    def _image_of(self, pixels: np.ndarray, srgb: bool) -> Any:
        def make() -> Any:
            # Through an uncompressed file, which Cycles reads without Blender holding a second copy.
            path = self.scratch / f"texture{next(self._files)}.tif"
            Image.fromarray(pixels).save(path)
            image = bpy.data.images.load(str(path))
            image.colorspace_settings.name = "sRGB" if srgb else "Non-Color"
            return image

        return self._copy_of(pixels, make)
