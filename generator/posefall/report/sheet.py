"""A contact sheet: each frame as it is, above the same frame with its labels."""

from collections.abc import Sequence

from PIL import Image

from ..dataset.reader import Frame, StoredModel
from .overlay import draw_labels

_COLUMNS = 3
_TILE_PX = 560
_GUTTER_PX = 6


def contact_sheet(frames: Sequence[Frame], models: dict[int, StoredModel]) -> Image.Image:
    camera = frames[0].camera
    tiles = [
        draw_labels(frame, models, max(_TILE_PX * camera.width // max(camera.width, camera.height), 1))
        for frame in frames
    ]
    step_x, step_y = tiles[0].width + _GUTTER_PX, tiles[0].height + _GUTTER_PX
    columns, rows = min(len(frames), _COLUMNS), -(-len(frames) // _COLUMNS)
    sheet = Image.new("RGB", (columns * step_x - _GUTTER_PX, 2 * rows * step_y - _GUTTER_PX), "white")
    for number, (frame, tile) in enumerate(zip(frames, tiles, strict=True)):
        left, top = number % _COLUMNS * step_x, number // _COLUMNS * 2 * step_y
        sheet.paste(Image.fromarray(frame.rgb()).resize(tile.size, Image.Resampling.LANCZOS), (left, top))
        sheet.paste(tile, (left, top + step_y))
    return sheet
