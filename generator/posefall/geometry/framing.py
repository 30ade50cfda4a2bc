"""From an object's box to a crop of it, and back to a pose.

A box is (left, top, right, bottom), measured from the picture's corner, so that the first pixel spans 0 to 1.
"""

import math

import numpy as np
from PIL import Image

from .camera import Camera
from .poses import rigid, rotation_onto_z, transform
from .reprojection import reprojected

_MOST_OVERSAMPLING = 8
_ON_THE_BORDER_PX = 1


def box_of(camera: Camera, points_camera: np.ndarray) -> np.ndarray:
    pixels = camera.project_clamped(points_camera) + 0.5
    return np.concatenate([pixels.min(axis=0), pixels.max(axis=0)])


def clipped(boxes: np.ndarray, width: float, height: float) -> np.ndarray:
    return np.clip(boxes, 0, [width, height, width, height])


def areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def _rays(camera: Camera, box: np.ndarray) -> np.ndarray:
    """Through the box's centre, and through the middles of its sides."""
    left, top, right, bottom = box - 0.5
    x, y = (left + right) / 2, (top + bottom) / 2
    return camera.unproject(np.array([(x, y), (left, y), (right, y), (x, top), (x, bottom)]))


class Framing:
    """The square that a camera would see if it were turned to the box, as it is for viewpoint labels."""

    def __init__(self, camera: Camera, box: np.ndarray, size_px: int, padding: float) -> None:
        rays = _rays(camera, box)
        turned_from_camera = rotation_onto_z(rays[0])
        sides = rays[1:] @ turned_from_camera.T
        halves = np.maximum(np.abs(sides[:, :2] / sides[:, 2:]).max(axis=0), 1e-9)
        self.log_aspect = math.log(halves[0] / halves[1])
        half = halves.max() * (1 + 2 * padding)
        top_corners = camera.project_clamped(np.array([[-half, -half, 1], [half, -half, 1]]) @ turned_from_camera)
        shrinkage = float(np.linalg.norm(top_corners[0] - top_corners[1])) / size_px
        self._oversampling = min(max(math.ceil(shrinkage - 0.3), 1), _MOST_OVERSAMPLING)
        side_px = size_px * self._oversampling
        view = Camera.from_fov(side_px, side_px, math.degrees(2 * math.atan(half)))
        self._cameras = camera, view, turned_from_camera

    def cut(self, picture: Image.Image) -> np.ndarray:
        """Black where the picture ends."""
        return np.array(reprojected(picture, *self._cameras).reduce(self._oversampling))


def pose_from_box(
    camera: Camera, box: np.ndarray, view_from_model: np.ndarray, hull_m: np.ndarray, centre_m: np.ndarray
) -> np.ndarray:
    """The `camera_from_model` under which a model, seen from that viewpoint, fills the box.

    A side on the picture's border may have been cut off there, so the model is free to reach beyond it.
    """
    from scipy.optimize import least_squares  # slow to load, and of no use in generating

    rays = _rays(camera, box)
    borders = np.array([0, 0, camera.width, camera.height])
    outward, is_cut = np.array([-1, -1, 1, 1]), np.abs(box - borders) <= _ON_THE_BORDER_PX

    def pose(guess: np.ndarray) -> np.ndarray:
        centre_camera = np.array([guess[0], guess[1], 1]) * np.exp(guess[2])
        rotation = rotation_onto_z(centre_camera).T @ view_from_model
        return rigid(rotation, centre_camera - rotation @ centre_m)

    def misses_px(guess: np.ndarray) -> np.ndarray:
        beyond = (box_of(camera, transform(pose(guess), hull_m)) - box) * outward
        # A little of it is kept, which settles the distance where two sides are cut off.
        return np.where(is_cut & (beyond > 0), 0.01 * beyond, beyond)

    seen_m = np.ptp((hull_m @ view_from_model.T)[:, :2], axis=0)
    depth_m = np.linalg.norm(seen_m) / (np.linalg.norm(np.ptp(rays, axis=0)) + 1e-9)
    return pose(least_squares(misses_px, [*rays[0, :2], math.log(depth_m)], xtol=1e-6, max_nfev=30).x)
