"""The photograph behind a picture's objects."""

from functools import lru_cache

import numpy as np
from PIL import Image

from ..geometry.camera import Camera
from ..models.material import read_image
from ..plan.covering import patches
from ..plan.scene import Backdrop, Photo

# Up to this size, as for crops, photographs are kept between pictures.
_LARGEST_KEPT_PX = 768


def backdrop_pixels(backdrop: Backdrop, camera: Camera) -> np.ndarray:
    """HxWx3 sRGB bytes."""
    longest_px = 3 * max(camera.width, camera.height)
    prepare = _prepared if longest_px <= _LARGEST_KEPT_PX else _prepared.__wrapped__
    photo = prepare(backdrop.photo, backdrop.patch_seed if backdrop.photo.covered else 0, longest_px)
    scale = backdrop.zoom * min(photo.width / camera.width, photo.height / camera.height)
    width, height = camera.width * scale, camera.height * scale
    left, top = backdrop.shift[0] * (photo.width - width), backdrop.shift[1] * (photo.height - height)
    box = (max(left, 0), max(top, 0), min(left + width, photo.width), min(top + height, photo.height))
    return np.asarray(photo.resize((camera.width, camera.height), Image.Resampling.BICUBIC, box))


@lru_cache(maxsize=64)
def _prepared(photo: Photo, patch_seed: int, longest_px: int) -> Image.Image:
    pixels = read_image(photo.path, longest_px)
    for target, source in patches(photo, pixels.shape[:2], np.random.default_rng(patch_seed)):
        pixels[target] = pixels[source]
    return Image.fromarray(pixels)
