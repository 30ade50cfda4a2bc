"""Has Blender trace what a picture needs: a little light for matte surfaces, and full samples for shiny ones."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np

from ..geometry.camera import RigCamera
from ..geometry.poses import invert
from ..labels.raster import covered_window, projected
from ..labels.window import Window, image_window
from ..picture.exposure import Exposure, Light, Patch, Tiles
from ..picture.quality import QUALITIES, SAMPLES_PER_SIDE
from ..picture.surfaces import NORMAL_ONE
from ..plan.scene import Scene
from ..recipe.schema import Renderer
from .engines import use_cycles, use_eevee
from .passes import render_passes
from .stage import Stage

# A view's index, and which camera of the rig.
Shot = tuple[int, RigCamera]

_LIGHT_PASSES = ("z", "normal", "diffuse_direct", "diffuse_indirect", "diffuse_color")
# The widths of the pixel filter: Blender's usual one, and its narrowest, which puts every ray through the centre.
_FILTER_PX, _POINT_PX = 1.5, 0.01
_PATCH_MARGIN_PX = 4
_BRIGHTEST = 1000
_EEVEE_PLAIN_FACTOR = 4


class Tracer:
    def __init__(self, renderer: Renderer, scratch: Path, threads: int, gpus: slice = slice(None)) -> None:
        self._cycles, self._asked_samples, self._scratch = renderer.engine == "cycles", renderer.samples, scratch
        self._quality = QUALITIES[renderer.quality]
        self._blender_scene = scene = bpy.data.scenes.new("Posefall")
        self._stage = Stage(scene, scratch)
        scene.render.threads_mode, scene.render.threads = "FIXED", threads
        if self._cycles:
            self.description = f"Cycles on {use_cycles(scene, renderer.device, gpus)}"
        else:
            self.description = f"EEVEE on {use_eevee(scene)}"
            # EEVEE's cost is mostly per call, and it does the shiny bodies in this one too.
            self._quality = replace(self._quality, pitch=SAMPLES_PER_SIDE)

    def load(self, scene: Scene) -> None:
        self._scene, self._plain_samples = scene, self._asked_samples
        if not self._cycles and any(body.native for body in scene.bodies):
            # Only Blender knows their colours, and EEVEE cannot draw them apart from the rest.
            self._plain_samples = self._plain_samples or _EEVEE_PLAIN_FACTOR * self._quality.eevee_samples
        # What Cycles keeps from the last scene decides the order of the lamps, and with it the noise. This drops it.
        self._blender_scene.render.use_persistent_data = False
        self._blender_scene.render.use_persistent_data = self._cycles
        self._stage.load(scene, light_only=self._plain_samples is None)

    def batches(self, shots: Sequence[Shot]) -> Iterator[Sequence[Shot]]:
        """Runs of shots that can share their light, of about equal length."""
        most = min(self._quality.most_sharing(member.camera.pinhole) for _, member in shots)
        most = most if self._cycles and not self._plain_samples else 1
        poses = [self._scene.views[index].world_from_bodies for index, _ in shots]
        moves = [k for k in range(1, len(shots)) if not np.array_equal(poses[k], poses[k - 1])]
        for still in np.split(np.arange(len(shots)), moves):
            for batch in np.array_split(still, -(-len(still) // most)):
                yield shots[batch[0] : batch[-1] + 1]

    def expose(self, batch: Sequence[Shot]) -> Sequence[Exposure | Tiles]:
        self._stage.show(self._scene.views[batch[0][0]])
        if self._plain_samples:
            whole = [
                self._patch(shot, image_window(shot[1].camera.pinhole), self._plain_samples, False) for shot in batch
            ]
            return [Exposure(None, [], [patch], self._cycles) for patch in whole]
        samples = self._quality.light_samples(len(batch)) if self._cycles else self._quality.eevee_samples
        is_mixed = self._cycles and any(body.shiny for body in self._scene.bodies)
        if is_mixed:
            self._hold_out(shiny=True)
        lights = [self._light(shot, samples) for shot in batch]
        patches: list[list[Patch]] = [[] for _ in batch]
        windows: list[list[Window]] = []
        if is_mixed:
            windows = [self._shiny_windows(shot, light) for shot, light in zip(batch, lights, strict=True)]
        if any(windows):
            self._hold_out(shiny=False)
            patches = [
                [self._patch(shot, window, self._quality.shiny_samples, True) for window in own]
                for shot, own in zip(batch, windows, strict=True)
            ]
        return [
            Exposure(light, [other for other in lights if other is not light], own, self._cycles)
            for light, own in zip(lights, patches, strict=True)
        ]

    def _world_from_camera(self, shot: Shot) -> np.ndarray:
        return self._scene.views[shot[0]].world_from_rig @ shot[1].rig_from_camera

    def _render(
        self, shot: Shot, samples: int, light: bool, passes: Sequence[str] = _LIGHT_PASSES
    ) -> dict[str, np.ndarray]:
        scene, layer = self._blender_scene, self._blender_scene.view_layers[0]
        for name in passes:
            setattr(layer, f"use_pass_{name}", light)
        layer.cycles.denoising_store_passes = not light
        scene.cycles.filter_width = scene.render.filter_size = _POINT_PX if light else _FILTER_PX
        scene.cycles.samples = scene.eevee.taa_render_samples = samples
        # In a window, held-out and even pixels stop early, and metal's second bounce is never left to chance.
        scene.cycles.use_adaptive_sampling = is_window = scene.render.use_border
        scene.cycles.adaptive_threshold, scene.cycles.min_light_bounces = 1 / samples, int(is_window)
        scene.cycles.seed = (
            zlib.crc32(f"{self._scene.split} {self._scene.number} {shot[0]} {shot[1].name}".encode()) >> 1
        )
        # With persistent data, Cycles otherwise misses these changes.
        scene.update_tag()
        return render_passes(scene, self._scratch)

    def _light(self, shot: Shot, samples: int) -> Light:
        render = self._blender_scene.render
        render.use_border = render.film_transparent = False
        camera = self._quality.light_camera(shot[1].camera.pinhole)
        self._stage.look(camera, self._world_from_camera(shot))
        passes = self._render(shot, samples, light=True)
        depth_m = passes["Depth"][..., 0]
        diffuse = passes["Diffuse Direct"] + passes.get("Diffuse Indirect", 0)
        rest = passes["Combined"][..., :3] - diffuse * passes["Diffuse Color"]
        return Light(
            camera,
            self._world_from_camera(shot),
            self._quality,
            np.where(depth_m < 0.999 * self._blender_scene.camera.data.clip_end, depth_m, 0),
            (passes["Normal"] * NORMAL_ONE).astype(np.int8),
            diffuse,
            (passes["Diffuse Color"] @ np.full(3, 1 / 3, np.float32)).astype(np.float16),
            np.clip(rest, 0, _BRIGHTEST).astype(np.float16),
        )

    def _patch(self, shot: Shot, window: Window, samples: int, held_out: bool) -> Patch:
        render, camera = self._blender_scene.render, shot[1].camera.pinhole
        over_photo = self._scene.views[shot[0]].backdrop is not None
        render.film_transparent = held_out or over_photo
        self._blender_scene.cycles.film_transparent_glass = over_photo
        render.use_border = render.use_crop_to_border = held_out
        # Blender counts from the bottom and truncates, so each edge goes a quarter of a pixel past its line.
        render.border_min_x, render.border_max_x = ((x + 0.25) / camera.width for x in (window.left, window.right))
        render.border_min_y, render.border_max_y = (1 - (y - 0.25) / camera.height for y in (window.bottom, window.top))
        self._stage.look(camera, self._world_from_camera(shot))
        passes = self._render(shot, samples, light=False)
        guides = (passes["Denoising Albedo"], passes["Denoising Normal"]) if self._cycles else None
        return Patch(window, passes["Combined"], guides, samples)

    def _hold_out(self, shiny: bool) -> None:
        """The camera's rays end at once on a held-out body, though it still shows in reflections and casts shadows."""
        for body, thing in zip(self._scene.bodies, self._stage.objects, strict=True):
            if thing and thing.is_holdout != (body.shiny == shiny):
                thing.is_holdout = body.shiny == shiny

    def _shiny_windows(self, shot: Shot, light: Light) -> list[Window]:
        """Disjoint rectangles that hold all shiny bodies, but for those that are wholly behind something."""
        camera = shot[1].camera.pinhole
        image, poses = (
            image_window(camera),
            invert(self._world_from_camera(shot)) @ self._scene.views[shot[0]].world_from_bodies,
        )
        windows: list[Window] = []
        for body, pose in zip(self._scene.bodies, poses, strict=True):
            points = projected(camera, body.mesh.vertices, pose) if body.shiny else None
            if points is None or not min((window := covered_window(points, image)).shape):
                continue
            window = window.grown(_PATCH_MARGIN_PX).clipped(image)
            left, top, right, bottom = (edge * light.camera.width // camera.width for edge in window)
            depths_m = light.depth_m[top : bottom + 1, left : right + 1]
            if not depths_m.size or depths_m.min() == 0 or depths_m.max() > 0.99 * points[:, 2].min():
                while met := next((other for other in windows if min(other.clipped(window).shape)), None):
                    windows.remove(met)
                    window = window.joined(met)
                windows.append(window)
        return windows
