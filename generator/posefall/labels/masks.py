"""One view's depth and masks, all from the ray through each pixel's centre."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..geometry.camera import Camera
from .lens_raster import bent_window
from .raster import NO_IDS, covered_window, draw, projected
from .window import Window, image_window

_FAR_PX = 100_000


@dataclass(frozen=True, eq=False)
class Silhouette:
    """One mesh drawn alone."""

    window: Window  # the part of the image that the arrays cover
    nearness: np.ndarray  # 1 / z, and 0 off the mesh
    # These two include what lies outside the image, by up to its width and height, as BOP's do.
    full_area_px: int
    full_box: Window | None


@dataclass(frozen=True, eq=False)
class ViewLabels:
    depth_m: np.ndarray  # camera z, and 0 where the ray meets nothing
    owners: np.ndarray  # the labelled instance that each pixel shows, or -1
    silhouettes: list[Silhouette]


def bounding_window(mask: np.ndarray, window: Window) -> Window | None:
    """Of the set pixels of a mask that covers `window`."""
    rows, columns = np.flatnonzero(mask.any(axis=1)).tolist(), np.flatnonzero(mask.any(axis=0)).tolist()
    if not rows:
        return None
    return Window(
        window.left + columns[0], window.top + rows[0], window.left + columns[-1] + 1, window.top + rows[-1] + 1
    )


def draw_silhouette(
    camera: Camera, vertices: np.ndarray, faces: np.ndarray, camera_from_model: np.ndarray, solid: bool = False
) -> Silhouette:
    points = projected(camera, vertices, camera_from_model)
    limit = Window(-camera.width, -camera.height, 2 * camera.width, 2 * camera.height)
    canvas = covered_window(points, limit.grown(_FAR_PX) if camera.distortion else limit)
    if camera.distortion:
        canvas = bent_window(camera, canvas, limit) if min(canvas.shape) else canvas.clipped(limit)
    nearness = np.zeros(canvas.shape, np.float32)
    draw(camera, points, faces, canvas, nearness, NO_IDS, 0, solid)
    mask = nearness > 0
    window = canvas.clipped(image_window(camera))
    inside = nearness[window.within(canvas)].copy() if min(window.shape) else np.zeros(window.shape, np.float32)
    return Silhouette(window, inside, int(np.count_nonzero(mask)), bounding_window(mask, canvas))


def label_view(
    camera: Camera, meshes: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray]], labelled: int
) -> ViewLabels:
    """`meshes` are (vertices, faces, camera_from_model). The first `labelled` get masks; the others only hide them."""
    image = image_window(camera)
    nearness = np.zeros(image.shape, np.float32)
    owners = np.full(image.shape, -1, np.int16)
    for vertices, faces, camera_from_model in meshes[labelled:]:
        draw(camera, projected(camera, vertices, camera_from_model), faces, image, nearness, NO_IDS, 0)
    silhouettes = [draw_silhouette(camera, *mesh) for mesh in meshes[:labelled]]
    for index, silhouette in enumerate(silhouettes):
        part = silhouette.window.within(image)
        # A sheet that lies exactly on the floor is seen, not hidden by it.
        in_front = np.where(owners[part] < 0, silhouette.nearness * (1 + 1e-6), silhouette.nearness) > nearness[part]
        nearness[part][in_front] = silhouette.nearness[in_front]
        owners[part][in_front] = index
    return ViewLabels(np.divide(1, nearness, out=np.zeros_like(nearness), where=nearness > 0), owners, silhouettes)
