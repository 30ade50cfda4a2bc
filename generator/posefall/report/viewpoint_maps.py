"""Weights over the viewpoint bins, as a picture."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from .charts import ramp

_CAPTION_PX, _GAP_PX = 18, 6


def viewpoint_maps(entries: Sequence[tuple[str, np.ndarray, np.ndarray]], width: int, height: int) -> Image.Image:
    """An entry is a caption, the joint elevation-azimuth weights and the in-plane ones."""
    sheet, font = Image.new("RGB", (width, height), "#202020"), ImageFont.load_default(13)
    pen = ImageDraw.Draw(sheet)
    pen.text((_GAP_PX, 2), "Azimuth 0 to 360 across, elevation -90 to 90 up; under each, in-plane", font=font)
    columns = max(math.ceil(math.sqrt(len(entries) * width / height / 2)), 1)
    cell = (width // columns, (height - _CAPTION_PX) // max(math.ceil(len(entries) / columns), 1))
    across = cell[0] - 2 * _GAP_PX
    upward = max(min(across // 2, cell[1] - _CAPTION_PX - 3 * _GAP_PX), 1)
    for k, (caption, joint, inplane) in enumerate(entries):
        left, top = k % columns * cell[0] + _GAP_PX, k // columns * cell[1] + 2 * _CAPTION_PX
        pen.text((left, top - _CAPTION_PX + 2), caption[: across // 7], font=font)
        for weights, high, at in ((joint, upward, top), (inplane, _GAP_PX, top + upward + 2)):
            grid = weights.reshape(-1, len(inplane))[::-1]
            heat = ramp(grid / grid.max(), np.ones(grid.shape, bool))
            sheet.paste(heat.resize((across, high), Image.Resampling.NEAREST), (left, at))
    return sheet
