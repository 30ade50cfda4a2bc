"""Draws a frame's labels on its picture."""

import colorsys

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import grey_erosion

from ..dataset.reader import Frame, StoredModel
from ..geometry.camera import NEAR_M
from ..geometry.poses import transform

_AXIS_COLORS = ("#ff3030", "#30e030", "#3070ff")
_MASK_OPACITY = 0.22


def object_color(obj_id: int) -> tuple[int, int, int]:
    red, green, blue = (round(255 * value) for value in colorsys.hsv_to_rgb(obj_id * 0.618034 % 1, 0.75, 1))
    return red, green, blue


def tinted_masks(owners: np.ndarray, obj_ids: list[int]) -> Image.Image:
    """To be laid over a picture: each instance's pixels tinted, with a solid outline."""
    colors = np.array([(*object_color(obj_id), 90) for obj_id in obj_ids] + [(0, 0, 0, 0)], np.uint8)
    pixels = colors[owners]
    pixels[owners != grey_erosion(owners, 3), 3] = 255
    return Image.fromarray(pixels)


def draw_labels(frame: Frame, models: dict[int, StoredModel], width_px: int) -> Image.Image:
    """Visible masks and boxes, names, and each model's x, y and z axes in red, green and blue."""
    pixels = frame.rgb().astype(np.float32)
    seen = [
        (index, one, one.info) for index, one in enumerate(frame.instances) if one.info and one.info["px_count_visib"]
    ]
    for index, instance, _ in seen:
        mask = frame.visible_mask(index)
        pixels[mask] += _MASK_OPACITY * (object_color(instance.obj_id) - pixels[mask])
    # Lines are drawn after scaling, so that they stay thin and sharp.
    zoom = width_px / frame.camera.width
    camera = frame.camera.resized(width_px, max(round(frame.camera.height * zoom), 1))
    picture = Image.fromarray(pixels.astype(np.uint8)).resize((camera.width, camera.height), Image.Resampling.LANCZOS)
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(12)
    for _, instance, info in seen:
        model, color = models[instance.obj_id], object_color(instance.obj_id)
        left, top, width, height = info["bbox_visib"]
        pen.rectangle([value * zoom for value in (left, top, left + width + 1, top + height + 1)], outline=color)
        length_m = 0.4 * model.info["diameter"] / 1000
        points = transform(instance.camera_from_model, np.vstack([np.zeros(3), np.eye(3) * length_m]))
        if points[:, 2].min() > NEAR_M:
            origin, *tips = camera.project(points).tolist()
            for tip, axis_color in zip(tips, _AXIS_COLORS, strict=True):
                pen.line([*origin, *tip], fill=axis_color, width=2)
        corner = (left * zoom + 2, max(top * zoom - 14, 0))
        pen.text(corner, model.name, fill=color, font=font, stroke_width=1, stroke_fill="black")
    return picture
