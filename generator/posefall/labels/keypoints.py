"""Points of a model in a picture, with COCO's visibility: 0 outside the picture, 1 hidden, 2 visible."""

import numpy as np

from ..geometry.camera import NEAR_M, Camera

# A point counts as on the visible surface within this share of its model's diagonal.
_TOLERANCE = 0.01


def keypoint_rows(
    camera: Camera, points_camera: np.ndarray, depth_m: np.ndarray, diagonal_m: float
) -> list[list[float]]:
    """x, y and visibility. For the sake of outlines, a point is seen if any of the four pixels about it sees so far."""
    pixels, z = camera.project_clamped(points_camera), points_camera[:, 2]
    size = np.array([camera.width, camera.height])
    inside = (z >= NEAR_M) & ((pixels >= -0.5) & (pixels < size - 0.5)).all(axis=1)
    inside &= camera.reaches(points_camera / np.maximum(z, NEAR_M)[:, None])
    around = np.clip(np.floor(pixels)[:, None] + [(0, 0), (0, 1), (1, 0), (1, 1)], 0, size - 1).astype(int)
    found_m = depth_m[around[..., 1], around[..., 0]]
    seen = ((found_m == 0) | (found_m >= z[:, None] - _TOLERANCE * diagonal_m)).any(axis=1)
    return [[x, y, flag] for (x, y), flag in zip(pixels.round(4).tolist(), (inside * (1 + seen)).tolist(), strict=True)]
