"""Environment maps, lamps and the ceiling panel."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..geometry.color import LUMINANCE
from ..geometry.sphere import direction
from ..recipe.scenery import Ceiling, Lamps, Lights
from .randomness import SceneSeed
from .scene import Lamp, Lighting, Panel, Sky
from .terrain import Terrain

_WAVELENGTHS_M = np.array([610e-9, 550e-9, 465e-9])
_SECOND_RADIATION_CONSTANT = 0.014388
_WHITE_KELVIN = 6500
# Cameras balance most of a lamp's cast away; this much of it stays.
_CAST = 0.6


def choose_lighting(
    lights: Lights, hdris: list[Path], reach_m: float, room: np.ndarray | Terrain | None, seed: SceneSeed
) -> Lighting:
    """`reach_m` is how far the objects extend from the origin, and `room` the walls' bounds or the terrain."""
    sky = None
    rng = seed.generator("environment")
    if lights.hdri:
        number = int(rng.integers(2**31))
        source = hdris[number % len(hdris)] if hdris else number
        sky = Sky(source, lights.hdri.strength.draw(rng), lights.hdri.rotation.draw(rng))
    ambient = lights.ambient.draw(rng)
    rng = seed.generator("lamps")
    lamps = []
    if lights.lamps:
        count = lights.lamps.count.draw_count(rng)
        lamps = [_lamp(lights.lamps, count, reach_m, room, rng) for _ in range(count)]
    return Lighting(sky, ambient, tuple(lamps), _panel(lights.ceiling, rng) if lights.ceiling else None)


def in_own_light(lighting: Lighting, brightness: float, strength: float) -> Lighting:
    """For a place that its own lights make so bright, and that is to look as if they had this strength.

    They stay as their author set them, so the exposure changes instead, and the recipe's lamps make up for that.
    """
    lamps = tuple(replace(lamp, strength=lamp.strength * brightness / strength) for lamp in lighting.lamps)
    return Lighting(None, 0, lamps, None, math.log2(strength / brightness))


def _lamp(spec: Lamps, count: int, reach_m: float, room: np.ndarray | Terrain | None, rng: np.random.Generator) -> Lamp:
    towards = direction(spec.azimuth.draw(rng), spec.elevation.draw(rng))
    distance_m = spec.distance.draw(rng) if spec.distance else reach_m * rng.uniform(3, 6)
    half_angle = math.radians(spec.angle.draw(rng)) / 2
    # Well inside the walls, or it would light nothing, or burn a spot into one.
    if isinstance(room, Terrain):
        distance_m = min(distance_m, max(0.6 * room.free_m(2 * distance_m * towards), room.eye_level_m))
    elif room is not None:
        distance_m = min(distance_m, 0.8 * room[1, 0] / (np.abs(towards[:2]).max() + math.sin(half_angle) + 1e-9))
    x, y, z = (distance_m * towards).tolist()
    # Lamps share the strength, so that their number changes the shadows and not the exposure.
    return Lamp(
        (x, y, z), distance_m * math.sin(half_angle), _color(spec.kelvin.draw(rng)), spec.strength.draw(rng) / count
    )


def _color(kelvin: float) -> tuple[float, float, float]:
    """Planck's law at the three primaries, relative to daylight and of unit luminance."""
    own, white = (np.expm1(_SECOND_RADIATION_CONSTANT / (_WAVELENGTHS_M * t)) for t in (kelvin, _WHITE_KELVIN))
    color = (white / own) ** _CAST
    red, green, blue = (color / (color @ LUMINANCE)).tolist()
    return red, green, blue


def _panel(spec: Ceiling, rng: np.random.Generator) -> Panel:
    size_m, height_m = spec.size.draw(rng), spec.height.draw(rng)
    # The share of a floor point's sky, weighted by cosine, that a square straight above it covers.
    slope = size_m / math.hypot(size_m, 2 * height_m)
    return Panel(height_m, size_m, spec.strength.draw(rng) / (4 / math.pi * slope * math.atan(slope)))
