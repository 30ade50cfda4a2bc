"""A frame as a detector's training picture, with its objects' whole boxes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ...dataset.coverage import models_of, owners_of, projected_box, visibilities
from ...dataset.reader import Frame, StoredModel
from ...geometry.framing import areas, clipped
from ..record import Record

# What shows less is neither an object to be found nor background.
_LEAST_VISIBILITY = 0.15
_ZOOM_RANGE = (0.7, 1.35)
_SHARE_AIMED = 0.85


def known_boxes(frame: Frame, models: dict[int, StoredModel], obj_ids: list[int]) -> tuple[np.ndarray, ...]:
    """Of the frame's instances of these objects: their places in the frame, their boxes and their visibilities."""
    own = models_of(frame, models)
    indices = np.flatnonzero([model.obj_id in obj_ids for model in own])
    boxes = np.array([projected_box(frame, k, own[k]) for k in indices]).reshape(-1, 4)
    return indices, boxes, visibilities(frame, models)[indices]


@dataclass(frozen=True)
class Pictures:
    record: Record
    models: dict[int, StoredModel]
    in_windows: bool  # or else whole

    def __call__(self, frame: Frame, rng: np.random.Generator) -> Iterator[dict[str, np.ndarray]]:
        indices, boxes, seen = known_boxes(frame, self.models, self.record.objects)
        indices, boxes, seen = indices[seen > 0], boxes[seen > 0], seen[seen > 0]
        inputs, camera = self.record.inputs, frame.camera
        assert inputs.camera
        zoom, whole = inputs.zoom * inputs.camera.fx / camera.fx, np.array([camera.width, camera.height])
        corner, size = np.zeros(2), np.maximum((whole * zoom).round().astype(int), 1)
        layers = [Image.fromarray(frame.rgb())]
        if self.in_windows:
            zoom, size = zoom * np.exp(rng.uniform(*np.log(_ZOOM_RANGE))), np.array([inputs.size_px] * 2)
            corner = _window_corner(whole, size / zoom, boxes[seen >= _LEAST_VISIBILITY], rng)
            layers.append(Image.fromarray((owners_of(frame, self.models) >= 0) * np.uint8(255)))
        source = np.concatenate([corner, np.minimum(corner + size / zoom, whole)])
        filled = np.maximum(((source[2:] - corner) * zoom).round().astype(int), 1)
        scaled = [
            layer.resize(tuple(filled.tolist()), Image.Resampling.BILINEAR, tuple(source.tolist())) for layer in layers
        ]
        moved = (boxes - np.tile(corner, 2)) * np.tile(filled / (source[2:] - corner), 2)
        shown = areas(clipped(moved, *filled))
        seen = seen * shown / np.maximum(areas(clipped(boxes, *whole)) * zoom**2, 1e-9)
        classes = np.array([1 + self.record.objects.index(frame.instances[k].obj_id) for k in indices], np.int64)
        yield {
            "pixels": np.pad(
                np.dstack(list(map(np.asarray, scaled))), [(0, size[1] - filled[1]), (0, size[0] - filled[0]), (0, 0)]
            ),
            "boxes": moved[shown > 1].astype(np.float32),
            "inner_boxes": clipped(moved, *filled)[shown > 1].astype(np.float32),
            # From 1, and negative for an instance that is too hidden. Batches are filled up with 0.
            "classes": np.where(seen >= _LEAST_VISIBILITY, classes, -classes)[shown > 1],
        }


def _window_corner(whole: np.ndarray, span: np.ndarray, boxes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Most windows have an object in them, since background alone teaches little."""
    room = np.maximum(whole - span, 0)
    if not len(boxes) or rng.random() > _SHARE_AIMED:
        return rng.random(2) * room
    centre = boxes[rng.integers(len(boxes))].reshape(2, 2).mean(axis=0)
    return np.clip(centre - span * rng.uniform(0.15, 0.85, 2), 0, room)
