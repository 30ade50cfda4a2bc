"""Further labels for each pixel, from the same rays as depth and masks."""

from collections.abc import Sequence

import numpy as np

from ..geometry.camera import Camera
from ..geometry.poses import invert, transform
from .masks import ViewLabels
from .raster import draw, projected
from .window import image_window


def faces_seen(
    camera: Camera, meshes: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray]]
) -> tuple[np.ndarray, np.ndarray]:
    """Which mesh each pixel shows, or -1; and that face's normal in the camera's frame, on the side that is seen."""
    image = image_window(camera)
    nearness, ids = np.zeros(image.shape, np.float32), np.full(image.shape, -1, np.int32)
    starts = np.cumsum([0, *(len(faces) for _, faces, _ in meshes)])
    for (vertices, faces, pose), start in zip(meshes, starts.tolist(), strict=False):
        draw(camera, projected(camera, vertices, pose), faces, image, nearness, ids, start)
    shown, places = np.unique(ids, return_inverse=True)
    owners, normals = np.searchsorted(starts, shown, side="right") - 1, np.zeros((len(shown), 3), np.float32)
    for index, (vertices, faces, pose) in enumerate(meshes):
        a, b, c = transform(pose, vertices[faces[shown[owners == index] - starts[index]]]).transpose(1, 0, 2)
        across = np.cross(b - a, c - a)
        normals[owners == index] = (
            across / (-np.sign((across * a).sum(axis=1)) * np.linalg.norm(across, axis=1))[:, None]
        )
    return owners[places].reshape(image.shape), normals[places].reshape(*image.shape, 3)


def model_points_m(camera: Camera, labels: ViewLabels, camera_from_models: np.ndarray) -> np.ndarray:
    """For each pixel of a labelled object, the point of its model that the pixel shows; 0 elsewhere."""
    points = np.zeros((*labels.owners.shape, 3), np.float32)
    for index, silhouette in enumerate(labels.silhouettes):
        part, window = silhouette.window.within(image_window(camera)), silhouette.window
        own = labels.owners[part] == index
        pixels = np.argwhere(own)[:, ::-1] + (window.left, window.top)
        points[part][own] = transform(
            invert(camera_from_models[index]), camera.unproject(pixels, labels.depth_m[part][own])
        )
    return points


def disparity_px(depth_m: np.ndarray, left: Camera, right: Camera, baseline_m: float) -> np.ndarray:
    """A point's column in the left picture less its column in the right, for a rectified pair; 0 without depth."""
    return np.where(depth_m > 0, left.fx * baseline_m / np.maximum(depth_m, 1e-9) + left.cx - right.cx, 0).astype(
        np.float32
    )
