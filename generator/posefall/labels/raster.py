"""A z-buffer that intersects each pixel's own ray with triangles."""

import math

import numpy as np

from ..compiled import borrowing, kernel
from ..geometry.camera import NEAR_M, Camera
from .edges import edge_plane
from .lens_raster import draw_through_lens
from .window import Window


def projected(camera: Camera, vertices: np.ndarray, camera_from_model: np.ndarray) -> np.ndarray:
    """Vx5: the vertices in the camera's frame, and their pixel positions without distortion.

    Those before the near plane are placed as if on it.
    """
    return project_vertices(vertices, np.ascontiguousarray(camera_from_model), lens_of(camera))


def lens_of(camera: Camera) -> tuple[float, float, float, float]:
    return float(camera.fx), float(camera.fy), float(camera.cx), float(camera.cy)


def covered_window(points: np.ndarray, limit: Window) -> Window:
    """The pixels within `limit` that the projected points' triangles can cover."""
    nearest, farthest, left, top, right, bottom = _extent(points)
    if farthest < NEAR_M:
        return Window(limit.left, limit.top, limit.left, limit.top)
    if nearest < NEAR_M:
        # Where it is cut off by the near plane it may reach any distance, but only on a side where it has a vertex.
        (low_x, low_y), (high_x, high_y) = points[:, :2].min(axis=0), points[:, :2].max(axis=0)
        left, top = left if low_x > 0 else limit.left, top if low_y > 0 else limit.top
        right, bottom = right if high_x < 0 else limit.right, bottom if high_y < 0 else limit.bottom
    return Window(math.floor(left), math.floor(top), math.ceil(right) + 1, math.ceil(bottom) + 1).clipped(limit)


def draw(
    camera: Camera,
    points: np.ndarray,
    faces: np.ndarray,
    window: Window,
    nearness: np.ndarray,
    ids: np.ndarray,
    first_id: int,
    solid: bool = False,
) -> None:
    """Where a face is nearer than what `nearness` (1 / z, 0 for nothing) holds, store it and `first_id` + its index.

    The arrays cover `window`. Pass NO_IDS to draw depth alone. A `solid` mesh comes out the same, but sooner.
    """
    if camera.distortion:
        draw_through_lens(camera, points, faces, window, nearness, ids, first_id)
    else:
        fronts_only = solid and _extent(points)[0] >= NEAR_M
        draw_faces(points, faces, lens_of(camera), window.left, window.top, nearness, ids, first_id, fronts_only)


NO_IDS = np.empty((0, 0), np.int32)


@kernel
def project_vertices(vertices: np.ndarray, pose: np.ndarray, lens: tuple[float, float, float, float]) -> np.ndarray:
    fx, fy, cx, cy = lens
    points = np.empty((len(vertices), 5))
    for k in range(len(vertices)):
        x, y, z = vertices[k, 0], vertices[k, 1], vertices[k, 2]
        for axis in range(3):
            points[k, axis] = pose[axis, 0] * x + pose[axis, 1] * y + pose[axis, 2] * z + pose[axis, 3]
        nearness = 1 / max(points[k, 2], NEAR_M)
        points[k, 3] = fx * points[k, 0] * nearness + cx
        points[k, 4] = fy * points[k, 1] * nearness + cy
    return points


@kernel
def _extent(points: np.ndarray) -> tuple[float, float, float, float, float, float]:
    nearest = left = top = np.inf
    farthest = right = bottom = -np.inf
    for k in range(len(points)):
        nearest, farthest = min(nearest, points[k, 2]), max(farthest, points[k, 2])
        left, right = min(left, points[k, 3]), max(right, points[k, 3])
        top, bottom = min(top, points[k, 4]), max(bottom, points[k, 4])
    return nearest, farthest, left, top, right, bottom


@borrowing
def _limits(x: float, y: float, z: float, rays: tuple) -> tuple[float, float, float]:
    """In row v, the rays on the plane's positive side have u >= slope * v + low, and u <= slope * v + high."""
    per_fx, per_fy, cx, cy = rays
    # A level edge is tilted by less than any rounding, and alike from both sides, so it needs no case of its own.
    per_x = -1 / (x * per_fx if x else (y or z) * 1e-30)
    slope = y * per_fy * per_x
    start = (z - y * per_fy * cy) * per_x + cx
    return (slope, start, np.inf) if per_x < 0 else (slope, -np.inf, start)


@kernel
def draw_faces(
    points: np.ndarray,
    faces: np.ndarray,
    lens: tuple[float, float, float, float],
    left: int,
    top: int,
    nearness: np.ndarray,
    ids: np.ndarray,
    first_id: int,
    fronts_only: bool,
) -> None:
    fx, fy, cx, cy = lens
    height, width = nearness.shape
    with_ids, rays = ids.size > 0, (1 / fx, 1 / fy, cx, cy)
    for face in range(len(faces)):
        a, b, c = np.uint64(faces[face, 0]), np.uint64(faces[face, 1]), np.uint64(faces[face, 2])
        if fronts_only:
            ua, va = points[a, 3], points[a, 4]
            if (points[b, 3] - ua) * (points[c, 4] - va) - (points[b, 4] - va) * (points[c, 3] - ua) > 1e-9:
                continue
        if max(points[a, 2], points[b, 2], points[c, 2]) < NEAR_M:
            continue
        u0, v0, u1, v1 = float(left), float(top), float(left + width - 1), float(top + height - 1)
        if min(points[a, 2], points[b, 2], points[c, 2]) >= NEAR_M:
            u0 = max(u0, np.ceil(min(points[a, 3], points[b, 3], points[c, 3]) - 1e-6))
            u1 = min(u1, np.floor(max(points[a, 3], points[b, 3], points[c, 3]) + 1e-6))
            v0 = max(v0, np.ceil(min(points[a, 4], points[b, 4], points[c, 4]) - 1e-6))
            v1 = min(v1, np.floor(max(points[a, 4], points[b, 4], points[c, 4]) + 1e-6))
            if u0 > u1 or v0 > v1:
                continue
        ax, ay, az = edge_plane(points, b, c)
        bx, by, bz = edge_plane(points, c, a)
        cx_, cy_, cz_ = edge_plane(points, a, b)
        volume = ax * points[a, 0] + ay * points[a, 1] + az * points[a, 2]
        if volume == 0:
            continue
        # Both sides of a face are drawn, since meshes may be open or inside out.
        side, scale = math.copysign(1, volume), 1 / volume
        slope_a, low_a, high_a = _limits(side * ax, side * ay, side * az, rays)
        slope_b, low_b, high_b = _limits(side * bx, side * by, side * bz, rays)
        slope_c, low_c, high_c = _limits(side * cx_, side * cy_, side * cz_, rays)
        slope, climb = (ax + bx + cx_) * scale * rays[0], (ay + by + cy_) * scale * rays[1]
        base = (az + bz + cz_) * scale - slope * cx - climb * cy
        for v in range(int(v0), int(v1) + 1):
            low = np.ceil(max(u0, slope_a * v + low_a, slope_b * v + low_b, slope_c * v + low_c))
            high = np.floor(min(u1, slope_a * v + high_a, slope_b * v + high_b, slope_c * v + high_c))
            if not low <= high:
                continue
            offset = climb * v + base
            # Unsigned, so that no test for a negative index keeps the loop from being vectorised.
            row, start = np.uint64(v - top), int(low) - left
            for step in range(int(high) - int(low) + 1):
                column, value = np.uint64(start + step), slope * (low + step) + offset
                if (nearness[row, column] < value) & (value <= 1 / NEAR_M):
                    nearness[row, column] = value
                    if with_ids:
                        ids[row, column] = first_id + face
