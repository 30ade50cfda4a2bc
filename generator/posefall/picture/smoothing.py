"""Cleans a crop's light. Its samples are pooled from so many views that a small filter does a denoiser's work."""

import numpy as np

from ..compiled import kernel
from ..geometry.camera import Camera
from ..labels.raster import lens_of
from .exposure import Light
from .surfaces import NORMAL_ONE, SKY, Geometry

# A sample is of the same surface if its depth agrees within so many of its pixels' widths.
_REACH_PX = 3
_RADIUS_PX = 3


def smoothed_light(
    light: Light,
    values: np.ndarray,
    camera: Camera,
    light_from_camera: np.ndarray,
    seen: Geometry,
    widths_px: np.ndarray,
) -> np.ndarray:
    """`values`, six for each of the light's pixels, at the points that `camera` has `seen`.

    The first three are blurred by the first of `widths_px` and the others by the second, but not across edges.
    """
    gathered = np.zeros((*seen.bodies.shape, 7), np.float32)
    _gather(values, light.depth_m, lens_of(light.camera), light_from_camera, lens_of(camera), seen.nearness, gathered)
    offsets = np.arange(-_RADIUS_PX, _RADIUS_PX + 1)
    # The floor lets a point without a sample of its own reach the nearest that there is.
    bells = np.exp(-np.add.outer(offsets**2, offsets**2)[..., None] / (2 * np.square(widths_px))) + 1e-5
    mean = gathered[..., :6].sum(axis=(0, 1)) / max(gathered[..., 6].sum(), 1)
    result = np.broadcast_to(mean, (*seen.bodies.shape, 6)).copy()
    _blur(gathered, tuple(seen), bells.astype(np.float32), float(camera.fx), result)
    return result


@kernel
def _gather(
    values: np.ndarray,
    depth: np.ndarray,
    source: tuple,
    pose: np.ndarray,
    own: tuple,
    nearness: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(nearness.shape[0]):
        for column in range(nearness.shape[1]):
            if nearness[row, column] == 0:
                continue
            c = 1 / nearness[row, column]
            a, b = (column - own[2]) / own[0] * c, (row - own[3]) / own[1] * c
            z = pose[2, 0] * a + pose[2, 1] * b + pose[2, 2] * c + pose[2, 3]
            u = source[0] * (pose[0, 0] * a + pose[0, 1] * b + pose[0, 2] * c + pose[0, 3]) / z + source[2] + 0.5
            v = source[1] * (pose[1, 0] * a + pose[1, 1] * b + pose[1, 2] * c + pose[1, 3]) / z + source[3] + 0.5
            if 0 <= u < depth.shape[1] and 0 <= v < depth.shape[0]:
                i, j = int(v), int(u)
                if abs(depth[i, j] - z) < _REACH_PX * z / source[0]:
                    for k in range(6):
                        out[row, column, k] = values[i, j, k]
                    out[row, column, 6] = 1


@kernel
def _blur(values: np.ndarray, seen: tuple, bells: np.ndarray, focal: float, result: np.ndarray) -> None:
    bodies, nearness, normal = seen
    height, width = bodies.shape
    one, per_normal = np.float32(1), np.float32(12 / NORMAL_ONE**2)
    sums = np.empty(8, np.float32)
    for row in range(height):
        for column in range(width):
            if bodies[row, column] == SKY:
                continue
            per_nearness = np.float32(focal / (2 * _RADIUS_PX * nearness[row, column]))
            sums[:] = 0
            for i in range(max(row - _RADIUS_PX, 0), min(row + _RADIUS_PX + 1, height)):
                for j in range(max(column - _RADIUS_PX, 0), min(column + _RADIUS_PX + 1, width)):
                    if values[i, j, 6] == 0:
                        continue
                    turn = 0
                    for k in range(3):
                        turn += (np.int64(normal[i, j, k]) - normal[row, column, k]) ** 2
                    bend, step = (
                        one + per_normal * np.float32(turn),
                        (nearness[i, j] - nearness[row, column]) * per_nearness,
                    )
                    alike = one / (bend * bend * bend * (one + step * step))
                    first = alike * bells[i - row + _RADIUS_PX, j - column + _RADIUS_PX, 0]
                    second = alike * bells[i - row + _RADIUS_PX, j - column + _RADIUS_PX, 1]
                    for k in range(3):
                        sums[k] += first * values[i, j, k]
                        sums[3 + k] += second * values[i, j, 3 + k]
                    sums[6] += first
                    sums[7] += second
            if sums[6] > 0:
                for k in range(6):
                    result[row, column, k] = sums[k] / sums[6 + k // 3]
