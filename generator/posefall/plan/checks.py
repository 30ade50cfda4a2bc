"""What can be wrong with a recipe only once its objects are known."""

import numpy as np

from ..geometry.poses import invert, transform
from ..models.catalogue import Catalogue
from ..models.container import hollow_of
from ..recipe.objects import MOST_INSTANCES
from ..recipe.schema import Recipe

_FARTHEST_IN_OBJECT_SIZES = 1000


def check_counts(recipe: Recipe, catalogue: Catalogue) -> None:
    own = [recipe.objects[item.entry_index].count for item in catalogue.items]
    shared = own.count(None) if recipe.layout.count == "all" else recipe.layout.count.high * (None in own)
    counts = [shared, *(count.high for count in own if count)]
    most = max(counts) if recipe.layout.mix == "same" else sum(counts)
    if not 0 < most <= MOST_INSTANCES:
        message = f"puts up to {most:g} objects in a scene; choose counts that give from 1 to {MOST_INSTANCES}"
        raise recipe.mistake(("layout", "count"), message)


def check_fixed_camera(recipe: Recipe, catalogue: Catalogue) -> None:
    if recipe.camera.pose is None:
        return
    origin = transform(invert(np.array(recipe.camera.pose.world_from_camera)), np.zeros(3))
    if np.linalg.norm(origin) > _FARTHEST_IN_OBJECT_SIZES * catalogue.typical_size_m:
        message = f"is {np.linalg.norm(origin):.4g} m from the objects, too far to see them; its position is in metres"
        raise recipe.mistake(("camera", "pose", "world_from_camera"), message)
    if origin[2] < -catalogue.typical_size_m:
        message = "looks away from the objects at the origin; its third column is the direction of view, as in OpenCV"
        raise recipe.mistake(("camera", "pose", "world_from_camera"), message)


def check_container(recipe: Recipe, catalogue: Catalogue) -> None:
    if catalogue.container is None:
        return
    key, hollow = ("layout", "container"), hollow_of(catalogue.container)
    if hollow is None:
        raise recipe.mistake(key, "is not open at the top; take its lid off, or set its `up`")
    room_m = np.ptp(hollow.centres, axis=0) + 2 * hollow.cell_m
    for item in catalogue.items:
        if np.sort(item.model.size_m)[1] > room_m.max():
            sizes = " x ".join(f"{side * 1000:.0f}" for side in room_m)
            raise recipe.mistake(
                key, f"is about {sizes} mm inside, too small for {item.model.name}; its size is in metres"
            )
