"""What a format is to the code that exports it."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

import numpy as np

from ..annotations import depth_levels
from ..reader import Dataset, Frame
from ..storage import write_png

# By name: the content, or a file that has it already.
Files = dict[str, bytes | Path]
# A split, a chunk and a camera.
Source = tuple[str, Path, str]


class Format(Protocol):
    def __init__(self, dataset: Dataset) -> None: ...

    def folders(self) -> dict[str, list[Source]]:
        """The folders of frames, each with what goes into it."""

    def folder_files(self, first_frames: list[Frame]) -> Files:
        """What a folder has once, given each of its cameras' first frame."""

    def frame_files(self, frame: Frame, position: int) -> Files:
        """`position` is the frame's place in its chunk."""

    def top_files(self, frame_counts: dict[str, int]) -> Iterator[tuple[str, bytes]]:
        """What the export has once, given each folder's number of frames."""


def png(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    write_png(file, pixels)
    return file.getvalue()


def color_png(frame: Frame) -> bytes | Path:
    with frame.picture() as image:
        usable = image.format == "PNG" and image.mode == "RGB"
    return frame.rgb_path if usable else png(frame.rgb())


def depth_png(frame: Frame, step_mm: float) -> bytes | Path:
    """What has no reading, or lies beyond 16 bits of this step, is 0."""
    if not frame.depth_path.is_file():
        return png(np.zeros((frame.camera.height, frame.camera.width), np.uint16))
    if frame.depth_scale == step_mm and frame.depth_path.suffix == ".png":
        return frame.depth_path
    return png(depth_levels(frame.depth_m(), step_mm))


def class_png(owners: np.ndarray, classes: list[int], most: int) -> bytes:
    """`classes` has one for each instance, and none is above `most`."""
    return png(np.array([*classes, 0], np.uint8 if most < 256 else np.uint16)[owners])


def plain_names(dataset: Dataset) -> dict[int, str]:
    """By object id: names that can be a folder's and a column's, and that differ in more than letter case."""
    names: dict[int, str] = {}
    for obj_id, model in sorted(dataset.models.items()):
        name = re.sub(r"[^\w.\-]+", "_", str(model.name)).strip(".")[:80] or "object"
        while name.lower() in map(str.lower, names.values()):
            name += f"_{obj_id}"
        names[obj_id] = name
    return names
