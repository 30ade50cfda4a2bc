"""`Lighting` as Blender's world and lamps."""

import math
from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..errors import InputError
from ..geometry.color import LUMINANCE
from ..geometry.poses import AXES, rigid, rotation_about, rotation_onto_z
from ..picture.open_light import OpenLight, as_distant_lights
from ..plan.scene import Lamp, Lighting, Panel, Sky
from .nodes import add_node, multiplied
from .versions import emptied_node_tree

_SKY_LIGHTS = 32


def builtin_maps() -> list[Path]:
    folder = Path(bpy.utils.system_resource("DATAFILES", path="studiolights/world"))
    return sorted(folder.glob("*.exr"))


def make_world(lighting: Lighting) -> list[Any]:
    """The world, then any image made for it."""
    world = bpy.data.worlds.new("Posefall")
    made = [world]
    tree = emptied_node_tree(world)
    radiance: Any = (*[lighting.ambient] * 3, 1)
    if sky := lighting.sky:
        path = _map_path(sky)
        made.append(bpy.data.images.load(str(path)))
        direction = add_node(tree, "TexCoord").outputs["Generated"]
        turned = add_node(tree, "Mapping", {0: direction, "Rotation": (0, 0, math.radians(sky.rotation_deg))})
        seen = add_node(tree, "TexEnvironment", {0: turned.outputs[0]}, image=made[-1]).outputs["Color"]
        radiance = multiplied(tree, seen, tuple(sky.strength * _balance(path)), (lighting.ambient,) * 3)
        world.cycles.sampling_method, world.cycles.sample_map_resolution = "MANUAL", 512
    add_node(tree, "OutputWorld", {"Surface": add_node(tree, "Background", {"Color": radiance}).outputs[0]})
    return made


def _map_path(sky: Sky) -> Path:
    if isinstance(sky.source, Path):
        return sky.source
    maps = builtin_maps()
    if not maps:
        raise InputError("this Blender ships no environment maps; set lights.hdri.path, or lights.hdri to null")
    return maps[sky.source % len(maps)]


def _small_map(path: Path) -> np.ndarray:
    """128x256x3, bottom row first."""
    image = bpy.data.images.load(str(path))
    try:
        if not all(image.size):
            raise InputError(f"{path} cannot be read as an environment map; replace or remove it")
        image.scale(256, 128)
        pixels = np.empty((128, 256, image.channels), np.float32)
        image.pixels.foreach_get(pixels.ravel())
    finally:
        bpy.data.images.remove(image)
    return np.nan_to_num(pixels[..., :3], posinf=0)


@lru_cache(maxsize=4096)
def _balance(path: Path) -> np.ndarray:
    """Factors that make a map light a white floor to 1 and halve its colour cast. Maps come at any exposure."""
    elevations = (np.arange(64) + 0.5) / 64 * np.pi / 2
    rows = _small_map(path)[64:].mean(axis=1)
    on_floor = np.maximum(np.average(rows, axis=0, weights=np.sin(2 * elevations)), 1e-6)
    factors = on_floor**-0.5
    return factors / (factors * on_floor @ LUMINANCE)


@lru_cache(maxsize=4096)
def _sky_lights(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return as_distant_lights(_small_map(path) * _balance(path), _SKY_LIGHTS)


def open_light(lighting: Lighting) -> OpenLight:
    """The same light, as it is at the origin."""
    directions, colors, spreads = np.empty((0, 3)), np.empty((0, 3)), np.empty(0)
    if sky := lighting.sky:
        directions, colors, spreads = _sky_lights(_map_path(sky))
        directions, colors = directions @ rotation_about(AXES["z"], sky.rotation_deg), colors * sky.strength
    lamps = [(lamp.position_m, lamp.radius_m, np.multiply(lamp.color, lamp.strength)) for lamp in lighting.lamps]
    if panel := lighting.panel:
        share = panel.size_m**2 / (panel.size_m**2 + math.pi * panel.height_m**2)
        lamps.append(((0, 0, panel.height_m), panel.size_m / 2, np.full(3, panel.radiance * share)))
    for position_m, radius_m, color in lamps:
        distance_m = math.hypot(*position_m)
        directions, colors = np.vstack([directions, np.divide(position_m, distance_m)]), np.vstack([colors, color])
        spreads = np.append(spreads, min((radius_m / distance_m) ** 2, 1) / 2)
    return OpenLight(directions, colors, spreads, lighting.ambient)


def make_lamp(lamp: Lamp) -> Any:
    light = bpy.data.lights.new("Posefall lamp", "POINT")
    light.color = tuple(np.divide(lamp.color, max(lamp.color)))
    light.energy = lamp.strength * max(lamp.color) * (2 * math.pi * math.hypot(*lamp.position_m)) ** 2
    light.shadow_soft_size = lamp.radius_m
    return _placed(light, lamp.position_m)


def make_sun(lamp: Lamp) -> Any:
    """The lamp as it is at the origin, but the same everywhere."""
    light = bpy.data.lights.new("Posefall sun", "SUN")
    light.color, light.energy = tuple(np.divide(lamp.color, max(lamp.color))), lamp.strength * max(lamp.color) * math.pi
    light.angle = 2 * math.asin(lamp.radius_m / math.hypot(*lamp.position_m))
    thing = bpy.data.objects.new(light.name, light)
    thing.matrix_world = rigid(rotation_onto_z(lamp.position_m).T).T.tolist()
    return thing


def make_panel(panel: Panel) -> Any:
    light = bpy.data.lights.new("Posefall ceiling", "AREA")
    light.size = panel.size_m
    light.energy = panel.radiance * math.pi * panel.size_m**2
    return _placed(light, (0, 0, panel.height_m))


def _placed(light: Any, position_m: tuple[float, float, float]) -> Any:
    thing = bpy.data.objects.new(light.name, light)
    thing.location = position_m
    thing.visible_camera = False
    return thing
