"""A depth image as points with normals."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..geometry.camera import Camera, pixel_rays
from ..geometry.poses import transform

# A normal is taken over this angle to each side, within which a surface may climb so many times as far.
_SPAN_RAD, _STEEPEST = 0.007, 5


class Surfels(NamedTuple):
    points_m: np.ndarray
    normals: np.ndarray  # facing the camera; half as long, and straight at it, where the surface's own is unknown

    def moved(self, motion: np.ndarray) -> "Surfels":
        return Surfels(transform(motion, self.points_m), self.normals @ motion[:3, :3].T)

    def where(self, kept: np.ndarray | slice) -> "Surfels":
        return Surfels(self.points_m[kept], self.normals[kept])

    @property
    def has_normal(self) -> np.ndarray:
        return np.einsum("ij,ij->i", self.normals, self.normals) > 0.5


@dataclass(frozen=True, eq=False)
class Scan:
    camera: Camera
    depth_m: np.ndarray

    def surfels(self, pixels: np.ndarray) -> Surfels:
        """A pixel without a reading gives the camera's centre."""
        span = max(round(_SPAN_RAD * self.camera.fx), 2)
        around = pixels[:, None] + [(0, 0), (-span, 0), (span, 0), (0, -span), (0, span)]
        columns, rows = np.moveaxis(around.clip(0, (self.camera.width - 1, self.camera.height - 1)), 2, 0)
        depths_m, rays = self.depth_m[rows, columns], pixel_rays(self.camera)[rows, columns]
        points_m = rays * depths_m[..., None]
        is_smooth = np.abs(depths_m - depths_m[:, :1]).max(axis=1) < _STEEPEST * span / self.camera.fx * depths_m[:, 0]
        across = np.cross(points_m[:, 4] - points_m[:, 3], points_m[:, 2] - points_m[:, 1])
        normals = np.where(is_smooth[:, None], across, -rays[:, 0])
        lengths = np.linalg.norm(normals, axis=1) * (2 - is_smooth) + 1e-30
        return Surfels(points_m[:, 0].astype(np.float32), (normals / lengths[:, None]).astype(np.float32))

    def sample(self, box: np.ndarray, count: int) -> Surfels:
        """About so many, on a grid over the part of the box that is in the picture."""
        left, top, right, bottom = np.clip(box, 0, np.tile([self.camera.width, self.camera.height], 2)).astype(int)
        step = max(round(np.sqrt((right - left) * (bottom - top) / count)), 1)
        rows, columns = np.nonzero(self.depth_m[top:bottom:step, left:right:step])
        return self.surfels(np.c_[columns, rows] * step + (left, top))

    def behind(self, points_m: np.ndarray) -> Surfels:
        """What it has on the rays through the points."""
        return self.surfels(np.rint(self.camera.project_clamped(points_m)).clip(-1, 2**20).astype(int))
