"""What Blender hands over for one picture."""

from dataclasses import dataclass

import numpy as np

from ..geometry.camera import Camera
from ..labels.window import Window
from .open_light import OpenLight
from .quality import Quality


@dataclass(frozen=True, eq=False)
class Light:
    """Noisy light at the centres of a camera's pixels, apart from the colour of the surfaces there.

    Blender's radiance was `diffuse` x the surface's diffuse colour + `rest`.
    """

    camera: Camera
    world_from_camera: np.ndarray
    quality: Quality
    depth_m: np.ndarray  # float32, 0 for the sky
    normal: np.ndarray  # x3 int8, in the world's frame
    diffuse: np.ndarray  # x3 float32; the same from wherever the point is seen
    diffuse_grey: np.ndarray  # float16; the mean of that colour, which is less where the sheen takes more
    rest: np.ndarray  # x3 float16; sheen, and all of the sky, metal and glass


@dataclass(frozen=True, eq=False)
class Patch:
    """Part of a picture, plainly rendered, with premultiplied alpha. It is denoised if it has guides."""

    window: Window
    rgba: np.ndarray
    guides: tuple[np.ndarray, np.ndarray] | None  # albedo and normal
    samples: int


@dataclass(frozen=True, eq=False)
class Exposure:
    """Either one patch that is the whole picture, or light, with or without patches for the shiny bodies."""

    light: Light | None
    others_light: list[Light]  # of the same scene, from elsewhere
    patches: list[Patch]
    by_cycles: bool  # whose light is noisy, and which leaves shiny bodies to the patches


@dataclass(frozen=True, eq=False)
class Tiles:
    """Small pictures of the light on a lone object, in which its crops look theirs up. Each array has one per tile.

    With `open_light`, the `values` are the diffuse light, the same as it would be if nothing shaded it, and the sum of
    its direct part. Without, they are the diffuse light, the sheen, and nothing.
    """

    quality: Quality
    lenses: np.ndarray  # x4 float32
    tile_from_world: np.ndarray
    depth_m: np.ndarray  # float32, 0 off the object
    normal: np.ndarray  # x3 int8, in the tile's own frame
    values: np.ndarray  # x7 float32
    blur_px: float
    open_light: OpenLight | None
