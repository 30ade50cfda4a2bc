"""The photographs that `predict` is given, each with its camera."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..dataset.chunk_writer import BOP_LEAST_VISIBLE
from ..dataset.coverage import known_boxes
from ..dataset.depth_files import DepthFile
from ..dataset.reader import Dataset, Frame
from ..dataset.selection import held_out_chunks, scene_id
from ..dataset.shard_reader import CropDataset
from ..errors import InputError
from ..geometry.camera import Camera
from ..listener import Listener
from ..models.material import read_image
from ..recipe.calibration import camera_for
from .evaluating import shared_objects
from .predictor import Prediction, Predictor

_USUAL_FOV_DEG = 60


@dataclass(frozen=True, eq=False)
class Photo:
    name: str
    scene_id: int
    image_id: int
    rgb: np.ndarray
    camera: Camera
    has_scale: bool = True  # or else its camera is a guess, and so would a distance be
    depth_m: np.ndarray | None = None
    true_boxes: list[Prediction] | None = None


def _names(paths: list[Path]) -> list[str]:
    """Their file names, after as much of their folders as tells them apart."""
    top = os.path.commonpath([path.resolve().parent for path in paths]) if paths else ""
    return [(path.resolve().parent.relative_to(top) / path.name).as_posix() for path in paths]


def photos_of_dataset(
    predictor: Predictor, dataset: Dataset, split_name: str | None, with_depth: bool
) -> tuple[int, Iterator[Photo]]:
    shared = shared_objects(predictor, dataset)
    if isinstance(dataset, CropDataset):
        raise InputError(f"{dataset.root} holds crops, and no photographs; `posefall evaluate` scores those")
    split, chunks = held_out_chunks(dataset, split_name)
    frames = [one for chunk in chunks for one in dataset.read_chunk(split, chunk, dataset.cameras[0], False)]

    def photo(name: str, frame: Frame) -> Photo:
        true_boxes = None
        if not predictor.finders:
            known = known_boxes(frame, dataset.models, shared)
            known = known.where(known.visibilities >= BOP_LEAST_VISIBLE)
            true_boxes = predictor.given(list(zip(known.obj_ids.tolist(), known.boxes, strict=True)))
        place, depth_m = (scene_id(frame.files.chunk), frame.image_id), frame.aligned_depth_m() if with_depth else None
        return Photo(name, *place, frame.rgb(), frame.camera, True, depth_m, true_boxes)

    return len(frames), map(photo, _names([frame.rgb_path for frame in frames]), frames)


def photos_of_files(
    predictor: Predictor,
    paths: list[Path],
    depths: list[DepthFile] | None,
    calibration: Path | None,
    raw: bool,
    listener: Listener,
) -> Iterator[Photo]:
    trained = next(iter(predictor.finders.values())).record.inputs.camera
    scenes, said = [scene_id(path.resolve().parent.parent) for path in paths], set()
    numbers = [int(path.stem) for path in paths if path.stem.isdecimal()]
    if len(set(zip(scenes, numbers, strict=False))) < len(paths):
        numbers = list(range(len(paths)))
    for k, (name, scene, number, path) in enumerate(zip(_names(paths), scenes, numbers, paths, strict=True)):
        rgb = read_image(path, 2**16)
        (height, width), depth_m = rgb.shape[:2], depths[k].depth_m(rgb.shape) if depths else None
        if calibration:
            yield Photo(name, scene, number, rgb, camera_for(calibration, raw, path, rgb.shape), True, depth_m)
            continue
        is_known = trained is not None and (trained.width, trained.height) == (width, height)
        if depths and not is_known:
            raise InputError(
                f"{path} is not of the training camera's size, and depth needs its camera; add --calibration"
            )
        if is_known not in said:
            said.add(is_known)
            listener.say(
                "With no --calibration, pictures of the training camera's size are taken to be from that camera."
                if is_known
                else f"With no --calibration, a lens of {_USUAL_FOV_DEG} degrees is assumed, and no poses are written."
            )
        focal_px = Camera.from_fov(max(width, height), 1, _USUAL_FOV_DEG).fx
        guess = Camera(width, height, focal_px, focal_px, (width - 1) / 2, (height - 1) / 2)
        yield Photo(name, scene, number, rgb, trained if trained and is_known else guess, is_known, depth_m)
