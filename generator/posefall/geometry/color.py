"""sRGB's transfer curve, in both directions, on values from 0 to 1."""

import numpy as np
from numpy.typing import ArrayLike

LUMINANCE = (0.2126, 0.7152, 0.0722)  # of linear red, green and blue


def linear_from_srgb(srgb: ArrayLike) -> np.ndarray:
    value = np.asarray(srgb)
    return np.where(value <= 0.04045, value / 12.92, ((value + 0.055) / 1.055) ** 2.4)


def srgb_from_linear(linear: ArrayLike) -> np.ndarray:
    value = np.clip(linear, 0, 1)
    return np.where(value <= 0.0031308, value * 12.92, 1.055 * value ** (1 / 2.4) - 0.055)


def to_bytes(values: np.ndarray) -> np.ndarray:
    return (np.clip(values, 0, 1) * 255 + 0.5).astype(np.uint8)


LINEAR_FROM_BYTE = linear_from_srgb(np.arange(256) / 255).astype(np.float32)
