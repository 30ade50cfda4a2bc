"""Spreads light from a coarse grid to the surface samples, and filters those into pixels."""

from collections.abc import Callable

import numpy as np

from ..compiled import borrowing, kernel
from .quality import SAMPLES_PER_SIDE
from .surfaces import ALBEDO_ONE, NORMAL_ONE, SKY, Geometry

_BAND_SAMPLES = 24_000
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
    light: np.ndarray,
    coarse: Geometry,
    fine: Geometry,
    albedo: np.ndarray,
    pitch: int,
    kept: np.ndarray,
    adjust: Callable[[np.ndarray, int], None] = lambda rows, top: None,
) -> np.ndarray:
    """Premultiplied RGBA. `light` has three channels to multiply the albedo, then three to add.

    `kept` is 1 for each body that is to be drawn and 0 for the others, with the sky last. `adjust` may change the
    light of some rows of samples, given the first one's number.
    """
    height, width = fine.bodies.shape
    pixels = np.zeros((height // SAMPLES_PER_SIDE, width // SAMPLES_PER_SIDE, 4), np.float32)
    # In bands, which stay in the processor's cache.
    band = np.zeros((max(_BAND_SAMPLES // width, 1), width, 6), np.float32)
    for top in range(0, height, len(band)):
        rows = band[: height - top]
        _spread(light, tuple(coarse), tuple(fine), pitch, pitch // 2, top, bool(kept[SKY]), rows)
        adjust(rows, top)
        _add_to_pixels(rows, top, fine.bodies, albedo, kept, _FILTER, pixels)
    return pixels


@kernel
def _spread(
    values: np.ndarray, coarse: tuple, fine: tuple, pitch: int, first: int, top: int, with_sky: bool, result: np.ndarray
) -> None:
    bodies, nearness, normal = fine
    height, width, channels = values.shape
    # A trace of weight even at no share, for a sample whose nearest point is on another surface.
    shares = (np.arange(pitch + 1) / pitch + 0.01).astype(np.float32)
    for row in range(top, top + len(result)):
        above, down = divmod(row - first, pitch)
        i0, i1 = np.uint64(min(max(above, 0), height - 1)), np.uint64(min(max(above + 1, 0), height - 1))
        left, across = divmod(-first - 1, pitch)
        for column in range(result.shape[1]):
            across += 1
            if across == pitch:
                left, across = left + 1, 0
            body, near = bodies[row, column], nearness[row, column]
            if body == SKY and not with_sky:
                continue
            j0, j1 = np.uint64(min(max(left, 0), width - 1)), np.uint64(min(max(left + 1, 0), width - 1))
            per_nearness = np.float32(100) / (near + np.float32(1e-12))
            own = (body, near, per_nearness, normal[row, column, 0], normal[row, column, 1], normal[row, column, 2])
            wa = shares[pitch - down] * shares[pitch - across] * _likeness(coarse, i0, j0, own)
            wb = shares[pitch - down] * shares[across] * _likeness(coarse, i0, j1, own)
            wc = shares[down] * shares[pitch - across] * _likeness(coarse, i1, j0, own)
            wd = shares[down] * shares[across] * _likeness(coarse, i1, j1, own)
            scale = np.float32(1) / (wa + wb + wc + wd)
            for k in range(channels):
                upper = wa * values[i0, j0, k] + wb * values[i0, j1, k]
                result[row - top, column, k] = (upper + wc * values[i1, j0, k] + wd * values[i1, j1, k]) * scale


@borrowing
def _likeness(coarse: tuple, i: np.uint64, j: np.uint64, own: tuple) -> np.float32:
    (bodies, nearness, normal), (body, near, per_nearness, x, y, z) = coarse, own
    turn = (normal[i, j, 0] - x) ** 2 + (normal[i, j, 1] - y) ** 2 + (normal[i, j, 2] - z) ** 2
    bend = np.float32(1) + np.float32(10 / NORMAL_ONE**2) * np.float32(turn)
    step = (nearness[i, j] - near) * per_nearness
    same = np.float32(1 if bodies[i, j] == body else 1e-6)
    return same / (bend * bend * (np.float32(1) + min(step * step, np.float32(1e4))))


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
    line, narrowed = np.empty((width + 2 * reach, 4), np.float32), np.empty((pixels.shape[1], 4), np.float32)
    per_albedo = np.float32(1 / ALBEDO_ONE)
    for row in range(top, top + len(light)):
        start, stop = 0, width
        while start < stop and not kept[bodies[row, start]]:
            start += 1
        while start < stop and not kept[bodies[row, stop - 1]]:
            stop -= 1
        if start == stop:
            continue
        line[: start + reach], line[stop + reach :] = 0, 0
        left, right = max(start // SAMPLES_PER_SIDE - 1, 0), min(stop // SAMPLES_PER_SIDE + 2, len(narrowed))
        for column in range(np.uint64(start), np.uint64(stop)):
            shown = line[column + np.uint64(reach), 3] = kept[bodies[row, column]]
            for k in range(3):
                colored = np.float32(albedo[row, column, k]) * per_albedo * light[row - top, column, k]
                line[column + np.uint64(reach), k] = shown * (colored + light[row - top, column, 3 + k])
        for outside in range(reach):
            for k in range(4):
                line[outside, k], line[width + reach + outside, k] = line[reach, k], line[width + reach - 1, k]
        for pixel in range(np.uint64(left), np.uint64(right)):
            for k in range(4):
                total = np.float32(0)
                for tap in range(2 * SAMPLES_PER_SIDE + 1):
                    total += taps[tap] * line[np.uint64(np.int64(pixel) * SAMPLES_PER_SIDE + centre + tap), k]
                narrowed[pixel, k] = total
        for pixel_row in range(max(row // SAMPLES_PER_SIDE - 1, 0), min(row // SAMPLES_PER_SIDE + 2, len(pixels))):
            weight = np.float32(0)
            for tap in range(len(taps)):
                if min(max(pixel_row * SAMPLES_PER_SIDE + centre + tap - reach, 0), height - 1) == row:
                    weight += taps[tap]
            for pixel in range(np.uint64(left), np.uint64(right)):
                for k in range(4):
                    pixels[pixel_row, pixel, k] += weight * narrowed[pixel, k]
