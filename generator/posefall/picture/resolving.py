"""Spreads light from a coarse grid to the surface samples, and filters those into pixels."""

import numpy as np

from ..compiled import kernel
from .quality import SAMPLES_PER_SIDE
from .surfaces import ALBEDO_ONE, NORMAL_ONE, SKY, Geometry

_BAND_ROWS = 12
# Cycles' own pixel filter, Blackman-Harris three pixels wide, at the surface samples' places.
_PHASES = 2 * np.pi * (np.arange(-SAMPLES_PER_SIDE, SAMPLES_PER_SIDE + 1) / (3 * SAMPLES_PER_SIDE) + 0.5)
_TAPS = 0.35875 - 0.48829 * np.cos(_PHASES) + 0.14128 * np.cos(2 * _PHASES) - 0.01168 * np.cos(3 * _PHASES)
_FILTER = (_TAPS / _TAPS.sum()).astype(np.float32)


def spread(values: np.ndarray, coarse: Geometry, fine: Geometry, pitch: int, first: int) -> np.ndarray:
    """Interpolate `values`, whose point k is the fine grid's `first + k * pitch`, but never across an edge."""
    result = np.empty((*fine.bodies.shape, values.shape[2]), np.float32)
    _spread(values, tuple(coarse), tuple(fine), pitch, first, 0, True, result)
    return result


def resolve(
    light: np.ndarray, coarse: Geometry, fine: Geometry, albedo: np.ndarray, pitch: int, kept: np.ndarray
) -> np.ndarray:
    """Premultiplied RGBA. `light` has three channels to multiply the albedo, then three to add.

    `kept` is 1 for each body that is to be drawn and 0 for the others, with the sky last.
    """
    height, width = fine.bodies.shape
    pixels = np.zeros((height // SAMPLES_PER_SIDE, width // SAMPLES_PER_SIDE, 4), np.float32)
    # In bands, which stay in the processor's cache.
    band = np.zeros((_BAND_ROWS, width, 6), np.float32)
    for top in range(0, height, _BAND_ROWS):
        rows = band[: height - top]
        _spread(light, tuple(coarse), tuple(fine), pitch, pitch // 2, top, bool(kept[SKY]), rows)
        _add_to_pixels(rows, top, fine.bodies, albedo, kept, _FILTER, pixels)
    return pixels


@kernel
def _spread(
    values: np.ndarray, coarse: tuple, fine: tuple, pitch: int, first: int, top: int, with_sky: bool, result: np.ndarray
) -> None:
    coarse_bodies, coarse_nearness, coarse_normal = coarse
    bodies, nearness, normal = fine
    height, width, channels = values.shape
    one, places, weights = np.float32(1), np.empty((4, 2), np.int64), np.empty(4, np.float32)
    per_normal, per_pitch = np.float32(10 / NORMAL_ONE**2), np.float32(1 / pitch)
    for row in range(top, top + len(result)):
        above, down = divmod(row - first, pitch)
        left, across = divmod(-first - 1, pitch)
        for column in range(result.shape[1]):
            across += 1
            if across == pitch:
                left, across = left + 1, 0
            body, near = bodies[row, column], nearness[row, column]
            if body == SKY and not with_sky:
                continue
            per_nearness = np.float32(100) / (near + np.float32(1e-12))
            total = np.float32(0)
            for corner in range(4):
                i = places[corner, 0] = min(max(above + corner // 2, 0), height - 1)
                j = places[corner, 1] = min(max(left + corner % 2, 0), width - 1)
                # A trace of weight even at no share, for a sample whose nearest point is on another surface.
                weight = np.float32(down if corner // 2 else pitch - down) * per_pitch + np.float32(0.01)
                weight *= np.float32(across if corner % 2 else pitch - across) * per_pitch + np.float32(0.01)
                turn = 0
                for k in range(3):
                    turn += (np.int64(coarse_normal[i, j, k]) - normal[row, column, k]) ** 2
                bend, step = one + per_normal * np.float32(turn), (coarse_nearness[i, j] - near) * per_nearness
                weight /= bend * bend * (one + min(step * step, np.float32(1e4)))
                weights[corner] = weight if coarse_bodies[i, j] == body else weight * np.float32(1e-6)
                total += weights[corner]
            wa, wb, wc, wd = weights[0] / total, weights[1] / total, weights[2] / total, weights[3] / total
            i0, j0, i1, j1 = places[0, 0], places[0, 1], places[3, 0], places[3, 1]
            for k in range(channels):
                upper = wa * values[i0, j0, k] + wb * values[i0, j1, k]
                result[row - top, column, k] = upper + wc * values[i1, j0, k] + wd * values[i1, j1, k]


@kernel
def _add_to_pixels(
    light: np.ndarray,
    top: int,
    bodies: np.ndarray,
    albedo: np.ndarray,
    kept: np.ndarray,
    taps: np.ndarray,
    pixels: np.ndarray,
) -> None:
    """The outermost samples stand in for those beyond the picture."""
    height, width = bodies.shape
    reach, centre = len(taps) // 2, SAMPLES_PER_SIDE // 2
    line, narrowed = np.empty((width, 4), np.float32), np.empty((pixels.shape[1], 4), np.float32)
    per_albedo = np.float32(1 / ALBEDO_ONE)
    for row in range(top, top + len(light)):
        for column in range(width):
            shown = line[column, 3] = kept[bodies[row, column]]
            for k in range(3):
                colored = np.float32(albedo[row, column, k]) * per_albedo * light[row - top, column, k]
                line[column, k] = shown * (colored + light[row - top, column, 3 + k])
        for pixel in range(len(narrowed)):
            for k in range(4):
                total = np.float32(0)
                for tap in range(2 * SAMPLES_PER_SIDE + 1):
                    total += (
                        taps[tap] * line[min(max(pixel * SAMPLES_PER_SIDE + centre + tap - reach, 0), width - 1), k]
                    )
                narrowed[pixel, k] = total
        for pixel_row in range(max(row // SAMPLES_PER_SIDE - 1, 0), min(row // SAMPLES_PER_SIDE + 2, len(pixels))):
            weight = np.float32(0)
            for tap in range(len(taps)):
                if min(max(pixel_row * SAMPLES_PER_SIDE + centre + tap - reach, 0), height - 1) == row:
                    weight += taps[tap]
            for pixel in range(len(narrowed)):
                for k in range(4):
                    pixels[pixel_row, pixel, k] += weight * narrowed[pixel, k]
