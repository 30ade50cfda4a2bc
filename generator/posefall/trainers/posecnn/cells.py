"""The grid on which PoseCNN labels and votes, and how a place and a size on it stand for a translation.

The network gives a distance as the radius at which an object appears, which means the same under any focal length.
"""

import math

import numpy as np

from ...geometry.camera import Camera

STRIDE = 4


def cell_camera(camera: Camera) -> Camera:
    """Its pixels are the cells. The last ones may reach beyond the picture."""
    cx, cy = ((one + 0.5) / STRIDE - 0.5 for one in (camera.cx, camera.cy))
    return Camera(
        -(-camera.width // STRIDE), -(-camera.height // STRIDE), camera.fx / STRIDE, camera.fy / STRIDE, cx, cy
    )


def apparent_radius(cells: Camera, centre_m: np.ndarray, radius_m: float) -> float:
    """Of a disc with the area of a sphere's picture, which is stretched off the axis."""
    return math.sqrt(cells.fx * cells.fy * np.linalg.norm(centre_m) / centre_m[2]) * radius_m / centre_m[2]


def centre_in_camera_m(cells: Camera, place: np.ndarray, radius: float, radius_m: float) -> np.ndarray:
    ray = cells.unproject(place)
    return ray * apparent_radius(cells, ray, radius_m) / radius
