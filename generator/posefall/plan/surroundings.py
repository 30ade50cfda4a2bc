"""Floors, walls, environments and photographs behind the objects."""

from dataclasses import replace

import numpy as np

from ..models.environment import Environment
from ..models.mesh import Mesh
from ..models.patterns import generated_material
from ..models.shapes import box_mapped_uvs, grid_triangles, level_square
from ..models.texture_sets import TextureSet, texture_material
from ..recipe.distributions import uniform
from ..recipe.scenery import Background
from .scene import Backdrop, Body, Photo

# How much larger than all that it must hold a room is: at the least, and when its size is left open.
_LEAST_ROOM, _FITTED_ROOM = 1.1, uniform(1.3, 2)
_GROUND_REACH = 40
_TILE_IN_OBJECT_SIZES = uniform(3.5, 7)


def build_scenery(
    background: Background,
    textures: list[TextureSet],
    occupied_m: np.ndarray,
    typical_size_m: float,
    rng: np.random.Generator,
) -> list[Body]:
    """In the world's frame. A room is made after the `occupied_m` points (cameras, objects), so that it holds them."""
    if background.kind == "photo":
        return []
    reach_m = max(np.abs(occupied_m[:, :2]).max(), typical_size_m)
    top_m = max(occupied_m[:, 2].max(), typical_size_m)

    def surface(triangles: np.ndarray, turn_deg: float = 0) -> Body:
        if textures:
            material = texture_material(textures[rng.integers(len(textures))])
        else:
            material = generated_material(int(rng.integers(2**31)))
        if background.roughness or material.roughness is None:
            roughness = (background.roughness or uniform(0.4, 0.8)).draw(rng)
            material = replace(material, roughness=roughness, finish_map=None)
        tile_m = background.tile.draw(rng) if background.tile else typical_size_m * _TILE_IN_OBJECT_SIZES.draw(rng)
        cosine, sine = np.cos(np.radians(turn_deg)), np.sin(np.radians(turn_deg))
        uvs = box_mapped_uvs(triangles, tile_m) @ np.array([[cosine, sine], [-sine, cosine]]) + rng.random(2)
        return Body(Mesh.from_triangles(triangles, uvs), (material,))

    if background.kind == "ground":
        return [surface(level_square(_GROUND_REACH * max(reach_m, top_m)), rng.uniform(0, 360))]
    half_m = background.size.draw(rng) / 2 if background.size else max(reach_m, top_m) * _FITTED_ROOM.draw(rng)
    half_m = max(half_m, _LEAST_ROOM * reach_m)
    height_m = max(background.height.draw(rng) if background.height else 0.6 * half_m, _LEAST_ROOM * top_m)
    around = [(-half_m, -half_m), (-half_m, half_m), (half_m, half_m), (half_m, -half_m), (-half_m, -half_m)]
    walls = grid_triangles(np.array([[(x, y, z) for x, y in around] for z in (0, height_m)]))
    return [surface(level_square(half_m), rng.uniform(0, 360)), surface(walls)]


def environment_bodies(environment: Environment) -> list[Body]:
    """In the frame of its .blend file."""
    scenery = environment.scenery
    return [Body(mesh, mesh.materials, native=mesh is not scenery.matte) for mesh in scenery.meshes]


def choose_backdrop(photos: list[Photo], rng: np.random.Generator) -> Backdrop | None:
    if not photos:
        return None
    photo = photos[rng.integers(len(photos))]
    return Backdrop(photo, rng.uniform(0.7, 1), (rng.random(), rng.random()), int(rng.integers(2**31)))
