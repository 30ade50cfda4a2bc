"""The scale at which a network sees whole pictures. In training a size in pixels meant a distance, so it is kept."""

import numpy as np

from ..dataset.coverage import known_boxes
from ..dataset.reader import Frame, StoredModel
from ..geometry.camera import Camera
from .record import Inputs

_LONGEST_SIDE_PX = 2560


def windowed_inputs(
    frames: list[Frame], models: dict[int, StoredModel], obj_ids: list[int], usual_box_px: float, window_px: int
) -> Inputs:
    """Pictures are shrunk until the median box is that long, unless the small ones would then be under 7/16 of it."""
    camera, sides_px = frames[0].camera, [usual_box_px]
    for frame in frames:
        known = known_boxes(frame, models, obj_ids)
        longer_px = (known.boxes[:, 2:] - known.boxes[:, :2]).max(axis=1)
        sides_px += (longer_px * camera.fx / frame.camera.fx)[known.visibilities > 0.5].tolist()
    zoom = min((usual_box_px * np.array([7 / 16, 1]) / np.quantile(sides_px, (0.1, 0.5))).max(), 1)
    size_px = min(window_px, 32 * max(int(min(camera.width, camera.height) * zoom / 32), 2))
    return Inputs(size_px=size_px, camera=camera, zoom=zoom)


def whole_inputs(camera: Camera, shorter_side_px: int) -> Inputs:
    return Inputs(
        size_px=shorter_side_px, camera=camera, zoom=min(shorter_side_px / min(camera.width, camera.height), 1)
    )


def scaled_camera(inputs: Inputs, camera: Camera) -> Camera:
    """The camera on the grid of pixels that gives it the focal lengths of the training."""
    assert inputs.camera
    size = inputs.zoom * np.array(
        [inputs.camera.fx / camera.fx * camera.width, inputs.camera.fy / camera.fy * camera.height]
    )
    return camera.resized(*np.maximum(size * min(_LONGEST_SIDE_PX / size.max(), 1), 1).round().astype(int).tolist())
