"""What a format is to the code that exports it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

import numpy as np

from ...recipe.schema import Output
from ..annotations import depth_levels
from ..reader import Dataset, Frame
from ..storage import picture_bytes, reading

# A file's bytes, its pieces, or a file that has them already.
Content = bytes | Iterator[bytes] | Path
Files = dict[str, Content]
# A split, a chunk and a camera.
Source = tuple[str, Path, str]


class Format:
    options: ClassVar[tuple[str, ...]] = ()  # the keys of `output` that it heeds
    needs_pinhole: ClassVar[bool] = False

    def __init__(self, dataset: Dataset, output: Output) -> None:
        self.dataset, self.output = dataset, output

    def folders(self) -> dict[str, list[Source]]:
        """The folders of frames, two levels down, each with what goes into it."""
        return {}

    def folder_files(self, first_frames: list[Frame]) -> Files:
        """What a folder has once, given each of its cameras' first frame."""
        return {}

    def frame_files(self, frame: Frame, position: int) -> Files:
        """`position` is the frame's place in its chunk."""
        raise NotImplementedError

    def top_files(self, frame_counts: dict[str, int]) -> Iterator[tuple[str, Content]]:
        """What the export has once, given each folder's number of frames. Each is written before the next is made."""
        yield from ()


def all_sources(dataset: Dataset) -> list[Source]:
    return [
        (split, chunk, camera) for split, own in dataset.chunks.items() for chunk in own for camera in dataset.cameras
    ]


def chunk_folders(dataset: Dataset) -> dict[str, list[Source]]:
    """One for each chunk, within one for its split."""
    folders: dict[str, list[Source]] = {}
    for split, chunks in dataset.chunks.items():
        # A real split may have several types, whose scenes have the same numbers.
        typed = len({chunk.parent for chunk in chunks}) > 1
        for chunk in chunks:
            name = f"{chunk.parent.name if typed else split}/{chunk.name if chunk.name.isdecimal() else '000000'}"
            folders[name] = [(split, chunk, camera) for camera in dataset.cameras]
    return folders


def _is_stored_as(frame: Frame, kind: str) -> bool:
    with reading(frame.rgb_path), frame.picture() as image:
        return image.format == kind and image.mode == "RGB"


def color_png(frame: Frame) -> bytes | Path:
    return frame.rgb_path if _is_stored_as(frame, "PNG") else picture_bytes(frame.rgb(), "png")


def color_file(frame: Frame) -> tuple[str, bytes | Path]:
    """With its suffix. A JPEG stays one."""
    return (".jpg", frame.rgb_path) if _is_stored_as(frame, "JPEG") else (".png", color_png(frame))


def depth_png(frame: Frame, step_mm: float) -> bytes | Path:
    """What has no reading, or lies beyond 16 bits of this step, is 0."""
    if not frame.depth_path.is_file():
        return picture_bytes(np.zeros((frame.camera.height, frame.camera.width), np.uint16), "png")
    if frame.depth_scale == step_mm and frame.depth_path.suffix == ".png":
        return frame.depth_path
    return picture_bytes(depth_levels(frame.depth_m(), step_mm), "png")


def class_png(owners: np.ndarray, classes: list[int], most: int) -> bytes:
    """`classes` has one for each instance, and none is above `most`."""
    return picture_bytes(np.array([*classes, 0], np.uint8 if most < 256 else np.uint16)[owners], "png")


def plain_names(dataset: Dataset) -> dict[int, str]:
    """By object id: names that can be a folder's and a column's, and that differ in more than letter case."""
    names: dict[int, str] = {}
    for obj_id, model in sorted(dataset.models.items()):
        name = re.sub(r"[^\w.\-]+", "_", str(model.name)).strip(".")[:80] or "object"
        while name.lower() in map(str.lower, names.values()):
            name += f"_{obj_id}"
        names[obj_id] = name
    return names
