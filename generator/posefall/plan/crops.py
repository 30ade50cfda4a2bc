"""`layout.kind: single`: one object, seen on the camera's axis and cropped to its box.

Crops are planned in rounds. A round has four scenes, each with its own light and finish and with another side of the
object up, and each crop goes to the scene that has its camera highest. Light then falls from above, as it mostly does,
and yet tells nothing of the viewpoint.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..geometry.camera import NEAR_M, Camera, RigCamera
from ..geometry.hull import hull_corners
from ..geometry.poses import invert, random_rotation, rigid, rotation_onto_z
from ..geometry.viewpoint import rotation_from_angles
from ..models.model import Model
from ..recipe.distributions import parse
from ..recipe.schema import Crop, Recipe
from .assets import Assets
from .cameras import elevation_at, lattice
from .cast import dressed
from .lighting import choose_lighting
from .randomness import SceneSeed
from .scene import Backdrop, Scene, View

CROPS_PER_ROUND = 512
_TETRAHEDRON = np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)])
_FITTED_DISTANCE_IN_DIAGONALS = parse({"log": [2.5, 8]}, 0, 100)
# Few enough to be decoded once for the round.
_PHOTOS_PER_ROUND = 32
_LEAST_ZOOM = 0.3


def crop_scenes(recipe: Recipe, assets: Assets, obj_id: int, split: str, numbers: Sequence[int]) -> list[Scene]:
    """The scenes whose views are the crops with these numbers, which run from the start of a round."""
    item = next(item for item in assets.catalogue.items if item.obj_id == obj_id)
    model, sphere, round_number = item.model, recipe.camera.sphere, numbers[0] // CROPS_PER_ROUND
    seed = SceneSeed(recipe.seed, f"{split} {item.obj_id}", round_number)
    # All of a round is drawn however little of it is wanted, so that a larger dataset starts with the same crops.
    rng = seed.generator("cameras")
    across, upward = rng.permutation(lattice(sphere, CROPS_PER_ROUND, rng)).T
    rolls, distances, exposures = rng.random((3, CROPS_PER_ROUND))
    rotations = rotation_from_angles(
        np.array([sphere.azimuth.quantile(share) for share in across]),
        np.array([elevation_at(sphere, share) for share in upward]),
        np.array([sphere.roll.quantile(share) for share in rolls]),
        model.up,
    )
    backdrops = _backdrops(assets, seed.generator("backdrops"))
    sides_up = _TETRAHEDRON @ random_rotation(seed.generator("layout"))
    chosen_sides = (-rotations[: len(numbers), 2] @ sides_up.T).argmax(axis=1)

    def view(k: int, world_from_model: np.ndarray) -> View:
        distance_m = _FITTED_DISTANCE_IN_DIAGONALS.quantile(distances[k]) * model.diagonal_m
        if sphere.distance:
            distance_m = sphere.distance.quantile(distances[k])
        distance_m = max(distance_m, 0.6 * model.diagonal_m + 2 * NEAR_M)
        camera_from_model = rigid(rotations[k], (0, 0, distance_m) - rotations[k] @ model.centre_m)
        return View(
            (RigCamera("", _cropping_camera(model, camera_from_model, recipe.output.crop), rigid()),),
            world_from_model @ invert(camera_from_model),
            world_from_model[None],
            recipe.lights.exposure.quantile(exposures[k]),
            backdrops[k],
            numbers[k],
        )

    scenes = []
    for side in np.unique(chosen_sides).tolist():
        own = SceneSeed(seed.seed, seed.split, round_number * len(sides_up) + side)
        turn, members = rotation_onto_z(sides_up[side]), np.flatnonzero(chosen_sides == side).tolist()
        body = dressed(model, recipe.objects[item.entry_index].material, item.obj_id, own.generator("materials"))
        lighting = choose_lighting(recipe.lights, assets.hdris, 2 * model.diagonal_m, None, own)
        views = tuple(view(k, rigid(turn, -turn @ model.centre_m)) for k in members)
        scenes.append(Scene(own.split, own.number, (body,), lighting, views))
    return scenes


def _backdrops(assets: Assets, rng: np.random.Generator) -> list[Backdrop]:
    lists = [assets.photos[index] for index in rng.integers(len(assets.photos), size=_PHOTOS_PER_ROUND)]
    photos, patch_seed = [photos[rng.integers(len(photos))] for photos in lists], int(rng.integers(2**31))
    return [
        Backdrop(photos[int(choice * len(photos))], _LEAST_ZOOM**zoom, (x, y), patch_seed)
        for choice, zoom, x, y in rng.random((CROPS_PER_ROUND, 4)).tolist()
    ]


@lru_cache(maxsize=64)
def _hull_corners(model: Model) -> np.ndarray:
    """3xN."""
    return hull_corners(model.mesh.vertices).T.copy()


def _cropping_camera(model: Model, camera_from_model: np.ndarray, crop: Crop) -> Camera:
    """Its picture is a square about the object's box. The principal point lies wherever that puts it."""
    points = camera_from_model[:3, :3] @ _hull_corners(model) + camera_from_model[:3, 3:]
    rays = points[:2] / points[2]
    low, high = rays.min(axis=1), rays.max(axis=1)
    focal = float(crop.size / ((high - low).max() * (1 + 2 * crop.padding)))
    cx, cy = ((crop.size - 1) / 2 - focal * (low + high) / 2).tolist()
    return Camera(crop.size, crop.size, focal, focal, cx, cy)
