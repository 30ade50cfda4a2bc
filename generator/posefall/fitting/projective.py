"""ICP's inner loop: draw the model, pair its pixels with the depth there, and step on point-to-plane distances."""

import math

import numpy as np

from ..compiled import kernel
from ..labels.raster import draw_faces, project_vertices
from .normal_equations import add_row, motion

_DAMPING = 0.004
# A pixel of the model through which the camera saw something further is drawn to the nearest depth within this many.
_SEARCH_PX, _OUTLINE_WEIGHT = 3, 0.3
# A pixel that is hidden counts a little against a pose, and one that was seen through counts fully.
_HIDDEN_COST = 0.1


@kernel
def aligned(
    vertices: np.ndarray,
    faces: np.ndarray,
    pose: np.ndarray,
    pivot_m: np.ndarray,
    radius_m: float,
    lens: tuple[float, float, float, float],
    depth_m: np.ndarray,
    weights: np.ndarray,
    gates_m: np.ndarray,
) -> tuple[np.ndarray, float, float]:
    """The pose after a step for each gate but the last; and under that one, how much of the model's picture the depth
    bears out, and how much of the pixels of full weight the model explains."""
    fx, fy, cx, cy = lens
    height, width = depth_m.shape
    nearness, ids = np.empty((height, width), np.float32), np.empty((height, width), np.int32)
    for number, gate_m in enumerate(gates_m):
        points, centre = project_vertices(vertices, pose, lens), pose[:3, 3].copy()
        for axis in range(3):
            centre += pose[:3, axis] * pivot_m[axis]
        nearness[:] = 0
        draw_faces(points, faces, lens, 0, 0, nearness, ids, 0, False)
        system = np.zeros((6, 7))
        borne_out = compared = explained = wanted = total = 0.0
        for v in range(height):
            for u in range(width):
                seen_m, weight = depth_m[v, u], weights[v, u]
                wanted += (seen_m > 0) and (weight == 1)
                if nearness[v, u] == 0:
                    continue
                # Missing readings gather at edges and on dark things, and so tell little.
                compared += 1 if seen_m > 0 else 0.3
                if seen_m <= 0:
                    continue
                x, y, z = (u - cx) / fx, (v - cy) / fy, 1 / float(nearness[v, u])
                arm = (x * z - centre[0], y * z - centre[1], z - centre[2])
                nx, ny, nz = _normal(points, faces[ids[v, u]])
                gap_m = seen_m - z
                across_m = gap_m * (nx * x + ny * y + nz)
                if abs(across_m) < gate_m and abs(gap_m) < 2 * gate_m:
                    closeness = (1 - (across_m / gate_m) ** 2) ** 2
                    add_row(system, arm, (nx, ny, nz), across_m, weight * closeness)
                    total += weight * closeness
                    borne_out += closeness * (1 + weight) / 2
                    explained += closeness * (weight == 1)
                elif gap_m < 0:
                    borne_out -= _HIDDEN_COST
                else:
                    borne_out -= 1
                    du, dv = _way_in(depth_m, u, v, z, 2 * gate_m)
                    length = math.sqrt((du / fx) ** 2 + (dv / fy) ** 2)
                    if length > 0:
                        # The outline lies between the two pixels.
                        way_m = z * (length - 0.5 / fx)
                        add_row(system, arm, (du / fx / length, dv / fy / length, 0.0), way_m, _OUTLINE_WEIGHT)
                        total += _OUTLINE_WEIGHT
        if number == len(gates_m) - 1 or total < 3:
            break
        for axis in range(6):
            system[axis, axis] += _DAMPING * total * (radius_m**2 / 4 if axis < 3 else 1)
        pose = motion(np.linalg.solve(system[:, :6].copy(), system[:, 6].copy()), centre) @ pose
    return pose, borne_out / max(compared, 1), explained / max(wanted, 1)


@kernel
def _normal(points: np.ndarray, face: np.ndarray) -> tuple[float, float, float]:
    a, b, c = face[0], face[1], face[2]
    bx, by, bz = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1], points[b, 2] - points[a, 2]
    cx, cy, cz = points[c, 0] - points[a, 0], points[c, 1] - points[a, 1], points[c, 2] - points[a, 2]
    x, y, z = by * cz - bz * cy, bz * cx - bx * cz, bx * cy - by * cx
    scale = 1 / math.sqrt(x * x + y * y + z * z)
    return x * scale, y * scale, z * scale


@kernel
def _way_in(depth_m: np.ndarray, u: int, v: int, z: float, gate_m: float) -> tuple[int, int]:
    """To the nearest pixel that has about this depth."""
    best, to_u, to_v = 2 * _SEARCH_PX**2 + 1, u, v
    for row in range(max(v - _SEARCH_PX, 0), min(v + _SEARCH_PX + 1, depth_m.shape[0])):
        for column in range(max(u - _SEARCH_PX, 0), min(u + _SEARCH_PX + 1, depth_m.shape[1])):
            square = (row - v) ** 2 + (column - u) ** 2
            if square < best and abs(depth_m[row, column] - z) < gate_m:
                best, to_u, to_v = square, column, row
    return to_u - u, to_v - v
