"""The maps that a recipe may ask for beside depth and masks."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..geometry.camera import RigCamera, pixel_rays
from ..labels.depth_sensor import sensed_depth_m
from ..labels.maps import disparity_px, faces_seen, model_points_m
from ..labels.masks import ViewLabels
from ..plan.randomness import SceneSeed
from ..plan.scene import Scene
from ..recipe.schema import Recipe
from .annotations import depth_levels
from .layout import CameraFiles
from .storage import write_array, write_png


class Shot(NamedTuple):
    scene: Scene
    view_index: int
    member: RigCamera
    meshes: list[tuple[np.ndarray, np.ndarray, np.ndarray]]
    labels: ViewLabels
    depth_scale: float


def write_extra_maps(recipe: Recipe, files: CameraFiles, image_id: int, shot: Shot) -> Iterator[Path]:
    for kind, array in _maps(recipe, shot):
        path = files.image(kind, image_id, ".png" if array.dtype == np.uint16 else ".npz")
        path.parent.mkdir(exist_ok=True)
        if path.suffix == ".png":
            write_png(path, array)
        else:
            write_array(path, kind, array)
        yield path


def _maps(recipe: Recipe, shot: Shot) -> Iterator[tuple[str, np.ndarray]]:
    camera, scene, depth_m, pair = shot.member.camera, shot.scene, shot.labels.depth_m, recipe.camera.stereo_pair
    if recipe.labels.coordinates:
        yield "coordinates", 1000 * model_points_m(camera, shot.labels, np.array([pose for *_, pose in shot.meshes]))
    if recipe.labels.disparity and shot.member.name in ("", "right"):
        yield "disparity", disparity_px(depth_m, pair[0].camera, pair[1].camera, pair[1].rig_from_camera[0, 3])
    if not (recipe.labels.normals or recipe.sensor.depth):
        return
    bodies, normals = faces_seen(camera, shot.meshes)
    if recipe.labels.normals:
        yield "normals", normals.astype(np.float16)
    if recipe.sensor.depth:
        rays = pixel_rays(camera)
        facing = -np.einsum("hwk,hwk->hw", normals, rays) / np.linalg.norm(rays, axis=2)
        is_glass = np.array([*(any(one.transmission > 0.5 for one in body.materials) for body in scene.bodies), False])
        rng = SceneSeed(recipe.seed, scene.split, scene.number).generator(f"depth {shot.view_index} {shot.member.name}")
        sensed_m = sensed_depth_m(depth_m, facing, is_glass[bodies], recipe.sensor.depth, rng)
        yield "depth_sensor", depth_levels(sensed_m, shot.depth_scale)
