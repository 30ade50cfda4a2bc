"""A frame as a detector's training picture, with its objects' whole boxes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ...dataset.coverage import known_boxes, owners_of
from ...dataset.reader import Frame, StoredModel
from ...geometry.framing import areas, clipped
from ..record import Record

# What shows less is neither an object to be found nor background.
_LEAST_VISIBILITY = 0.15
_ZOOM_RANGE = (0.7, 1.35)
_SHARE_AIMED, _MOST_WINDOWS = 0.85, 4


@dataclass(frozen=True)
class Pictures:
    record: Record
    models: dict[int, StoredModel]
    in_windows: bool  # or else whole

    def __call__(self, frame: Frame, rng: np.random.Generator) -> Iterator[dict[str, np.ndarray]]:
        known = known_boxes(frame, self.models, self.record.objects)
        _, obj_ids, boxes, seen = known.where(known.visibilities > 0)
        inputs, camera = self.record.inputs, frame.camera
        assert inputs.camera
        zoom, whole = inputs.zoom * inputs.camera.fx / camera.fx, np.array([camera.width, camera.height])
        classes = np.array([1 + self.record.objects.index(one) for one in obj_ids], np.int64)
        picture, size = Image.fromarray(frame.rgb()), np.maximum((whole * zoom).round().astype(int), 1)
        if not self.in_windows:
            yield _example([picture], boxes, classes, seen, np.zeros(2), zoom, size)
            return
        layers = [picture, Image.fromarray((owners_of(frame, self.models) >= 0) * np.uint8(255))]
        # A large picture takes long to read, and has room for several.
        for _ in range(min(max(size.prod() // (2 * inputs.size_px**2), 1), _MOST_WINDOWS)):
            own_zoom, window = zoom * np.exp(rng.uniform(*np.log(_ZOOM_RANGE))), np.array([inputs.size_px] * 2)
            corner = _window_corner(whole, window / own_zoom, boxes[seen >= _LEAST_VISIBILITY], rng)
            yield _example(layers, boxes, classes, seen, corner, own_zoom, window)


def _example(
    layers: list[Image.Image],
    boxes: np.ndarray,
    classes: np.ndarray,
    seen: np.ndarray,
    corner: np.ndarray,
    zoom: float,
    size: np.ndarray,
) -> dict[str, np.ndarray]:
    """Black where the picture ends."""
    source = np.concatenate([corner, np.minimum(corner + size / zoom, layers[0].size)])
    width, height = np.maximum(((source[2:] - corner) * zoom).round().astype(int), 1).tolist()
    scaled = [
        np.asarray(one.resize((width, height), Image.Resampling.BILINEAR, tuple(source.tolist()))) for one in layers
    ]
    moved = (boxes - np.tile(corner, 2)) * np.tile(np.divide((width, height), source[2:] - corner), 2)
    inner = clipped(moved, width, height)
    seen = seen * areas(inner) / np.maximum(areas(clipped(boxes, *layers[0].size)) * zoom**2, 1e-9)
    kept = areas(inner) > 1
    return {
        "pixels": np.pad(np.dstack(scaled), [(0, size[1] - height), (0, size[0] - width), (0, 0)]),
        "boxes": moved[kept].astype(np.float32),
        "inner_boxes": inner[kept].astype(np.float32),
        # From 1, and negative for an instance that is too hidden. Batches are filled up with 0.
        "classes": np.where(seen >= _LEAST_VISIBILITY, classes, -classes)[kept],
    }


def _window_corner(whole: np.ndarray, span: np.ndarray, boxes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Most windows have an object in them, since background alone teaches little."""
    room = np.maximum(whole - span, 0)
    if not len(boxes) or rng.random() > _SHARE_AIMED:
        return rng.random(2) * room
    centre = boxes[rng.integers(len(boxes))].reshape(2, 2).mean(axis=0)
    return np.clip(centre - span * rng.uniform(0.15, 0.85, 2), 0, room)
