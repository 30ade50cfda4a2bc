"""Where the bodies are in each view."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ..errors import RunError
from ..geometry.poses import rigid, transform
from ..models.collision import collider_of
from ..models.model import Model
from ..recipe.scenery import Layout
from ..recipe.schema import Recipe
from .placing import place
from .randomness import SceneSeed
from .resting import NotAtRest, in_contact
from .terrain import Terrain

_MOST_ATTEMPTS = 30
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
    for _ in range(_MOST_ATTEMPTS):
        try:
            return np.broadcast_to(_attempt(recipe.layout, models, physics, terrain, rng), shape)
        except NotAtRest as error:
            fault = str(error)
    where, remedy = (f" at {terrain.name}", "choose a roomier location") if terrain else ("", _WIDER_SPAWN)
    raise RunError(
        f"{seed.split} scene {seed.number} failed {_MOST_ATTEMPTS} drops{where}; in the last, {fault}. "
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
        return _on_terrain(models, moments, terrain, reach_m) if terrain else _above_floor(models, moments)
    trajectory = physics.settle(models, start, ground)
    if trajectory is None:
        raise NotAtRest("something kept moving")
    poses = in_contact(models, trajectory[-1], terrain)
    return poses if terrain else _centred(models, poses)


def _on_terrain(models: Sequence[Model], moments: np.ndarray, terrain: Terrain, reach_m: float) -> np.ndarray:
    for index, model in enumerate(models):
        if np.abs(moments[:, index, :2, 3]).max() > reach_m or not terrain.is_below(moments[-1, index, :3, 3]):
            raise NotAtRest(f"{model.name} left the scenery")
        if any(terrain.gap_m(model, pose, _CORE) == 0 for pose in np.unique(moments[:, index], axis=0)):
            raise NotAtRest(f"{model.name} sank into the scenery")
    return moments


def _above_floor(models: Sequence[Model], moments: np.ndarray) -> np.ndarray:
    """An impact presses a body into the floor for an instant; a picture of that instant shows it on the floor."""
    for index, model in enumerate(models):
        lowest_m = (collider_of(model).points @ moments[:, index, 2, :3].T).min(axis=0) + moments[:, index, 2, 3]
        if lowest_m.min() < -0.1 * model.diagonal_m:
            raise NotAtRest(f"{model.name} fell through the floor")
        moments[:, index, 2, 3] -= np.minimum(lowest_m, 0)
    return moments


def _centred(models: Sequence[Model], poses: np.ndarray) -> np.ndarray:
    """A pile drifts as it settles; on an endless floor it may as well be where the cameras look."""
    centres = [transform(pose, model.centre_m) for model, pose in zip(models, poses, strict=True)]
    return rigid(translation=-np.median(centres, axis=0) * (1, 1, 0)) @ poses
