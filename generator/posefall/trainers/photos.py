"""The photographs that `predict` is given, each with its camera."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..dataset.reader import Frame
from ..dataset.selection import check_one_type, scene_id, split_chunks
from ..dataset.shard_reader import CropDataset
from ..errors import InputError
from ..geometry.camera import Camera
from ..listener import Listener
from ..metrics.detection import Found
from ..models.material import read_image
from ..recipe.calibration import read_calibration
from .detector.examples import known_boxes
from .evaluating import checked_dataset
from .predictor import Predictor
from .scoring import LEAST_VISIBILITY

_USUAL_FOV_DEG = 60


@dataclass(frozen=True, eq=False)
class Photo:
    name: str
    scene_id: int
    image_id: int
    rgb: np.ndarray
    camera: Camera
    has_scale: bool = True  # or else its camera is a guess, and so would a distance be
    true_boxes: Found | None = None


def _names(paths: list[Path]) -> list[str]:
    """Their file names, after as much of their folders as tells them apart."""
    top = os.path.commonpath([path.resolve().parent for path in paths]) if paths else ""
    return [(path.resolve().parent.relative_to(top) / path.name).as_posix() for path in paths]


def photos_of_dataset(predictor: Predictor, root: Path, split_name: str | None) -> tuple[int, Iterator[Photo]]:
    dataset, shared = checked_dataset(predictor, root)
    if isinstance(dataset, CropDataset):
        raise InputError(f"{root} holds crops, and no photographs; `posefall evaluate` scores those")
    split, chunks = split_chunks(dataset, split_name or next(reversed(dataset.splits), None))
    check_one_type(chunks)
    frames = [one for chunk in chunks for one in dataset.read_chunk(split, chunk, dataset.cameras[0], False)]

    def photo(name: str, frame: Frame) -> Photo:
        true_boxes = None
        if not predictor.detectors:
            indices, boxes, seen = known_boxes(frame, dataset.models, shared)
            obj_ids = np.array([frame.instances[k].obj_id for k in indices], int)
            true_boxes = Found(*(one[seen >= LEAST_VISIBILITY] for one in (obj_ids, boxes, np.ones(len(boxes)))))
        return Photo(name, scene_id(frame.files.chunk), frame.image_id, frame.rgb(), frame.camera, True, true_boxes)

    return len(frames), map(photo, _names([frame.rgb_path for frame in frames]), frames)


def photos_of_files(
    predictor: Predictor, paths: list[Path], calibration: Path | None, raw: bool, listener: Listener
) -> Iterator[Photo]:
    trained = next(iter(predictor.detectors.values())).record.inputs.camera
    scenes, given, said = [scene_id(path.resolve().parent.parent) for path in paths], None, set()
    numbers = [int(path.stem) for path in paths if path.stem.isdecimal()]
    if len(set(zip(scenes, numbers, strict=False))) < len(paths):
        numbers = list(range(len(paths)))
    for name, scene, number, path in zip(_names(paths), scenes, numbers, paths, strict=True):
        rgb = read_image(path, 2**16)
        height, width = rgb.shape[:2]
        if calibration:
            given = given or read_calibration((calibration,), raw, (width, height), 1)[0].camera
            if abs(given.width * height / (given.height * width) - 1) > 0.005:
                raise InputError(f"{path} is {width}x{height}, and the calibration is for {given.width}x{given.height}")
            yield Photo(name, scene, number, rgb, given.resized(width, height))
            continue
        is_known = trained is not None and (trained.width, trained.height) == (width, height)
        if is_known not in said:
            said.add(is_known)
            listener.say(
                "With no --calibration, pictures of the training camera's size are taken to be from that camera."
                if is_known
                else f"With no --calibration, a lens of {_USUAL_FOV_DEG} degrees is assumed, and no poses are written."
            )
        focal_px = Camera.from_fov(max(width, height), 1, _USUAL_FOV_DEG).fx
        guess = Camera(width, height, focal_px, focal_px, (width - 1) / 2, (height - 1) / 2)
        yield Photo(name, scene, number, rgb, trained if trained and is_known else guess, is_known)
