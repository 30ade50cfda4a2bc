"""Traces the light for all the crops of a scene in one render, since a call to Blender costs more than a crop does."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ..geometry.camera import Camera
from ..geometry.poses import AXES, invert, rigid, rotation_about, transform
from ..geometry.viewpoint import rotation_from_angles
from ..labels.raster import lens_of
from ..labels.window import image_window
from ..models.material import PROBE_GREY
from ..picture.exposure import Exposure, Tiles
from ..picture.surfaces import NORMAL_ONE
from ..plan.scene import Scene
from .lights import make_sun, open_light
from .meshes import simplified
from .nodes import add_node
from .tracer import Shot, Tracer
from .versions import emptied_node_tree

_QUAD = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
_PORTAL_PASSES = ("position", "normal", "diffuse_direct", "diffuse_indirect")
_SHEET_PASSES = ("z", "normal", "diffuse_direct", "diffuse_color")
_MOST_SAMPLES = 16
_NOISY_BLUR_PX, _CLEAN_BLUR_PX = 1.0, 0.6
# EEVEE's sheet: how it is looked down on, the triangles of a copy, and the lens that stands for parallel rays.
_SHEET_ELEVATION_DEG = 60
_MOST_SHEET_TRIANGLES = 2000
_FAR_IN_DIAMETERS = 1000
_WIDEST_SPACING = 2.4
_GOLDEN_ANGLE_DEG = 137.508


class CropTracer(Tracer):
    def load(self, scene: Scene) -> None:
        (body,) = scene.bodies
        self._tiled = not self._asked_samples and not (self._cycles and body.shiny)
        if self._tiled and not self._cycles and not body.shiny:
            # Only light is taken from this render, and on a software driver triangles are what it costs.
            scene = replace(scene, bodies=(replace(body, mesh=simplified(body.mesh, _MOST_SHEET_TRIANGLES)),))
        super().load(scene)

    def batches(self, shots: Sequence[Shot]) -> Iterator[Sequence[Shot]]:
        yield from [shots] if self._tiled else ([shot] for shot in shots)

    def expose(self, batch: Sequence[Shot]) -> Sequence[Exposure | Tiles]:
        self._stage.show(self._scene.views[0])
        if not self._tiled:
            samples = self._plain_samples or self._quality.shiny_samples
            patches = [self._patch(shot, image_window(shot[1].camera), samples, False) for shot in batch]
            return [Exposure(None, [], [patch], self._cycles) for patch in patches]
        render = self._blender_scene.render
        render.use_border, render.film_transparent = False, True
        if not self._cycles:
            return self._sheet_of_copies(batch)
        # Shadows and bounced light are the same from everywhere, so a few of the crops will do for all.
        return [self._through_portals(batch[: self._quality.crop_tiles])] * len(batch)

    def _through_portals(self, batch: Sequence[Shot]) -> Tiles:
        """The camera faces a wall of tiles, each of which sends its rays on as those of one crop's own camera."""
        quality = self._quality.for_crops()
        cameras = [quality.light_camera(member.camera) for _, member in batch]
        poses = np.array([self._world_from_camera(shot) for shot in batch])
        columns, side_px = math.ceil(math.sqrt(len(batch))), cameras[0].width
        cells = np.array([divmod(k, columns)[::-1] for k in range(len(batch))])
        rows = int(cells[-1, 1]) + 1
        # The wall is out of the object's way, and as small as it, to be as precise.
        size_m = float(np.ptp(self._scene.bodies[0].mesh.bounds))
        world_from_wall = rigid(translation=(0, 0, 2 * max(math.hypot(*pose[:3, 3]) for pose in poses)))
        corners = np.dstack([(cells[:, None] + _QUAD - (columns / 2, rows / 2)), np.ones((len(batch), 4))]) * size_m
        rays = [one.unproject(_QUAD * side_px - 0.5) @ pose[:3, :3].T for one, pose in zip(cameras, poses, strict=True)]
        origins = np.repeat([pose[:3, 3] for pose in poses], 4, axis=0)
        self._stage.add(*_portal_wall(transform(world_from_wall, corners), origins, np.array(rays)))
        self._stage.look_parallel(columns * side_px, rows * side_px, columns * size_m, world_from_wall)
        samples = min(round(quality.crop_tiles / len(batch)), _MOST_SAMPLES)
        passes = _cut_up(self._render(batch[0], samples, True, _PORTAL_PASSES), cells * side_px, side_px)
        hit, light = passes["Combined"][..., 3] > 0, open_light(self._scene.lighting)
        depth_m = np.einsum("nhwk,nk->nhw", passes["Position"] - poses[:, None, None, :3, 3], poses[:, :3, 2]) * hit
        # The same samples again with nothing in their way. Where nothing was, the noise of the two cancels.
        thing, cycles = self._stage.objects[0], self._blender_scene.cycles
        thing.visible_shadow = thing.visible_diffuse = thing.visible_glossy = False
        bounces, cycles.max_bounces = cycles.max_bounces, 0
        unshaded = _cut_up(self._render(batch[0], samples, True, _PORTAL_PASSES), cells * side_px, side_px)[
            "Diffuse Direct"
        ]
        cycles.max_bounces = bounces
        direct = passes["Diffuse Direct"]
        values = np.concatenate(
            [direct + passes["Diffuse Indirect"], unshaded, direct.sum(axis=3, keepdims=True)], axis=3
        )
        own_normals = _normal_bytes(passes["Normal"], poses[:, :3, :3])
        lenses, tile_from_world = np.array([*map(lens_of, cameras)], np.float32), np.array([*map(invert, poses)])
        return Tiles(quality, lenses, tile_from_world, depth_m.astype("f4"), own_normals, values, _NOISY_BLUR_PX, light)

    def _sheet_of_copies(self, batch: Sequence[Shot]) -> list[Tiles]:
        """EEVEE has no portals, so it draws a copy for each crop, in parallel rays along that crop's axis.

        The copies lie in a level plane, too far apart to shade each other, and each is rolled to meet the light anew.
        """
        quality, scene = self._quality.for_crops(), self._scene
        mesh = scene.bodies[0].mesh
        centre = mesh.bounds.mean(axis=0)
        width_m = 2.05 * float(np.linalg.norm(mesh.vertices - centre, axis=1).max())
        side_px = quality.light_camera(batch[0][1].camera).width
        lowest = min((lamp.position_m[2] / math.hypot(*lamp.position_m) for lamp in scene.lighting.lamps), default=1)
        spacing, slope = min(1 / lowest, _WIDEST_SPACING), math.sin(math.radians(_SHEET_ELEVATION_DEG))
        step_px = np.ceil(side_px * np.array([spacing, max(spacing * slope, 1)])).astype(int)
        columns = math.ceil(math.sqrt(len(batch)))
        corners_px = np.array([divmod(k, columns)[::-1] for k in range(len(batch))]) * step_px
        size_px, pixel_m = corners_px.max(axis=0) + side_px, width_m / side_px
        turn = rotation_from_angles(0, _SHEET_ELEVATION_DEG, 0).T
        back_m = size_px[1] * pixel_m + width_m
        world_from_sheet = rigid(turn, -back_m * turn[:, 2])

        focal, far_m = _FAR_IN_DIAMETERS * side_px, _FAR_IN_DIAMETERS * width_m
        camera = Camera(side_px, side_px, focal, focal, (side_px - 1) / 2, (side_px - 1) / 2)
        world_from_model, poses, offsets_m = scene.views[0].world_from_bodies[0], [], []
        self._stage.hide_lamps()
        for lamp in scene.lighting.lamps:
            self._stage.add(sun := make_sun(lamp), sun.data)
        for k, (shot, corner_px) in enumerate(zip(batch, corners_px, strict=True)):
            rolled = (
                rotation_about(AXES["z"], k * _GOLDEN_ANGLE_DEG)
                @ (invert(self._world_from_camera(shot)) @ world_from_model)[:3, :3]
            )
            x, y = (corner_px + (side_px - size_px) / 2) * pixel_m
            z = back_m - y * turn[2, 1] / turn[2, 2]
            copy = self._stage.objects[0].copy() if k else self._stage.objects[0]
            copy.matrix_world = (world_from_sheet @ rigid(rolled, (x, y, z) - rolled @ centre)).T.tolist()
            if k:
                self._stage.add(copy)
            poses.append(rigid(rolled, (0, 0, far_m) - rolled @ centre) @ invert(world_from_model))
            offsets_m.append(far_m - z)
        self._stage.look_parallel(int(size_px[0]), int(size_px[1]), size_px[0] * pixel_m, world_from_sheet, 2 * back_m)
        passes = _cut_up(self._render(batch[0], quality.eevee_samples, True, _SHEET_PASSES), corners_px, side_px)
        depth_m = (passes["Depth"][..., 0] + np.array(offsets_m, "f4")[:, None, None]) * (
            passes["Combined"][..., 3] > 0.5
        )
        # EEVEE saw a matte body in grey, and a shiny one as it is.
        diffuse = passes["Diffuse Direct"] * passes["Diffuse Color"] * (not scene.bodies[0].shiny)
        values = np.concatenate(
            [diffuse / PROBE_GREY, np.maximum(passes["Combined"][..., :3] - diffuse, 0), 0 * diffuse[..., :1]], axis=3
        )
        normals, lens = _normal_bytes(passes["Normal"], turn[None]), np.array([lens_of(camera)], np.float32)
        return [
            Tiles(
                quality,
                lens,
                pose[None],
                depth_m[k : k + 1],
                normals[k : k + 1],
                values[k : k + 1],
                _CLEAN_BLUR_PX,
                None,
            )
            for k, pose in enumerate(poses)
        ]


def _cut_up(passes: dict[str, np.ndarray], corners_px: np.ndarray, side_px: int) -> dict[str, np.ndarray]:
    return {
        name: np.array([image[y : y + side_px, x : x + side_px] for x, y in corners_px])
        for name, image in passes.items()
    }


def _normal_bytes(normals: np.ndarray, world_from_tiles: np.ndarray) -> np.ndarray:
    return (normals @ (world_from_tiles[:, None] * NORMAL_ONE).astype(np.float32)).astype(np.int8)


def _portal_wall(corners: np.ndarray, origins: np.ndarray, directions: np.ndarray) -> tuple[Any, Any, Any]:
    """An object, its mesh and its material. A direction that varies evenly across a tile is a pinhole's."""
    mesh, material = bpy.data.meshes.new("Posefall portals"), bpy.data.materials.new("Posefall portals")
    mesh.from_pydata(corners.reshape(-1, 3), [], np.arange(corners.size // 3).reshape(-1, 4).tolist())
    tree, inputs = emptied_node_tree(material), dict[str | int, Any]()
    for name, values in (("Position", origins), ("Direction", directions)):
        attribute = mesh.attributes.new(f"portal {name}", "FLOAT_VECTOR", "POINT")
        attribute.data.foreach_set("vector", values.astype(np.float32).ravel())
        inputs[name] = add_node(tree, "Attribute", attribute_name=f"portal {name}").outputs["Vector"]
    add_node(tree, "OutputMaterial", {"Surface": add_node(tree, "BsdfRayPortal", inputs).outputs[0]})
    mesh.materials.append(material)
    wall = bpy.data.objects.new("Posefall portals", mesh)
    wall.visible_diffuse = wall.visible_glossy = wall.visible_shadow = wall.visible_transmission = False
    return wall, mesh, material
