"""The whole plan of one scene: cast, layout, cameras, surroundings, light."""

from dataclasses import replace

import numpy as np

from ..geometry.poses import invert
from ..recipe.scenery import Lights
from ..recipe.schema import Recipe
from .assets import Assets
from .cameras import eyes, place_rig
from .cast import choose_cast, dressed
from .layouts import Physics, arrange
from .lighting import choose_lighting, in_own_light
from .randomness import SceneSeed
from .scene import Scene, View
from .surroundings import build_scenery, choose_backdrop, environment_bodies
from .terrain import terrain_at

# A location with less light of its own than this is unlit.
_DARK = 1e-4


def compose_scene(recipe: Recipe, assets: Assets, split: str, number: int, physics: Physics) -> Scene:
    seed, typical_size_m = SceneSeed(recipe.seed, split, number), assets.catalogue.typical_size_m
    setting = assets.schedule.setting(split, number, len(assets.catalogue.items) if recipe.layout.mix == "same" else 1)
    background, location = recipe.background[setting.background], setting.location
    container = assets.catalogue.container
    terrain = terrain_at(location, container, typical_size_m)

    cast = choose_cast(recipe, assets.catalogue, seed)
    models = [body.model for body in cast if body.model]
    moments = arrange(recipe, models, seed, physics, terrain)
    labelled, has_floor = sum(body.obj_id is not None for body in cast), background.kind in ("room", "ground")
    rigs = place_rig(recipe.camera, models, labelled, moments, has_floor, terrain, seed.generator("cameras"))

    # The upper corner of a box about the origin that holds each object throughout.
    extents_m = np.array(
        [
            np.abs(moments[:, k, :3] @ (*model.centre_m, 1)).max(axis=0) + model.diagonal_m / 2
            for k, model in enumerate(models)
        ]
        + [container.bounds_m[1] if container else np.full(3, 0 if models else typical_size_m)]
    )
    rng = seed.generator("background")
    if location:
        scenery, world_from_scenery = environment_bodies(location.environment), invert(location.blend_from_world)
    else:
        occupied_m = np.concatenate([extents_m, *(eyes(recipe.camera, rig) for rig in rigs)])
        scenery = build_scenery(background, assets.textures[setting.background], occupied_m, typical_size_m, rng)
        world_from_scenery = np.eye(4)
    room = scenery[-1].mesh.bounds if background.kind == "room" else terrain_at(location, None, typical_size_m)
    lighting = choose_lighting(recipe.lights, assets.hdris, extents_m.max(), room, seed)
    if location and location.brightness > _DARK:
        lighting = in_own_light(lighting, location.brightness, background.light.draw(rng))
    elif location and not lighting.lamps:
        # The sky may not reach it.
        lighting = replace(lighting, lamps=choose_lighting(Lights(), [], extents_m.max(), room, seed).lamps)

    exposures, backdrops = seed.generator("exposure"), seed.generator("backdrops")
    fixed = np.broadcast_to(world_from_scenery, (len(scenery), 4, 4))
    if container and recipe.layout.container:
        body = dressed(container, recipe.layout.container.material, None, seed.generator("container"))
        scenery, fixed = [body, *scenery], np.concatenate([[np.eye(4)], fixed])
    views = tuple(
        View(
            tuple(recipe.camera.members),
            rig,
            np.concatenate([poses, fixed]),
            recipe.lights.exposure.draw(exposures) + (lighting.own_stops or 0),
            choose_backdrop(assets.photos[setting.background], backdrops),
        )
        for rig, poses in zip(rigs, moments, strict=True)
    )
    return Scene(split, number, (*cast, *scenery), lighting, views, location)
