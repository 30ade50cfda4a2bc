"""What Blender hands over for one picture."""

from dataclasses import dataclass

import numpy as np

from ..geometry.camera import Camera
from ..labels.raster import Window
from .quality import Quality
from .surfaces import NORMAL_ONE

_BRIGHTEST = 1000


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

    @classmethod
    def from_passes(
        cls,
        camera: Camera,
        world_from_camera: np.ndarray,
        quality: Quality,
        depth_m: np.ndarray,
        passes: dict[str, np.ndarray],
    ) -> "Light":
        diffuse = passes["Diffuse Direct"] + passes.get("Diffuse Indirect", 0)
        rest = passes["Combined"][..., :3] - diffuse * passes["Diffuse Color"]
        normal = (passes["Normal"] * NORMAL_ONE).astype(np.int8)
        grey = (passes["Diffuse Color"] @ np.full(3, 1 / 3, np.float32)).astype(np.float16)
        return cls(
            camera,
            world_from_camera,
            quality,
            depth_m,
            normal,
            diffuse,
            grey,
            np.clip(rest, 0, _BRIGHTEST).astype(np.float16),
        )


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
