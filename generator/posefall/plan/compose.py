"""The whole plan of one scene: cast, layout, cameras, surroundings, light."""

import numpy as np

from ..recipe.schema import Recipe
from .assets import Assets
from .cameras import eyes, place_rig
from .cast import choose_cast
from .layouts import Physics, arrange
from .lighting import choose_lighting
from .randomness import SceneSeed
from .scene import Scene, View
from .surroundings import build_scenery, choose_backdrop


def compose_scene(recipe: Recipe, assets: Assets, split: str, number: int, physics: Physics) -> Scene:
    seed = SceneSeed(recipe.seed, split, number)
    cast = choose_cast(recipe, assets.catalogue, seed)
    models = [body.model for body in cast if body.model]
    moments = arrange(recipe, models, seed, physics)

    rng = seed.generator("background")
    choice = int(rng.integers(len(recipe.background)))
    background = recipe.background[choice]
    labelled = sum(body.obj_id is not None for body in cast)
    rigs = place_rig(recipe.camera, models, labelled, moments, background.kind != "photo", seed.generator("cameras"))

    # The upper corner of a box about the origin that holds each object throughout.
    typical_size_m = assets.catalogue.typical_size_m
    extents_m = np.array(
        [
            np.abs(moments[:, k, :3] @ (*model.centre_m, 1)).max(axis=0) + model.diagonal_m / 2
            for k, model in enumerate(models)
        ]
        or [np.full(3, typical_size_m)]
    )
    occupied_m = np.concatenate([extents_m, *(eyes(recipe.camera, rig) for rig in rigs)])
    scenery = build_scenery(background, assets.textures[choice], occupied_m, typical_size_m, rng)
    room = scenery[-1].mesh.bounds if background.kind == "room" else None
    lighting = choose_lighting(recipe.lights, assets.hdris, extents_m.max(), room, seed)

    exposures, backdrops = seed.generator("exposure"), seed.generator("backdrops")
    fixed = np.broadcast_to(np.eye(4), (len(scenery), 4, 4))
    views = tuple(
        View(
            rig,
            np.concatenate([poses, fixed]),
            recipe.lights.exposure.draw(exposures),
            choose_backdrop(assets.photos[choice], backdrops),
        )
        for rig, poses in zip(rigs, moments, strict=True)
    )
    return Scene(split, number, (*cast, *scenery), lighting, views)
