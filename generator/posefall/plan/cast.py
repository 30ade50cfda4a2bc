"""Which objects and distractors a scene holds, and what each is made of."""

import colorsys
from dataclasses import replace

import numpy as np

from ..geometry.color import linear_from_srgb
from ..models.catalogue import Catalogue, Item
from ..models.material import Material
from ..models.model import Model
from ..models.patterns import generated_material
from ..models.shapes import SHAPE_COUNT, Shape, shape_model
from ..recipe.distributions import uniform
from ..recipe.objects import Color, MaterialSpec
from ..recipe.schema import Recipe
from .randomness import SceneSeed
from .scene import Body

_UNSTATED_ROUGHNESS = uniform(0.35, 0.7)
_UNSTATED_COLOR = Color(saturation=uniform(0, 0.35), value=uniform(0.3, 0.9))
_CLUTTER_PATTERNS = 8


def choose_cast(recipe: Recipe, catalogue: Catalogue, seed: SceneSeed) -> list[Body]:
    """Labelled objects first. Every body has a model."""
    rng = seed.generator("materials")
    bodies = [
        dressed(item.model, recipe.objects[item.entry_index].material, item.obj_id, rng)
        for item in _choose_items(recipe, catalogue, seed)
    ]
    if recipe.distractors:
        clutter = seed.generator("distractors")
        for _ in range(recipe.distractors.count.draw_count(clutter)):
            if catalogue.distractors:
                model = catalogue.distractors[clutter.integers(len(catalogue.distractors))]
            else:
                model = shape_model(int(clutter.integers(SHAPE_COUNT)), catalogue.typical_size_m)
            bodies.append(dressed(model, recipe.distractors.material, None, rng))
    return bodies


def _choose_items(recipe: Recipe, catalogue: Catalogue, seed: SceneSeed) -> list[Item]:
    rng = seed.generator("objects")
    items = catalogue.items
    if recipe.layout.mix == "same":
        items = (items[seed.number % len(items)],)
    chosen, pool = [], []
    for item in items:
        if count := recipe.objects[item.entry_index].count:
            chosen += [item] * count.draw_count(rng)
        else:
            pool.append(item)
    if recipe.layout.count == "all" or not pool:
        return chosen + pool
    return chosen + [pool[index] for index in rng.integers(len(pool), size=recipe.layout.count.draw_count(rng))]


def dressed(model: Model, spec: MaterialSpec, obj_id: int | None, rng: np.random.Generator) -> Body:
    """One draw serves all of a model's materials, so that an assembly is of one finish."""
    numbers = {name: distribution.draw(rng) for name, distribution in spec if distribution and name != "color"}
    generated = isinstance(model.source, Shape)
    color = _draw_color(spec.color or (Color() if generated else _UNSTATED_COLOR), rng)
    roughness = _UNSTATED_ROUGHNESS.draw(rng)
    materials = model.mesh.materials
    if generated and rng.random() < 0.5:
        materials = (generated_material(int(rng.integers(_CLUTTER_PATTERNS))),)

    def finished(material: Material) -> Material:
        mapped = material.color_map is not None or material.vertex_colors
        if spec.color or (material.color is None and not mapped):
            material = replace(material, color=color, color_map=None, vertex_colors=False)
        if spec.roughness or spec.metallic:
            material = material.without_finish_map()
        stated = {"color": material.color or (1, 1, 1), "roughness": material.roughness}
        if material.roughness is None:
            stated["roughness"] = roughness
        return replace(material, **stated | numbers)  # type: ignore[arg-type]

    return Body(model.mesh, tuple(map(finished, materials)), model, obj_id)


def _draw_color(color: Color, rng: np.random.Generator) -> tuple[float, float, float]:
    """Linear RGB."""
    if color.rgb:
        srgb = tuple(channel.draw(rng) for channel in color.rgb)
    elif color.grey:
        srgb = (color.grey.draw(rng),) * 3
    else:
        srgb = colorsys.hsv_to_rgb(color.hue.draw(rng) / 360 % 1, color.saturation.draw(rng), color.value.draw(rng))
    red, green, blue = linear_from_srgb(srgb).tolist()
    return red, green, blue
