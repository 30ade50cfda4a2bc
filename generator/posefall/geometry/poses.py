"""Rigid transforms as 4x4 matrices. `b_from_a` takes points in frame a to frame b."""

import numpy as np
import scipy  # which loads a subpackage on first use; `spatial` would be a third of `check`
from numpy.typing import ArrayLike

AXES = {
    "x": (1.0, 0.0, 0.0),
    "y": (0.0, 1.0, 0.0),
    "z": (0.0, 0.0, 1.0),
    "-x": (-1.0, 0.0, 0.0),
    "-y": (0.0, -1.0, 0.0),
    "-z": (0.0, 0.0, -1.0),
}
_HALF_TURN_ABOUT_X = np.diag([1.0, -1.0, -1.0])


def rigid(rotation: ArrayLike | None = None, translation: ArrayLike = (0.0, 0.0, 0.0)) -> np.ndarray:
    pose = np.eye(4)
    if rotation is not None:
        pose[:3, :3] = rotation
    pose[:3, 3] = translation
    return pose


def invert(b_from_a: np.ndarray) -> np.ndarray:
    rotation = b_from_a[:3, :3].T
    return rigid(rotation, -rotation @ b_from_a[:3, 3])


def transform(b_from_a: np.ndarray, points_a: np.ndarray) -> np.ndarray:
    return points_a @ b_from_a[:3, :3].T + b_from_a[:3, 3]


def rescaled(pose: np.ndarray, factor: float) -> np.ndarray:
    """The same motion with its translation in another unit."""
    return rigid(pose[:3, :3], pose[:3, 3] * factor)


def rotation_about(axis: ArrayLike, angle_deg: ArrayLike) -> np.ndarray:
    """Right-handed rotation: 3x3 for one angle, Nx3x3 for several."""
    unit = np.asarray(axis, float) / np.linalg.norm(np.asarray(axis, float))
    turns = np.multiply.outer(np.radians(np.asarray(angle_deg, float)), unit)
    return scipy.spatial.transform.Rotation.from_rotvec(turns).as_matrix()


def random_rotation(rng: np.random.Generator) -> np.ndarray:
    return scipy.spatial.transform.Rotation.from_quat(rng.normal(size=4)).as_matrix()


def rotation_onto_z(direction: ArrayLike) -> np.ndarray:
    """The shortest rotation that takes `direction` to +z, or a stack for a stack.

    From -z, where all are equally short, it is a half turn about x.
    """
    vector = np.asarray(direction, float)
    x, y, z = (vector / np.sqrt((vector * vector).sum(axis=-1, keepdims=True))).T
    k = 1 / np.maximum(1 + z, 1e-9)
    columns = np.array([[1 - x * x * k, -x * y * k, x], [-x * y * k, 1 - y * y * k, y], [-x, -y, z]])
    return np.where((z < -1 + 1e-9)[..., None, None], _HALF_TURN_ABOUT_X, columns.T)


def look_at(eye: np.ndarray, target: np.ndarray, roll_deg: float, azimuth_deg: float) -> np.ndarray:
    """`world_from_camera` of a level OpenCV camera, then rolled so that the picture turns anticlockwise.

    The eye's azimuth says which way is right, which the gaze alone cannot when it is vertical.
    """
    forward = (target - eye) / np.linalg.norm(target - eye)
    right = np.array([np.cos(np.radians(azimuth_deg)), np.sin(np.radians(azimuth_deg)), 0.0])
    right -= forward * (right @ forward)
    right /= np.linalg.norm(right)
    level = np.column_stack([right, np.cross(forward, right), forward])
    return rigid(level @ rotation_about(AXES["z"], roll_deg), eye)


def is_rigid(pose: np.ndarray, tolerance: float) -> bool:
    rotation = pose[:3, :3]
    orthonormal = np.abs(rotation @ rotation.T - np.eye(3)).max() <= tolerance
    return bool(orthonormal and np.linalg.det(rotation) > 0 and np.array_equal(pose[3], [0, 0, 0, 1]))


def nearest_rigid(pose: np.ndarray) -> np.ndarray:
    """Removes the rounding from a pose that was typed or stored with few digits."""
    left, _, right = np.linalg.svd(pose[:3, :3])
    return rigid(left @ right, pose[:3, 3])
