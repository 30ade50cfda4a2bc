"""A lens's picture, taken from that of a pinhole which sees all that the lens does."""

from functools import lru_cache

import numpy as np

from ..compiled import kernel
from ..geometry.camera import Camera, pixel_rays


def through_lens(rgba: np.ndarray, camera: Camera) -> np.ndarray:
    """`rgba` is `camera.pinhole`'s. Pixels that the lens model does not reach are black."""
    warped = np.zeros((camera.height, camera.width, 4), np.float32)
    _resample(rgba, _sources(camera), warped)
    return warped


@lru_cache(maxsize=8)
def _sources(camera: Camera) -> np.ndarray:
    rays = pixel_rays(camera)
    return np.where(camera.reaches(rays)[..., None], camera.pinhole.project(rays), np.nan).astype(np.float32)


@kernel
def _resample(source: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    """Catmull-Rom, which keeps the picture as sharp as it was, but held within its four nearest values."""
    height, width, _ = source.shape
    weights = np.empty((2, 4))
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            if np.isnan(places[row, column, 0]):
                out[row, column, 3] = 1
                continue
            for axis in range(2):
                t = places[row, column, axis] % 1
                weights[axis, 0], weights[axis, 1] = -0.5 * t * (1 - t) ** 2, 1 + t * t * (1.5 * t - 2.5)
                weights[axis, 2], weights[axis, 3] = t * (0.5 + t * (2 - 1.5 * t)), -0.5 * t * t * (1 - t)
            x, y = (
                min(max(int(places[row, column, 0]), 1), width - 3),
                min(max(int(places[row, column, 1]), 1), height - 3),
            )
            for k in range(4):
                total = 0.0
                for i in range(4):
                    for j in range(4):
                        total += weights[1, i] * weights[0, j] * source[y + i - 1, x + j - 1, k]
                near = (source[y, x, k], source[y, x + 1, k], source[y + 1, x, k], source[y + 1, x + 1, k])
                out[row, column, k] = min(max(total, min(near)), max(near))
