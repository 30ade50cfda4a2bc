"""A contact sheet: each frame as it is, above the same frame with its labels."""

from collections.abc import Sequence

from PIL import Image

from ..dataset.reader import Frame, StoredModel
from .overlay import draw_labels

_WIDTH_PX = 1680
_GUTTER_PX = 6


def contact_sheet(frames: Sequence[Frame], models: dict[int, StoredModel]) -> Image.Image:
    camera, columns = frames[0].camera, min(len(frames), 3 if len(frames) <= 6 else 8)
    tile_px = _WIDTH_PX // max(columns, 3)
    tiles = [
        draw_labels(frame, models, max(tile_px * camera.width // max(camera.width, camera.height), 1))
        for frame in frames
    ]
    step_x, step_y = tiles[0].width + _GUTTER_PX, tiles[0].height + _GUTTER_PX
    rows = -(-len(frames) // columns)
    sheet = Image.new("RGB", (columns * step_x - _GUTTER_PX, 2 * rows * step_y - _GUTTER_PX), "white")
    for number, (frame, tile) in enumerate(zip(frames, tiles, strict=True)):
        left, top = number % columns * step_x, number // columns * 2 * step_y
        sheet.paste(Image.fromarray(frame.rgb()).resize(tile.size, Image.Resampling.LANCZOS), (left, top))
        sheet.paste(tile, (left, top + step_y))
    return sheet
