"""A picture as another camera at the same place would have taken it."""

import numpy as np
from PIL import Image

from .camera import Camera

# Through a lens with distortion, the view is warped in cells of about this size, each of which is taken to be flat.
_CELL_PX = 24
_CORNER_FROM_CENTRE = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])


def reprojected(picture: Image.Image, camera: Camera, view: Camera, view_from_camera: np.ndarray) -> Image.Image:
    """`view` is a pinhole, turned by a 3x3 rotation. Black where the picture ends. Nothing is filtered."""
    size = (view.width, view.height)
    if not camera.distortion:
        onto = _CORNER_FROM_CENTRE @ camera.K @ view_from_camera.T @ np.linalg.inv(_CORNER_FROM_CENTRE @ view.K)
        homography = (onto / onto[2, 2]).ravel()[:8].tolist()
        return picture.transform(size, Image.Transform.PERSPECTIVE, homography, Image.Resampling.BILINEAR)
    across, down = (np.linspace(0, side, side // _CELL_PX + 2).round().astype(int).tolist() for side in size)
    corners = (
        camera.project_clamped(view.unproject(np.dstack(np.meshgrid(across, down)) - 0.5) @ view_from_camera) + 0.5
    )
    quads = np.dstack([corners[:-1, :-1], corners[1:, :-1], corners[1:, 1:], corners[:-1, 1:]]).tolist()
    mesh = [
        ((across[column], down[row], across[column + 1], down[row + 1]), quad)
        for row, line in enumerate(quads)
        for column, quad in enumerate(line)
    ]
    return picture.transform(size, Image.Transform.MESH, mesh, Image.Resampling.BILINEAR)


def looked_up(values: np.ndarray, camera: Camera, rays: np.ndarray, outside: int) -> np.ndarray:
    """The values of the pixels that the rays pass through."""
    pixels = np.rint(camera.project_clamped(rays))
    inside = ((pixels >= 0) & (pixels < (camera.width, camera.height))).all(axis=-1)
    columns, rows = np.moveaxis(np.where(inside[..., None], pixels, 0).astype(int), -1, 0)
    return np.where(inside, values[rows, columns], outside)
