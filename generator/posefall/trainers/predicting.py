"""`predict`: pictures and result files for a folder of photographs."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..dataset.annotations import pose_entries
from ..dataset.depth_files import PICTURES, colour_pictures, depth_files
from ..dataset.opening import open_dataset
from ..dataset.results import HEADER, Result, result_line
from ..dataset.storage import read_json, replacing, write_json
from ..errors import InputError
from ..geometry.framing import areas, clipped
from ..listener import SILENT, Listener
from ..metrics.detection import Found, coco_box
from ..metrics.viewpoint import ANGLES
from ..models.bop_models import models_folder
from ..models.files import find_files
from ..scoring.targets import is_icp
from .drawing import distributions, with_contours
from .evaluating import numbered_as
from .photos import Photo, photos_of_dataset, photos_of_files
from .predictor import MIN_SCORE, Prediction, Predictor, as_found

_PREDICTIONS, _DETECTIONS, _RESULTS = "predictions.json", "detections.json", "results.csv"
# In a folder whose files of these names may be replaced.
_MARK = ".posefall-predictions"
_CONTOURS, _VIEWPOINTS = "contours", "viewpoints"


def predict_files(
    predictor: Predictor,
    images: Path,
    out: Path,
    *,
    calibration: Path | None = None,
    raw: bool = False,
    depth: Path | None = None,
    depth_scale: float | None = None,
    refine: str | None = None,
    split: str | None = None,
    frame: str = "model",
    min_score: float = MIN_SCORE,
    listener: Listener = SILENT,
) -> None:
    """`images` is a file, a folder, a glob or a dataset, with its cameras and depth. `frame` is model or file."""
    refines = is_icp(refine) or depth is not None
    if refines and not predictor.posed_ids:
        raise InputError("a detector gives no poses to refine; name a viewpoint run beside it, or leave out the depth")
    if models_folder(images):
        if calibration or depth or depth_scale:
            raise InputError(
                f"{images} is a dataset and has its own cameras and depth; leave out --calibration and --depth"
            )
        predictor = numbered_as(dataset := open_dataset(images), predictor, listener)
        count, photos = photos_of_dataset(predictor, dataset, split, refines)
    else:
        if not predictor.finders:
            raise InputError(
                "a viewpoint run needs boxes; name a detector's run beside it, or a labelled dataset for --on"
            )
        if (refines or depth_scale) and not depth:
            raise InputError("ICP needs depth images; name their folder with --depth")
        pictures = colour_pictures(images, depth) if depth else find_files([images], PICTURES)
        paths = [path for path in pictures if not _is_within(path, [out / _CONTOURS, out / _VIEWPOINTS])]
        depths = depth_files(paths, depth, depth_scale) if depth else None
        count, photos = len(paths), photos_of_files(predictor, paths, depths, calibration, raw, listener)
    if not count:
        raise InputError(f"{images} holds no pictures but those that --out {out} would replace; choose another --out")
    _claim(out)
    entries, detections, rows = {}, [], [HEADER]
    listener.progress(sure_by_colour := 0, count)
    # What was found before a bad picture is kept.
    try:
        for done, photo in enumerate(photos, 1):
            start_s = time.perf_counter()
            found = predictor.find(photo.rgb, photo.camera) if photo.true_boxes is None else photo.true_boxes
            predictions = predictor.sure(photo.rgb, photo.camera, found, photo.depth_m, min_score)
            sure_by_colour += any(one.score >= min_score for one in found)
            seconds = round(time.perf_counter() - start_s, 4)
            entries[photo.name] = [_entry(one, photo, frame) for one in predictions]
            detections += _bop_detections(as_found(found), photo, seconds)
            rows += _bop_rows(predictions, photo, seconds)
            _save(with_contours(photo.rgb, photo.camera, predictions, predictor.models), out / _CONTOURS / photo.name)
            _save(distributions(predictions), out / _VIEWPOINTS / photo.name)
            listener.progress(done, count)
    finally:
        if entries:
            write_json(out / _DETECTIONS, detections)
            with replacing(out / _RESULTS) as file:
                file.write("\n".join(rows) + "\n")
            write_json(out / _PREDICTIONS, entries, indent=1)
    counts = [len(own) for own in entries.values()]
    listener.say(f"Found {sum(counts)} objects, in {np.count_nonzero(counts)} of {count} pictures")
    if sure_by_colour and not any(entries.values()):
        listener.say("The depth refuted all that was found by colour. Check --depth-scale and the calibration.")


def _save(picture: Image.Image | None, path: Path) -> None:
    path.unlink(missing_ok=True)
    if picture:
        path.parent.mkdir(parents=True, exist_ok=True)
        picture.save(path, quality=92, compress_level=1)


def _is_within(path: Path, folders: list[Path]) -> bool:
    return any(path.parent.resolve().is_relative_to(folder.resolve()) for folder in folders)


def _claim(out: Path) -> None:
    if (out / _MARK).is_file():
        # The last pictures go with their results, and any others that lie among them stay.
        drawn = read_json(out / _PREDICTIONS) if (out / _PREDICTIONS).exists() else {}
        for folder in (out / _CONTOURS, out / _VIEWPOINTS):
            for path in [path for path in folder.rglob("*") if path.relative_to(folder).as_posix() in drawn]:
                path.unlink()
        return
    if taken := [
        name for name in (_PREDICTIONS, _DETECTIONS, _RESULTS, _CONTOURS, _VIEWPOINTS) if (out / name).exists()
    ]:
        raise InputError(f"{out} holds a {taken[0]} that Posefall did not write; choose another --out")
    try:
        out.mkdir(parents=True, exist_ok=True)
        (out / _MARK).touch()
    except OSError as error:
        raise InputError(f"cannot write to {out}: {error.strerror}; choose another --out") from error


def _entry(prediction: Prediction, photo: Photo, frame: str) -> dict[str, Any]:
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


def _bop_detections(found: Found, photo: Photo, seconds: float) -> list[dict[str, Any]]:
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


def _bop_rows(predictions: list[Prediction], photo: Photo, seconds: float) -> Iterator[str]:
    for one in predictions:
        if one.camera_from_model is not None and photo.has_scale:
            yield result_line(
                photo.scene_id, photo.image_id, Result(one.obj_id, one.score, one.camera_from_model), seconds
            )
