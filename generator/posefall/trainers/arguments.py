"""Checks what a robot's program hands to `predict`."""

import numpy as np
from numpy.typing import ArrayLike

from ..dataset.depth_files import cleaned_depth_m
from ..errors import InputError
from ..geometry.camera import Camera


def checked_picture(image: np.ndarray) -> np.ndarray:
    pixels = np.asarray(image)
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,), (4,)) or not pixels.size:
        raise InputError(f"a picture is height x width x 3 of uint8, and this is {pixels.shape} of {pixels.dtype}")
    return np.ascontiguousarray(np.broadcast_to(np.atleast_3d(pixels)[..., :3], (*pixels.shape[:2], 3)))


def checked_camera(K: ArrayLike | Camera, rgb: np.ndarray) -> Camera:
    height, width = rgb.shape[:2]
    if isinstance(K, Camera):
        if (K.width, K.height) != (width, height):
            raise InputError(f"the camera is {K.width}x{K.height}, and the picture {width}x{height}")
        return K
    matrix = np.asarray(K, float)
    if (
        matrix.size != 9
        or not np.isfinite(matrix).all()
        or min(matrix.flat[[0, 4]]) <= 0
        or matrix.flat[6:].tolist() != [0, 0, 1]
    ):
        raise InputError(f"K is [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], and not {matrix.tolist()}")
    return Camera(width, height, *matrix.flat[[0, 4, 2, 5]].tolist())


def checked_depth_m(depth: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    if (depth_m := np.asarray(depth)).dtype.kind != "f":
        raise InputError(f"depth is floats in metres, and this is {depth_m.dtype}; divide millimetres by 1000")
    return cleaned_depth_m(depth_m, rgb.shape)


def checked_box(box: ArrayLike) -> np.ndarray:
    sides = np.asarray(box, float)
    if sides.shape != (4,) or not np.isfinite(sides).all() or (sides[2:] <= sides[:2]).any():
        raise InputError(f"a box is (left, top, right, bottom), and not {sides.tolist()}")
    return sides
