"""`layout.kind: replay`: each model at its true pose, over the real photograph."""

import numpy as np

from ..geometry.camera import RigCamera
from ..geometry.poses import rigid, transform
from ..geometry.viewpoint import rotation_from_angles
from ..recipe.schema import Recipe
from .assets import Assets
from .cast import dressed
from .lighting import choose_lighting
from .randomness import SceneSeed
from .scene import Backdrop, Photo, Scene, View

# Lights need to know where up is, and photographs of objects mostly look down at about this angle.
_ASSUMED_ELEVATION_DEG = 40


def replay_scene(recipe: Recipe, assets: Assets, split: str, scene_id: int, image_id: int) -> Scene:
    real, catalogue = assets.replayed[scene_id][image_id], assets.catalogue
    seed = SceneSeed(recipe.seed, f"{split} {scene_id}", image_id)
    items, rng = {item.obj_id: item for item in catalogue.items}, seed.generator("materials")
    bodies = tuple(
        dressed(items[obj_id].model, recipe.objects[items[obj_id].entry_index].material, obj_id, rng)
        for obj_id in real.obj_ids
    )
    centres = np.array(
        [
            transform(pose, items[i].model.centre_m)
            for i, pose in zip(real.obj_ids, real.camera_from_models, strict=True)
        ]
        or [np.array([0, 0, 1])]
    )
    turn = rotation_from_angles(0, _ASSUMED_ELEVATION_DEG, 0).T
    world_from_camera = rigid(turn, -turn @ centres.mean(axis=0))
    reach_m = np.linalg.norm(centres - centres.mean(axis=0), axis=1).max() + catalogue.typical_size_m
    view = View(
        (RigCamera("", real.camera, rigid()),),
        world_from_camera,
        world_from_camera @ real.camera_from_models,
        recipe.lights.exposure.draw(seed.generator("exposure")),
        Backdrop(Photo(real.photo)),
    )
    return Scene(
        seed.split, image_id, bodies, choose_lighting(recipe.lights, assets.hdris, reach_m, None, seed), (view,)
    )
