"""Starting poses without overlap."""

from collections.abc import Sequence

import numpy as np

from ..geometry.convex import distance
from ..geometry.poses import AXES, random_rotation, rigid, rotation_about, rotation_onto_z, transform
from ..models.collision import colliders_of
from ..models.model import Model
from ..recipe.scenery import Layout
from .resting import NotAtRest
from .terrain import Terrain

_TRIES_BEFORE_GROWING = 12
_MOST_TRIES_ON_TERRAIN = 600
# The fitted spawn radius, in mean object radii per square root of the count.
_ROOM_PER_OBJECT = {"drop": 0.6, "upright": 0.9, "scatter": 1.0}


def _radii(models: Sequence[Model]) -> np.ndarray:
    return np.array([collider.radius_m + 2 * collider.tolerance_m for collider in colliders_of(models)])


def spawn_size(layout: Layout, models: Sequence[Model], rng: np.random.Generator) -> tuple[float, float]:
    """The cylinder's radius and height, before it grows."""
    spawn, mean_m = layout.spawn, _radii(models).mean()
    fitted_m = _ROOM_PER_OBJECT[layout.kind] * mean_m * (len(models) - 0.75) ** 0.5
    return spawn.radius.draw(rng) if spawn.radius else fitted_m, spawn.height.draw(rng) if spawn.height else 3 * mean_m


def place(
    layout: Layout,
    models: Sequence[Model],
    terrain: Terrain | None,
    rng: np.random.Generator,
    staying: dict[int, np.ndarray] | None = None,
) -> np.ndarray:
    """`world_from_model` for each, but for those that are `staying` where they are.

    Where they do not fit the volume grows upward; or outward, for `upright` and where terrain is in the way.
    """
    colliders = colliders_of(models)
    radii = _radii(models)
    spawn, upright = layout.spawn, layout.kind == "upright"
    radius_m, height_m = spawn_size(layout, models, rng)
    poses = np.empty((len(models), 4, 4))
    centres = np.full((len(models), 3), np.inf)
    hulls: dict[int, np.ndarray] = {}
    for index, pose in (staying or {}).items():
        poses[index], hulls[index] = pose, transform(pose, colliders[index].points)
        centres[index] = transform(pose, colliders[index].centre_of_mass)
    # Shuffled, so that distractors do not always land on top.
    for index in rng.permutation(len(models)).tolist():
        model, collider = models[index], colliders[index]
        tries, hemmed_in = 0, False
        while index not in hulls:
            if terrain and tries > _MOST_TRIES_ON_TERRAIN:
                raise NotAtRest(f"{model.name} found no room")
            if upright:
                rotation = rotation_about(AXES["z"], rng.uniform(0, 360)) @ rotation_onto_z(AXES[model.up])
            else:
                rotation = random_rotation(rng)
            turned = rigid(rotation, -rotation @ collider.centre_of_mass)
            reach, angle = radius_m * rng.random() ** 0.5, rng.uniform(0, 2 * np.pi)
            spot, bottom_m = np.array([reach * np.cos(angle), reach * np.sin(angle)]), 0.0
            if terrain and terrain.hollow and not spawn.radius:
                spot, bottom_m = terrain.hollow.spot(collider.radius_m, rng)
            if upright:
                level = -transform(turned, model.mesh.vertices)[:, 2].min()
            else:
                lowest = transform(turned, collider.points)[:, 2].min() - 2 * collider.tolerance_m
                level = rng.uniform(-lowest, max(-lowest, height_m))
            centre = np.array([*spot, bottom_m + level])
            pose = rigid(translation=centre) @ turned
            if terrain and upright:
                pose = terrain.stood(collider, pose)
                centre = transform(pose, collider.centre_of_mass)
            hull = transform(pose, collider.points)
            near = np.flatnonzero(np.linalg.norm(centres - centre, axis=1) < radii + radii[index])
            if all(distance(hull, hulls[k]) > 2 * (collider.tolerance_m + colliders[k].tolerance_m) for k in near):
                hemmed_in = terrain is not None and not terrain.has_room(collider, pose, standing=upright)
                if not hemmed_in:
                    poses[index], centres[index], hulls[index] = pose, centre, hull
            tries += 1
            if tries % _TRIES_BEFORE_GROWING == 0 and index not in hulls:
                if upright or hemmed_in:
                    radius_m += radii[index] / 4
                if not upright:
                    height_m += radii[index] / 2
    return poses
