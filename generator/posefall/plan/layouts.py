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

_MOST_ATTEMPTS = 30


class Physics(Protocol):
    """Drops bodies on a level floor at z = 0."""

    def settle(self, models: Sequence[Model], world_from_models: np.ndarray) -> np.ndarray | None:
        """The trajectory (moments x bodies x 4 x 4) until all rest, or None if some never do."""

    def fall(self, models: Sequence[Model], world_from_models: np.ndarray, step_s: float, steps: int) -> np.ndarray:
        """The poses after each of `steps` steps."""


def arrange(recipe: Recipe, models: Sequence[Model], seed: SceneSeed, physics: Physics) -> np.ndarray:
    """`world_from_model` as views x bodies x 4 x 4. A drop that fails its checks is redone from another start."""
    shape = (recipe.view_count, len(models), 4, 4)
    if not models:
        return np.empty(shape)
    rng = seed.generator("layout")
    for _ in range(_MOST_ATTEMPTS):
        try:
            return np.broadcast_to(_attempt(recipe.layout, models, physics, rng), shape)
        except NotAtRest as error:
            fault = str(error)
    raise RunError(
        f"{seed.split} scene {seed.number} failed {_MOST_ATTEMPTS} drops; in the last, {fault}. "
        "Drop fewer objects, or give layout.spawn a larger radius."
    )


def _attempt(layout: Layout, models: Sequence[Model], physics: Physics, rng: np.random.Generator) -> np.ndarray:
    start = place(layout, models, rng)
    if layout.kind != "drop":
        return start
    if falling := layout.capture.falling:
        return _above_floor(models, physics.fall(models, start, 1 / falling.rate, falling.views))
    trajectory = physics.settle(models, start)
    if trajectory is None:
        raise NotAtRest("something kept moving")
    return _centred(models, in_contact(models, trajectory[-1]))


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
