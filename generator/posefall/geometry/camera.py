"""Cameras in OpenCV's convention: x right, y down, z forward, the top-left pixel's centre at (0, 0)."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from .distortion import Distortion

# Nothing nearer than this is drawn or labelled.
NEAR_M = 0.005
# A lens's pinhole has at most so many times its pixels, and this margin for the resampling filter.
_MOST_GROWTH, _MARGIN_PX = 4, 3


@dataclass(frozen=True)
class Camera:
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: Distortion | None = None

    @classmethod
    def from_fov(cls, width: int, height: int, horizontal_deg: float) -> "Camera":
        focal = width / 2 / math.tan(math.radians(horizontal_deg) / 2)
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @property
    def K(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def project(self, points_camera: np.ndarray) -> np.ndarray:
        rays = points_camera[..., :2] / points_camera[..., 2:]
        return (self.distortion.apply(rays) if self.distortion else rays) * (self.fx, self.fy) + (self.cx, self.cy)

    def project_clamped(self, points_camera: np.ndarray) -> np.ndarray:
        """Points before the near plane are taken to be on it, which puts them far out on their own side."""
        return self.project(np.maximum(points_camera, (-np.inf, -np.inf, NEAR_M)))

    def unproject(self, pixels: np.ndarray, depth: np.ndarray | float = 1.0) -> np.ndarray:
        """The points at camera z `depth` on the rays through `pixels`."""
        rays = (np.asarray(pixels, float) - (self.cx, self.cy)) / (self.fx, self.fy)
        rays = self.distortion.remove(rays) if self.distortion else rays
        return np.concatenate([rays, np.ones_like(rays[..., :1])], axis=-1) * np.asarray(depth)[..., None]

    def resized(self, width: int, height: int) -> "Camera":
        """The same field of view on another grid of pixels."""
        sx, sy = width / self.width, height / self.height
        if (width, height) == (self.width, self.height):
            return self
        cx, cy = (self.cx + 0.5) * sx - 0.5, (self.cy + 0.5) * sy - 0.5
        return Camera(width, height, self.fx * sx, self.fy * sy, cx, cy, self.distortion)

    def pixel_grid(self) -> np.ndarray:
        """HxWx2: each pixel's x and y."""
        return np.dstack(np.meshgrid(np.arange(self.width), np.arange(self.height)))

    def reaches(self, rays: np.ndarray) -> np.ndarray:
        """Whether the lens's model holds for rays at z = 1. Where it does not, a pixel shows nothing."""
        return np.hypot(rays[..., 0], rays[..., 1]) < (self.distortion.reach if self.distortion else np.inf)

    def without_distortion(self) -> "Camera":
        return replace(self, distortion=None)

    @cached_property
    def pinhole(self) -> "Camera":
        """One that sees all that this does, and is as sharp at the centre unless that would make it very large."""
        if self.distortion is None:
            return self
        across, down = np.linspace(-0.5, self.width - 0.5, 200), np.linspace(-0.5, self.height - 0.5, 200)
        rays = self.unproject(np.dstack(np.meshgrid(across, down)))[..., :2].reshape(-1, 2)
        rays *= np.minimum(self.distortion.reach / np.maximum(np.linalg.norm(rays, axis=1, keepdims=True), 1e-9), 1)
        low, span = rays.min(axis=0), np.ptp(rays, axis=0)
        focal = np.array([self.fx, self.fy])
        focal = focal * min(math.sqrt(_MOST_GROWTH * self.width * self.height / np.prod(span * focal)), 1)
        width, height = (np.ceil(span * focal).astype(int) + 2 * _MARGIN_PX + 1).tolist()
        (fx, fy), (cx, cy) = focal.tolist(), (_MARGIN_PX - low * focal).tolist()
        return Camera(width, height, fx, fy, cx, cy)


@dataclass(frozen=True, eq=False)
class RigCamera:
    """One camera of a rig. The first has the name "" and defines the rig's frame."""

    name: str
    camera: Camera
    rig_from_camera: np.ndarray


def is_rectified(left: RigCamera, right: RigCamera) -> bool:
    """Whether a point is in the same row of both pictures, and its columns differ by its depth alone."""
    a, b, pose = left.camera, right.camera, right.rig_from_camera
    alike = np.allclose([a.fx, a.fy, a.cy], [b.fx, b.fy, b.cy]) and not a.distortion and not b.distortion
    return bool(alike and np.allclose(pose[:3, :3], np.eye(3)) and np.allclose(pose[1:3, 3], 0))


@lru_cache(maxsize=8)
def pixel_rays(camera: Camera) -> np.ndarray:
    """HxWx3, at z = 1."""
    return camera.unproject(camera.pixel_grid()).astype(np.float32)
