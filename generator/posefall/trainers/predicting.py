"""`predict`: pictures and result files for a folder of photographs."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..dataset.annotations import pose_entries
from ..dataset.reader import Frame
from ..dataset.selection import check_one_type, scene_id, split_chunks
from ..dataset.shard_reader import CropDataset
from ..dataset.storage import replacing, write_json
from ..errors import InputError
from ..geometry.camera import Camera
from ..geometry.framing import areas, clipped
from ..listener import SILENT, Listener
from ..metrics.detection import Found, coco_box
from ..metrics.viewpoint import ANGLES
from ..models.bop_models import models_folder
from ..models.files import find_files
from ..models.material import read_image
from ..recipe.calibration import read_calibration
from .detector.examples import known_boxes
from .drawing import distributions, with_contours
from .evaluating import checked_dataset
from .predictor import MIN_SCORE, Prediction, Predictor

_PICTURES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
_PREDICTIONS, _DETECTIONS, _RESULTS, _CONTOURS, _VIEWPOINTS = (
    "predictions.json",
    "detections.json",
    "results.csv",
    "contours",
    "viewpoints",
)
_USUAL_FOV_DEG = 60
_LEAST_VISIBILITY = 0.1


@dataclass(frozen=True, eq=False)
class _Photo:
    name: str
    scene_id: int
    image_id: int
    rgb: np.ndarray
    camera: Camera
    has_scale: bool = True  # or else its camera is a guess, and so would a distance be
    true_boxes: Found | None = None


def predict_files(
    predictor: Predictor,
    images: Path,
    out: Path,
    *,
    calibration: Path | None = None,
    raw: bool = False,
    split: str | None = None,
    frame: str = "model",
    min_score: float = MIN_SCORE,
    listener: Listener = SILENT,
) -> None:
    """`images` is a file, a folder, a glob or a dataset, which brings its cameras. `frame` is model or file."""
    if models_folder(images):
        if calibration:
            raise InputError(f"{images} is a dataset and has its own cameras; leave out --calibration")
        count, photos = _of_dataset(predictor, images, split)
    else:
        if not predictor.detectors:
            raise InputError(
                "a viewpoint run needs boxes; name a detector's run beside it, or a labelled dataset for --on"
            )
        paths = [path for path in find_files([images], _PICTURES) if not _is_output(path, out)]
        camera = read_calibration((calibration,), raw, None, 1)[0].camera if calibration else None
        count, photos = len(paths), _of_files(predictor, paths, camera, listener)
    if not count:
        raise InputError(f"{images} holds no pictures but those that --out {out} would replace; choose another --out")
    _claim(out)
    entries, detections, rows = {}, [], ["scene_id,im_id,obj_id,score,R,t,time"]
    listener.progress(0, count)
    for done, photo in enumerate(photos, 1):
        start_s = time.perf_counter()
        found = photo.true_boxes or predictor.detect(photo.rgb, photo.camera)
        predictions = predictor.describe(photo.rgb, photo.camera, found, min_score)
        seconds = round(time.perf_counter() - start_s, 4)
        entries[photo.name] = [_entry(one, photo, frame) for one in predictions]
        detections += _bop_detections(found, photo, seconds)
        rows += _bop_rows(predictions, photo, seconds)
        drawn = {
            _CONTOURS: with_contours(photo.rgb, photo.camera, predictions, predictor.models),
            _VIEWPOINTS: distributions(predictions),
        }
        for folder, picture in drawn.items():
            (path := out / folder / photo.name).unlink(missing_ok=True)
            if picture:
                path.parent.mkdir(parents=True, exist_ok=True)
                picture.save(path, quality=92, compress_level=1)
        listener.progress(done, count)
    write_json(out / _DETECTIONS, detections)
    with replacing(out / _RESULTS) as file:
        file.write("\n".join(rows) + "\n")
    write_json(out / _PREDICTIONS, entries, indent=1)


def _is_output(path: Path, out: Path) -> bool:
    return any(path.resolve().is_relative_to((out / folder).resolve()) for folder in (_CONTOURS, _VIEWPOINTS))


def _claim(out: Path) -> None:
    """predictions.json marks the folder as one whose files may be replaced."""
    if (out / _PREDICTIONS).is_file():
        return
    if taken := [name for name in (_DETECTIONS, _RESULTS, _CONTOURS, _VIEWPOINTS) if (out / name).exists()]:
        raise InputError(f"{out} holds a {taken[0]} that Posefall did not write; choose another --out")
    try:
        out.mkdir(parents=True, exist_ok=True)
        write_json(out / _PREDICTIONS, {})
    except OSError as error:
        raise InputError(f"cannot write to {out}: {error.strerror}; choose another --out") from error


def _names(paths: list[Path]) -> list[str]:
    """Their file names, after as much of their folders as tells them apart."""
    top = os.path.commonpath([path.resolve().parent for path in paths]) if paths else ""
    return [(path.resolve().parent.relative_to(top) / path.name).as_posix() for path in paths]


def _of_dataset(predictor: Predictor, root: Path, split_name: str | None) -> tuple[int, Iterator[_Photo]]:
    dataset, shared = checked_dataset(predictor, root)
    if isinstance(dataset, CropDataset):
        raise InputError(f"{root} holds crops, and no photographs; `posefall evaluate` scores those")
    split, chunks = split_chunks(dataset, split_name or next(reversed(dataset.splits), None))
    check_one_type(chunks)
    frames = [one for chunk in chunks for one in dataset.read_chunk(split, chunk, dataset.cameras[0], False)]

    def photo(name: str, frame: Frame) -> _Photo:
        true_boxes = None
        if not predictor.detectors:
            indices, boxes, seen = known_boxes(frame, dataset.models, shared)
            obj_ids = np.array([frame.instances[k].obj_id for k in indices], int)
            true_boxes = Found(*(one[seen >= _LEAST_VISIBILITY] for one in (obj_ids, boxes, np.ones(len(boxes)))))
        return _Photo(name, scene_id(frame.files.chunk), frame.image_id, frame.rgb(), frame.camera, True, true_boxes)

    return len(frames), map(photo, _names([frame.rgb_path for frame in frames]), frames)


def _of_files(predictor: Predictor, paths: list[Path], given: Camera | None, listener: Listener) -> Iterator[_Photo]:
    trained = next(iter(predictor.detectors.values())).record.inputs.camera
    stems = [path.stem for path in paths]
    numbered = all(stem.isdecimal() for stem in stems) and len(set(map(int, stems))) == len(stems)
    assert trained
    said = set()
    for number, (name, path) in enumerate(zip(_names(paths), paths, strict=True)):
        rgb = read_image(path, 2**16)
        height, width = rgb.shape[:2]
        if given and abs(given.width * height / (given.height * width) - 1) > 0.005:
            raise InputError(f"{path} is {width}x{height}, and the calibration is for {given.width}x{given.height}")
        camera = (
            given.resized(width, height)
            if given
            else trained
            if (trained.width, trained.height) == (width, height)
            else None
        )
        if not given and (message := _assumption(camera is not None)) not in said:
            said.add(message)
            listener.say(message)
        guess = Camera.from_fov(max(width, height), 1, _USUAL_FOV_DEG).fx
        yield _Photo(
            name,
            scene_id(path.resolve().parent.parent),
            int(path.stem) if numbered else number,
            rgb,
            camera or Camera(width, height, guess, guess, (width - 1) / 2, (height - 1) / 2),
            camera is not None,
        )


def _assumption(is_trained: bool) -> str:
    if is_trained:
        return "With no --calibration, pictures of the training camera's size are taken to be from that camera."
    return f"With no --calibration, the lens is taken to span {_USUAL_FOV_DEG} degrees, and no poses are written."


def _entry(prediction: Prediction, photo: _Photo, frame: str) -> dict[str, Any]:
    box = coco_box(clipped(prediction.box, photo.camera.width, photo.camera.height).round(2))
    entry = {
        "obj_id": prediction.obj_id,
        "name": prediction.name,
        "score": round(prediction.score, 4),
        "bbox": np.round(box, 2).tolist(),
    }
    if prediction.viewpoint:
        entry |= zip(ANGLES, prediction.viewpoint.angles_deg.round(2).tolist(), strict=True)
    pose = {"model": prediction.camera_from_model, "file": prediction.camera_from_file}[frame]
    return entry | (pose_entries(pose, "m2c") if pose is not None and photo.has_scale else {})


def _bop_detections(found: Found, photo: _Photo, seconds: float) -> list[dict[str, Any]]:
    place, boxes = (
        {"scene_id": photo.scene_id, "image_id": photo.image_id},
        clipped(found.boxes, photo.camera.width, photo.camera.height),
    )
    return [
        place
        | {
            "category_id": int(obj_id),
            "score": round(float(score), 5),
            "bbox": np.round(coco_box(box), 2).tolist(),
            "time": seconds,
        }
        for obj_id, box, score in zip(found.obj_ids, boxes, found.scores, strict=True)
        if areas(box) > 0
    ]


def _bop_rows(predictions: list[Prediction], photo: _Photo, seconds: float) -> Iterator[str]:
    for one in predictions:
        if one.camera_from_model is not None and photo.has_scale:
            rotation, shift = (" ".join(map(str, part)) for part in pose_entries(one.camera_from_model, "m2c").values())
            yield f"{photo.scene_id},{photo.image_id},{one.obj_id},{one.score:.5f},{rotation},{shift},{seconds}"
