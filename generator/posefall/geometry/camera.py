"""Pinhole cameras in OpenCV's convention: x right, y down, z forward, the top-left pixel's centre at (0, 0)."""

import math
from dataclasses import dataclass

import numpy as np

# Nothing nearer than this is drawn or labelled.
NEAR_M = 0.005


@dataclass(frozen=True)
class Camera:
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def from_fov(cls, width: int, height: int, horizontal_deg: float) -> "Camera":
        focal = width / 2 / math.tan(math.radians(horizontal_deg) / 2)
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @property
    def K(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def project(self, points_camera: np.ndarray) -> np.ndarray:
        return points_camera[..., :2] / points_camera[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)

    def project_clamped(self, points_camera: np.ndarray) -> np.ndarray:
        """Points before the near plane are taken to be on it, which puts them far out on their own side."""
        return self.project(np.maximum(points_camera, (-np.inf, -np.inf, NEAR_M)))

    def unproject(self, pixels: np.ndarray, depth: np.ndarray | float = 1.0) -> np.ndarray:
        """The points at camera z `depth` on the rays through `pixels`."""
        rays = (np.asarray(pixels, float) - (self.cx, self.cy)) / (self.fx, self.fy)
        return np.concatenate([rays, np.ones_like(rays[..., :1])], axis=-1) * np.asarray(depth)[..., None]

    def resized(self, width: int, height: int) -> "Camera":
        """The same field of view on another grid of pixels."""
        sx, sy = width / self.width, height / self.height
        return Camera(width, height, self.fx * sx, self.fy * sy, (self.cx + 0.5) * sx - 0.5, (self.cy + 0.5) * sy - 0.5)


@dataclass(frozen=True, eq=False)
class RigCamera:
    """One camera of a rig. The first has the name "" and defines the rig's frame."""

    name: str
    camera: Camera
    rig_from_camera: np.ndarray
