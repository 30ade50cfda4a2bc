"""Surfaces' looks as plain data, which both Blender and the picture's guides read."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ..errors import InputError

# Larger textures are reduced: no picture shows more, and a worker holds each one twice.
LONGEST_TEXTURE_PX = 2048
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp", ".tga")
# Below this a surface's colour still comes mostly from diffuse light.
_SHINY_METALLIC = 0.25
# The colour that matte surfaces have while only the light on them is traced.
PROBE_GREY = 0.4


@dataclass(frozen=True, eq=False)
class Material:
    """The base colour is `color` x `color_map` x the mesh's vertex colours; the other maps multiply likewise.

    Maps are HxWx3 bytes, top row first. `color` is linear and `color_map` is sRGB. `finish_map` follows glTF, with
    roughness in green and metallic in blue. A `color` or `roughness` of None means that the file did not say.
    """

    color: tuple[float, float, float] | None = None
    color_map: np.ndarray | None = None
    vertex_colors: bool = False
    roughness: float | None = None
    metallic: float = 0.0
    transmission: float = 0.0
    specular: float = 0.5
    finish_map: np.ndarray | None = None
    normal_map: np.ndarray | None = None

    @property
    def shiny(self) -> bool:
        """Metal or glass, whose look is its reflections and so needs many light samples."""
        if self.transmission > 0:
            return True
        if self.metallic <= _SHINY_METALLIC:
            return False
        return self.finish_map is None or self.metallic * self.finish_map[::4, ::4, 2].max() / 255 > _SHINY_METALLIC

    def without_finish_map(self) -> "Material":
        """The map's mean takes its place, since the factors alone mean nothing."""
        if self.finish_map is None:
            return self
        _, roughness, metallic = self.finish_map[::8, ::8].mean(axis=(0, 1)) / 255
        roughness *= 1 if self.roughness is None else self.roughness
        return replace(self, roughness=roughness, metallic=self.metallic * metallic, finish_map=None)


def rgb_pixels(image: Image.Image, longest_px: int = LONGEST_TEXTURE_PX) -> np.ndarray:
    """Alpha is dropped: objects are labelled by their geometry, so they are drawn by it too."""
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    image = image.convert("RGB")
    image.thumbnail((longest_px, longest_px), Image.Resampling.LANCZOS)
    return np.array(image)


def read_image(path: Path, longest_px: int = LONGEST_TEXTURE_PX) -> np.ndarray:
    try:
        with Image.open(path) as image:
            # A JPEG can be decoded at a fraction of its size, in a fraction of the time.
            image.draft(None, (longest_px, longest_px))
            return rgb_pixels(ImageOps.exif_transpose(image), longest_px)
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: cannot be read as a picture ({error}); replace or remove it") from error
