"""The z-buffer for a camera with distortion, whose pixels' rays lie on no grid."""

import math
from functools import lru_cache

import numpy as np

from ..compiled import kernel
from ..geometry.camera import NEAR_M, Camera
from .edges import edge_plane
from .window import Window, image_window


def bent_window(camera: Camera, ideal: Window, limit: Window) -> Window:
    """The pixels within `limit` onto which the lens takes a window of the pinhole with the same K."""
    shares = np.linspace(0, 1, 65)[:, None]
    corners = np.array(
        [(ideal.left, ideal.top), (ideal.right, ideal.top), (ideal.right, ideal.bottom), (ideal.left, ideal.bottom)]
    )
    outline = (corners[:, None] + shares * (np.roll(corners, 1, axis=0) - corners)[:, None]).reshape(-1, 2)
    # A side bulges most where it passes the axis, which a long one's samples may miss.
    nearest = np.clip((camera.cx, camera.cy), corners[0], corners[2])
    outline = np.vstack(
        [outline, *(np.where(keep, nearest, corner) for corner in corners[::2] for keep in ((1, 0), (0, 1)))]
    )
    pixels = camera.project(camera.without_distortion().unproject(outline))
    (left, top), (right, bottom) = (
        np.floor(pixels.min(axis=0)).astype(int).tolist(),
        np.ceil(pixels.max(axis=0)).astype(int).tolist(),
    )
    return Window(left, top, right, bottom).grown(3).clipped(limit)


def draw_through_lens(
    camera: Camera,
    points: np.ndarray,
    faces: np.ndarray,
    window: Window,
    nearness: np.ndarray,
    ids: np.ndarray,
    first_id: int,
) -> None:
    image = image_window(camera)
    if not min(window.shape):
        return
    rays = _image_rays(camera) if window.clipped(image) == window else _sorted_rays(camera, window)
    _draw(points, faces, rays, (float(camera.fx), float(camera.fy)), window.left, window.top, nearness, ids, first_id)


@lru_cache(maxsize=8)
def _image_rays(camera: Camera) -> tuple:
    return _sorted_rays(camera, image_window(camera))


def _sorted_rays(camera: Camera, window: Window) -> tuple:
    """The window's rays and their pixels, by the row of the pinhole that they fall in and then from the left."""
    pixels = np.dstack(np.meshgrid(np.arange(window.left, window.right), np.arange(window.top, window.bottom))).reshape(
        -1, 2
    )
    rays = camera.unproject(pixels)[:, :2]
    outside = ((pixels < 0) | (pixels >= (camera.width, camera.height))).any(axis=1)
    kept = outside | camera.reaches(rays)
    pixels, rays = pixels[kept], rays[kept]
    rows = np.floor(rays[:, 1] * camera.fy).astype(np.int64)
    first, last = rows.min(initial=0), rows.max(initial=0)
    order = np.lexsort((rays[:, 0], rows))
    starts = np.searchsorted(rows[order], np.arange(first, last + 2))
    return rays[order, 0], rays[order, 1], pixels[order].astype(np.int32), starts, int(first)


@kernel
def _draw(
    points: np.ndarray,
    faces: np.ndarray,
    rays: tuple,
    focal: tuple,
    left: int,
    top: int,
    nearness: np.ndarray,
    ids: np.ndarray,
    first_id: int,
) -> None:
    xs, ys, pixels, starts, first_row = rays
    height, width = nearness.shape
    for face in range(len(faces)):
        a, b, c = np.uint64(faces[face, 0]), np.uint64(faces[face, 1]), np.uint64(faces[face, 2])
        if max(points[a, 2], points[b, 2], points[c, 2]) < NEAR_M:
            continue
        x0, x1, row0, row1 = -np.inf, np.inf, 0, len(starts) - 2
        if min(points[a, 2], points[b, 2], points[c, 2]) >= NEAR_M:
            across = (points[a, 0] / points[a, 2], points[b, 0] / points[b, 2], points[c, 0] / points[c, 2])
            down = (points[a, 1] / points[a, 2], points[b, 1] / points[b, 2], points[c, 1] / points[c, 2])
            x0, x1 = min(across) - 1e-9, max(across) + 1e-9
            row0 = max(row0, math.floor(min(down) * focal[1] - 1e-6) - first_row)
            row1 = min(row1, math.floor(max(down) * focal[1] + 1e-6) - first_row)
        planes = (edge_plane(points, b, c), edge_plane(points, c, a), edge_plane(points, a, b))
        volume = planes[0][0] * points[a, 0] + planes[0][1] * points[a, 1] + planes[0][2] * points[a, 2]
        if volume == 0:
            continue
        for row in range(row0, row1 + 1):
            low, high, y0 = x0, x1, (row + first_row) / focal[1]
            for px, py, pz in planes:
                # Each edge bounds the row's stretch, at whichever of its two sides is the more generous.
                most = max((py * y0 + pz) / volume, (py * (y0 + 1 / focal[1]) + pz) / volume)
                if px / volume > 0:
                    low = max(low, -most * volume / px - 1e-9)
                elif px / volume < 0:
                    high = min(high, -most * volume / px + 1e-9)
            if low > high:
                continue
            for k in range(starts[row] + np.searchsorted(xs[starts[row] : starts[row + 1]], low), starts[row + 1]):
                if xs[k] > high:
                    break
                value, inside = 0.0, True
                for px, py, pz in planes:
                    weight = (px * xs[k] + py * ys[k] + pz) / volume
                    value, inside = value + weight, inside and weight >= 0
                i, j = pixels[k, 1] - top, pixels[k, 0] - left
                if inside and 0 <= i < height and 0 <= j < width and nearness[i, j] < value <= 1 / NEAR_M:
                    nearness[i, j] = value
                    if ids.size:
                        ids[i, j] = first_id + face
