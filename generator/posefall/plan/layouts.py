"""Where the bodies are in each view."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ..errors import RunError
from ..geometry.poses import rigid, transform
from ..models.collision import colliders_of, is_crowd
from ..models.model import Model
from ..recipe.scenery import Layout
from ..recipe.schema import Recipe
from .placing import place
from .randomness import SceneSeed
from .resting import NotAtRest, in_contact
from .terrain import Terrain

_MOST_ATTEMPTS, _MOST_ATTEMPTS_WITH_REPAIRS, _MOST_REPAIRS = 30, 4, 6
_WIDER_SPAWN = "give layout.spawn a larger radius"
# How far from their start, in diagonals of the largest, bodies are given terrain to roll on.
_ROLLING_REACH = 15
# An impact presses a body into a surface for an instant, but never as far as this share of it about its centre.
_CORE = 0.7


class Physics(Protocol):
    """Drops bodies on the `ground` triangles, or without them on a level floor at z = 0."""

    def settle(
        self, models: Sequence[Model], world_from_models: np.ndarray, ground: np.ndarray | None
    ) -> np.ndarray | None:
        """The trajectory (moments x bodies x 4 x 4) until all rest, or None if some never do."""

    def fall(
        self,
        models: Sequence[Model],
        world_from_models: np.ndarray,
        step_s: float,
        steps: int,
        ground: np.ndarray | None,
    ) -> np.ndarray:
        """The poses after each of `steps` steps."""


def arrange(
    recipe: Recipe, models: Sequence[Model], seed: SceneSeed, physics: Physics, terrain: Terrain | None
) -> np.ndarray:
    """`world_from_model` as views x bodies x 4 x 4. A drop that fails its checks is redone from another start."""
    shape = (recipe.view_count, len(models), 4, 4)
    if not models:
        return np.empty(shape)
    rng = seed.generator("layout")
    attempts = _MOST_ATTEMPTS_WITH_REPAIRS if is_crowd(models) else _MOST_ATTEMPTS
    for _ in range(attempts):
        try:
            return np.broadcast_to(_attempt(recipe.layout, models, physics, terrain, rng), shape)
        except NotAtRest as error:
            fault = str(error)
    where, remedy = (
        (f" at {terrain.name}", "choose a place that is roomier and more level") if terrain else ("", _WIDER_SPAWN)
    )
    remedy = "make the container larger" if recipe.layout.container else remedy
    raise RunError(
        f"{seed.split} scene {seed.number} failed {attempts} drops{where}; in the last, {fault}. "
        f"Drop fewer objects, or {remedy}."
    )


def _attempt(
    layout: Layout, models: Sequence[Model], physics: Physics, terrain: Terrain | None, rng: np.random.Generator
) -> np.ndarray:
    start = place(layout, models, terrain, rng)
    if layout.kind != "drop":
        return start
    reach_m = np.abs(start[:, :2, 3]).max() + _ROLLING_REACH * max(model.diagonal_m for model in models)
    ground = terrain.within(reach_m) if terrain else None
    if falling := layout.capture.falling:
        moments = physics.fall(models, start, 1 / falling.rate, falling.views, ground)
        _check_contained(models, moments[-1], terrain)
        return _on_terrain(models, moments, terrain, reach_m) if terrain else _above_floor(models, moments)
    # It is far quicker to drop a crowd's few strays again than all of it.
    for repairs in range(_MOST_REPAIRS if is_crowd(models) or layout.container else 0, -1, -1):
        trajectory = physics.settle(models, start, ground)
        if trajectory is None:
            raise NotAtRest("something kept moving")
        try:
            _check_contained(models, trajectory[-1], terrain)
            poses = in_contact(models, trajectory[-1], terrain)
            break
        except NotAtRest as error:
            if not repairs:
                raise
            staying = {index: pose for index, pose in enumerate(trajectory[-1]) if index not in error.culprits}
            start = place(layout, models, terrain, rng, staying)
    return poses if terrain else _centred(models, poses)


def _check_contained(models: Sequence[Model], poses: np.ndarray, terrain: Terrain | None) -> None:
    hollow = terrain.hollow if terrain else None
    if hollow and (
        strays := [k for k, model in enumerate(models) if not hollow.holds(transform(poses[k], model.centre_m))]
    ):
        raise NotAtRest(f"{models[strays[0]].name} fell outside the container", *strays)


def _on_terrain(models: Sequence[Model], moments: np.ndarray, terrain: Terrain, reach_m: float) -> np.ndarray:
    for index, (model, collider) in enumerate(zip(models, colliders_of(models), strict=True)):
        if np.abs(moments[:, index, :2, 3]).max() > reach_m or not terrain.is_below(moments[-1, index, :3, 3]):
            raise NotAtRest(f"{model.name} left the scenery")
        if any(terrain.gap_m(collider, pose, _CORE) == 0 for pose in np.unique(moments[:, index], axis=0)):
            raise NotAtRest(f"{model.name} sank into the scenery")
    return moments


def _above_floor(models: Sequence[Model], moments: np.ndarray) -> np.ndarray:
    """An impact presses a body into the floor for an instant; a picture of that instant shows it on the floor."""
    for index, (model, collider) in enumerate(zip(models, colliders_of(models), strict=True)):
        lowest_m = (collider.points @ moments[:, index, 2, :3].T).min(axis=0) + moments[:, index, 2, 3]
        if lowest_m.min() < -0.1 * model.diagonal_m:
            raise NotAtRest(f"{model.name} fell through the floor")
        moments[:, index, 2, 3] -= np.minimum(lowest_m, 0)
    return moments


def _centred(models: Sequence[Model], poses: np.ndarray) -> np.ndarray:
    """A pile drifts as it settles; on an endless floor it may as well be where the cameras look."""
    centres = [transform(pose, model.centre_m) for model, pose in zip(models, poses, strict=True)]
    return rigid(translation=-np.median(centres, axis=0) * (1, 1, 0)) @ poses
