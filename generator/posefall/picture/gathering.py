"""The light on a crop's surfaces, looked up in pictures of the object from other sides and smoothed."""

import numpy as np

from ..compiled import kernel
from ..geometry.camera import Camera
from ..labels.raster import lens_of
from .exposure import Tiles
from .surfaces import NORMAL_ONE, SKY, Geometry

# Two points are on one surface if neither is more than so many pixels' widths off the other's tangent plane.
_REACH_PX = 0.8
_RADIUS_PX = 2
# Noise is left only where some light is shaded off, and there the blur reaches further.
_SHADED, _WIDE_STRIDE = 0.7, 2
# A point that no tile shows is deep in a hole. So each starts with a trace of a sample, which has little light.
_TRACE, _HOLE_LIGHT = 0.1, 0.1
# Sheen comes from fewer directions than diffuse light, and is lost sooner.
_SHEEN_POWER = 1.5


def gathered_light(tiles: Tiles, camera: Camera, world_from_camera: np.ndarray, seen: Geometry) -> np.ndarray:
    """Six channels at the points that `camera` has `seen`: for the albedo, and for the sheen."""
    sums = np.zeros((*seen.bodies.shape, 8), np.float32)
    poses = (tiles.tile_from_world @ world_from_camera).astype(np.float32)
    _gather((tiles.values, tiles.depth_m, tiles.normal, tiles.lenses), poses, lens_of(camera), tuple(seen), sums)
    offsets = np.arange(-_RADIUS_PX, _RADIUS_PX + 1)
    bell = np.exp(-np.add.outer(offsets**2, offsets**2) / (2 * tiles.blur_px**2)).astype(np.float32)
    totals = np.ones(seen.bodies.size, np.float32) @ sums.reshape(-1, 8)
    prior = totals * np.float32((_TRACE if tiles.open_light else 1e-6) / max(totals[7], 1))
    prior[[0, 1, 2, 6]] *= _HOLE_LIGHT if tiles.open_light else 1
    result = np.zeros((*seen.bodies.shape, 6), np.float32)
    floor = tiles.open_light.floor if tiles.open_light else 0.0
    _blur(sums, tuple(seen), bell, float(camera.fx), prior, floor, result)
    return result


@kernel
def _gather(tiles: tuple, poses: np.ndarray, lens: tuple, seen: tuple, sums: np.ndarray) -> None:
    """Adds up seven values, and their count."""
    values, depth, tile_normal, lenses = tiles
    bodies, nearness, normal = seen
    rows, columns = np.nonzero(bodies != SKY)
    # The points and their normals as six long rows, which lets the first loop below be vectorised.
    points, found = np.empty((6, len(rows)), np.float32), np.empty((6, len(rows)), np.float32)
    for k in range(len(rows)):
        z = points[2, k] = 1 / nearness[rows[k], columns[k]]
        points[0, k], points[1, k] = (columns[k] - lens[2]) / lens[0] * z, (rows[k] - lens[3]) / lens[1] * z
        for axis in range(3):
            points[3 + axis, k] = normal[rows[k], columns[k], axis]
    for tile in range(len(poses)):
        for axis in range(3):
            a, b, c, shift = poses[tile, axis]
            for k in range(len(rows)):
                found[axis, k] = a * points[0, k] + b * points[1, k] + c * points[2, k] + shift
                found[3 + axis, k] = a * points[3, k] + b * points[4, k] + c * points[5, k]
        fx, fy, cx, cy = lenses[tile]
        for k in range(len(rows)):
            found[0, k] = fx * found[0, k] / found[2, k] + cx + np.float32(0.5)
            found[1, k] = fy * found[1, k] / found[2, k] + cy + np.float32(0.5)
        for k in range(len(rows)):
            z = found[2, k]
            u, v = found[0, k], found[1, k]
            if found[5, k] > 0 or not (0 <= u < depth.shape[2] and 0 <= v < depth.shape[1]):
                continue
            i, j = np.uint64(v), np.uint64(u)
            alike = np.float32(0)
            for axis in range(3):
                alike += found[3 + axis, k] * np.float32(tile_normal[tile, i, j, axis])
            off_plane = abs((depth[tile, i, j] - z) * found[5, k]) * fx
            if off_plane < _REACH_PX * NORMAL_ONE * z and alike > 0.7 * NORMAL_ONE**2:
                row, column = np.uint64(rows[k]), np.uint64(columns[k])
                for channel in range(7):
                    sums[row, column, channel] += values[tile, i, j, channel]
                sums[row, column, 7] += 1


@kernel
def _blur(
    sums: np.ndarray, seen: tuple, bell: np.ndarray, focal: float, prior: np.ndarray, floor: float, result: np.ndarray
) -> None:
    """Not across edges. With a `floor`, the values are shaded and unshaded light, and the result is their ratio."""
    bodies, nearness, normal = seen
    height, width = bodies.shape
    one, per_normal, total = np.float32(1), np.float32(6 / NORMAL_ONE**2), np.empty(8, np.float32)
    per_step = np.float32(1 / (_REACH_PX * NORMAL_ONE))
    for row in range(height):
        for column in range(width):
            if bodies[row, column] == SKY:
                continue
            for k in range(8):
                total[k] = prior[k]
            x, y, z = normal[row, column, 0], normal[row, column, 1], normal[row, column, 2]
            per_nearness = np.float32(z * focal / nearness[row, column])
            for stride in (1, _WIDE_STRIDE):
                if stride > 1 and not (floor and total[6] < _SHADED * (total[3] + total[4] + total[5])):
                    break
                for down in range(
                    max(-_RADIUS_PX, -(row // stride)), min(_RADIUS_PX, (height - 1 - row) // stride) + 1
                ):
                    for across in range(
                        max(-_RADIUS_PX, -(column // stride)), min(_RADIUS_PX, (width - 1 - column) // stride) + 1
                    ):
                        i, j = np.uint64(row + stride * down), np.uint64(column + stride * across)
                        turn = (normal[i, j, 0] - x) ** 2 + (normal[i, j, 1] - y) ** 2 + (normal[i, j, 2] - z) ** 2
                        bend = one + per_normal * np.float32(turn)
                        step = (nearness[row, column] - nearness[i, j]) * per_nearness
                        step = ((step + np.float32(stride * (across * x + down * y))) * per_step) ** 2
                        weight = bell[down + _RADIUS_PX, across + _RADIUS_PX] if stride == 1 else np.float32(0.6)
                        weight /= bend * bend * (one + step * step)
                        for k in range(8):
                            total[k] += weight * sums[i, j, k]
            sheen = (total[6] / (total[3] + total[4] + total[5] + 1e-9)) ** _SHEEN_POWER if floor else 0
            for k in range(3):
                result[row, column, k] = total[k] / (
                    total[3 + k] + floor * total[7] + 1e-9 if floor else total[7] + 1e-12
                )
                result[row, column, 3 + k] = sheen if floor else total[3 + k] / (total[7] + 1e-12)
