"""Radiance to sRGB bytes: the tone curve, and any photograph behind."""

import numpy as np

from ..compiled import kernel
from ..geometry.color import LINEAR_FROM_BYTE, srgb_from_linear, to_bytes

# Below this, radiance is shown as it is, so that textures keep their colours. Above, it rolls off towards white.
_KNEE = 0.5
_LEVELS = 16383
_BYTE_FROM_LEVEL = to_bytes(srgb_from_linear(np.arange(_LEVELS + 1) / _LEVELS))


def shown(rgba: np.ndarray, exposure_stops: float, photo: np.ndarray | None) -> np.ndarray:
    """HxWx3. `rgba` is premultiplied, and its alpha counts only over a photograph."""
    pixels = np.empty((*rgba.shape[:2], 3), np.uint8) if photo is None else np.array(photo)
    _tone(rgba, 2.0**exposure_stops, photo is not None, LINEAR_FROM_BYTE, _BYTE_FROM_LEVEL, pixels)
    return pixels


@kernel
def _tone(rgba: np.ndarray, gain: float, over: bool, linear: np.ndarray, byte: np.ndarray, pixels: np.ndarray) -> None:
    for row in range(rgba.shape[0]):
        for column in range(rgba.shape[1]):
            alpha = min(rgba[row, column, 3], 1) if over else 1
            if not alpha > 0:
                continue
            scale = gain / max(alpha, 1e-3)
            for k in range(3):
                radiance = rgba[row, column, k] * scale
                excess = max(radiance - _KNEE, 0)
                value = min(radiance, _KNEE) + excess / (1 + excess / (1 - _KNEE))
                # Mixed in linear light and after the curve, so the photograph stays as it is and edges get no fringe.
                value = value * alpha + linear[pixels[row, column, k]] * (1 - alpha)
                pixels[row, column, k] = byte[int(min(value, 1) * _LEVELS + 0.5) if value > 0 else 0]
