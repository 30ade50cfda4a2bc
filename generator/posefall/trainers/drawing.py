"""Predictions on their photograph."""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import binary_dilation, maximum_filter, minimum_filter

from ..dataset.reader import StoredModel
from ..geometry.camera import Camera
from ..labels.masks import draw_silhouette
from ..labels.window import image_window
from ..report.overlay import object_color
from ..report.viewpoint_maps import viewpoint_maps
from .predictor import Prediction

# A step in depth of this share of a model's diagonal is drawn as an inner contour.
_STEP = 0.08
_MOST_MAPS = 24


def with_contours(
    rgb: np.ndarray, camera: Camera, predictions: list[Prediction], models: dict[int, StoredModel]
) -> Image.Image:
    """An object that has no pose gets its box."""
    pixels, thickness_px = rgb.copy(), max(round(max(rgb.shape) / 1000), 1)
    for one in reversed(predictions):
        if one.camera_from_model is not None:
            model = models[one.obj_id]
            drawn = draw_silhouette(camera, *model.geometry, one.camera_from_model)
            depth_m = np.pad(1 / np.maximum(drawn.nearness, 1e-6), 1, constant_values=1e6)
            step_m = _STEP * np.linalg.norm(np.ptp(model.bounds_m, axis=0))
            edges = (maximum_filter(depth_m, 2) - minimum_filter(depth_m, 2) > step_m)[1:-1, 1:-1]
            edges = binary_dilation(edges, iterations=thickness_px - 1) if thickness_px > 1 else edges
            part = pixels[drawn.window.within(image_window(camera))]
            # A dark rim lets a line stand out among things of its own colour.
            part[binary_dilation(edges)] //= 3
            part[edges] = object_color(one.obj_id)
    picture = Image.fromarray(pixels)
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(13 * thickness_px)
    for one in predictions:
        if one.camera_from_model is None:
            pen.rectangle(one.box.tolist(), outline=object_color(one.obj_id), width=thickness_px)
        corner = (max(one.box[0], 0), max(one.box[1] - 16 * thickness_px, 0))
        pen.text(corner, _caption(one), fill="white", font=font, stroke_width=1, stroke_fill="black")
    return picture


def distributions(predictions: list[Prediction]) -> Image.Image | None:
    entries = [(_caption(one), one.viewpoint.joint, one.viewpoint.inplane) for one in predictions if one.viewpoint][
        :_MOST_MAPS
    ]
    side = math.ceil(math.sqrt(len(entries)))
    return viewpoint_maps(entries, max(300 * side, 480), max(192 * side + 18, 294)) if entries else None


def _caption(prediction: Prediction) -> str:
    return f"{prediction.name} {prediction.score:.2f}"
