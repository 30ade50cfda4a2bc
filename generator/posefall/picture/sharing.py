"""Diffuse light does not depend on the viewer, so every picture of a still scene holds samples for the others."""

from collections.abc import Sequence

import numpy as np

from ..compiled import kernel
from ..geometry.poses import invert
from ..labels.raster import lens_of
from .exposure import Light
from .surfaces import NORMAL_ONE

# A sample counts for a pixel if it lies this close to the pixel's own point, and faces the same way.
_REACH_PX = 3
_LEAST_COSINE = 0.9


def pooled_diffuse(light: Light, others: Sequence[Light]) -> np.ndarray:
    """Each of the others' samples goes to the one pixel that it lands in.

    Looking up each pixel in the others instead would use some samples twice, and a denoiser takes noise that
    neighbours have in common for detail.
    """
    sums = np.dstack([light.diffuse, np.ones_like(light.depth_m)])
    for other in others:
        own_from_other = invert(light.world_from_camera) @ other.world_from_camera
        source, target = ((lens_of(one.camera), one.depth_m, one.normal) for one in (other, light))
        _scatter(other.diffuse, source, target, own_from_other, sums)
    return sums[..., :3] / sums[..., 3:]


@kernel
def _scatter(diffuse: np.ndarray, source: tuple, target: tuple, pose: np.ndarray, sums: np.ndarray) -> None:
    (source_fx, source_fy, source_cx, source_cy), source_depth, source_normal = source
    (fx, fy, cx, cy), depth, normal = target
    height, width = depth.shape
    reach = _REACH_PX / fx
    step_x, step_y, step_z = pose[0, 0] / source_fx, pose[1, 0] / source_fx, pose[2, 0] / source_fx
    for row in range(source_depth.shape[0]):
        down = (row - source_cy) / source_fy
        ray_x = pose[0, 1] * down + pose[0, 2] - step_x * source_cx
        ray_y = pose[1, 1] * down + pose[1, 2] - step_y * source_cx
        ray_z = pose[2, 1] * down + pose[2, 2] - step_z * source_cx
        for column in range(source_depth.shape[1]):
            along = source_depth[row, column]
            z = (ray_z + step_z * column) * along + pose[2, 3]
            if along == 0 or z <= 0:
                continue
            nearness = 1 / z
            u = fx * ((ray_x + step_x * column) * along + pose[0, 3]) * nearness + cx + 0.5
            v = fy * ((ray_y + step_y * column) * along + pose[1, 3]) * nearness + cy + 0.5
            if not (0 <= u < width and 0 <= v < height):
                continue
            i, j = int(v), int(u)
            if abs(depth[i, j] - z) > reach * z:
                continue
            alike = 0
            for k in range(3):
                alike += source_normal[row, column, k] * normal[i, j, k]
            if alike >= _LEAST_COSINE * NORMAL_ONE**2:
                for k in range(3):
                    sums[i, j, k] += diffuse[row, column, k]
                sums[i, j, 3] += 1
