"""One scene of a dataset, by the code that `generate` makes it with, and how its bodies got there."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..blender.physics import BulletPhysics
from ..models.model import Model
from ..plan.assets import Assets
from ..plan.compose import compose_scene
from ..plan.crops import CROPS_PER_ROUND, crop_scenes
from ..plan.replay import replay_scene
from ..plan.scene import Scene
from ..recipe.schema import Recipe

_REMEMBERED_DROPS = 64


class RecordingPhysics(BulletPhysics):
    """Keeps the way that the bodies went. It also remembers drops, since most edits leave them as they were."""

    def __init__(self) -> None:
        self.way = np.empty((0, 0, 4, 4))
        self._drops: dict[tuple, np.ndarray | None] = {}

    def settle(
        self, models: Sequence[Model], world_from_models: np.ndarray, ground: np.ndarray | None
    ) -> np.ndarray | None:
        key = (
            tuple(model.key for model in models),
            world_from_models.tobytes(),
            ground is None or hash(ground.tobytes()),
        )
        if key not in self._drops:
            self._drops = dict(list(self._drops.items())[-_REMEMBERED_DROPS:])
            self._drops[key] = super().settle(models, world_from_models, ground)
        if (way := self._drops[key]) is None:
            return None
        # A repair starts with some bodies where the last drop left them.
        goes_on = self.way.shape[1:] == way.shape[1:] and (self.way[-1] == way[0]).all(axis=(1, 2)).any()
        self.way = np.concatenate([self.way, way]) if goes_on else way
        return way.copy()

    def fall(
        self,
        models: Sequence[Model],
        world_from_models: np.ndarray,
        step_s: float,
        steps: int,
        ground: np.ndarray | None,
    ) -> np.ndarray:
        self.way = world_from_models[None]
        return super().fall(models, world_from_models, step_s, steps, ground)


def scene_counts(recipe: Recipe, assets: Assets) -> dict[str, int]:
    each = len(assets.catalogue.items) if recipe.layout.kind == "single" else 1
    return {split: count * each for split, count in assets.schedule.counts.items()}


def scene_at(recipe: Recipe, assets: Assets, split: str, number: int, physics: RecordingPhysics) -> Scene:
    """A crop counts as a scene, with the objects in turn; and so does a replayed photograph."""
    physics.way = np.empty((0, 0, 4, 4))
    if recipe.layout.kind == "replay":
        images = [(scene_id, image_id) for scene_id, views in assets.replayed.items() for image_id in views]
        return replay_scene(recipe, assets, split, *images[number])
    if recipe.layout.kind != "single":
        return compose_scene(recipe, assets, split, number, physics)
    crop, turn = divmod(number, len(assets.catalogue.items))
    numbers = range(crop - crop % CROPS_PER_ROUND, crop + 1)
    scenes = crop_scenes(recipe, assets, assets.catalogue.items[turn].obj_id, split, numbers)
    return next(replace(one, views=one.views[-1:]) for one in scenes if one.views[-1].crop_number == crop)
