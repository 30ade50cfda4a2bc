"""What `annotate` is given: a video's frames, the models, and rough poses."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..dataset.annotations import poses_from_entries
from ..dataset.depth_files import DepthFile, colour_pictures, depth_files, numbers_in
from ..dataset.layout import CameraFiles
from ..dataset.opening import stored_models
from ..dataset.reader import Dataset, StoredModel
from ..dataset.storage import read_json
from ..errors import InputError
from ..fitting.scan import Scan
from ..geometry.camera import Camera
from ..geometry.poses import is_rigid, nearest_rigid
from ..models.bop_models import INFO_NAME, models_folder
from ..models.material import read_image
from ..recipe.calibration import camera_for


@dataclass(frozen=True)
class Shot:
    image_id: int
    picture: Path
    depth: DepthFile
    camera: Camera

    def scan(self) -> Scan:
        return Scan(self.camera, self.depth.depth_m((self.camera.height, self.camera.width)))


def read_recording(
    place: Path, depth: Path | None, depth_scale: float | None, calibration: Path | None, raw: bool
) -> list[Shot]:
    """`place` is a scene's folder in BOP's layout, a dataset of one scene, or a folder of pictures."""
    scenes = [one.parent for pattern in ("", "*/*/") for one in place.glob(f"{pattern}scene_camera.json")]
    if len(scenes) > 1:
        raise InputError(f"{place} holds several scenes; name the folder of one, such as {min(scenes)}")
    if scenes:
        if calibration:
            raise InputError(f"{scenes[0]} has its own cameras; leave out --calibration")
        if not (frames := Dataset(place, None, {}, {}).read_chunk("", scenes[0], viewpoints=False)):
            raise InputError(f"{scenes[0] / 'scene_camera.json'} lists no frames")
        folder = depth or CameraFiles(scenes[0]).folder("depth")
        files = depth_files([frame.rgb_path for frame in frames], folder, depth_scale or 1)
        return [
            Shot(frame.image_id, frame.rgb_path, DepthFile(file.path, depth_scale or frame.depth_scale), frame.camera)
            for frame, file in zip(frames, files, strict=True)
        ]
    depth = depth or (place / "depth" if (place / "depth").is_dir() else place)
    pictures = colour_pictures(place, depth)
    if not calibration:
        raise InputError(f"{place} has no scene_camera.json; name the camera's file with --calibration")
    # frame_10 comes after frame_9.
    pictures.sort(key=lambda path: (path.parent, _order(path), path.name))
    camera = camera_for(calibration, raw, pictures[0], read_image(pictures[0], 2**16).shape)
    numbers = [own[0] for path in pictures if len(own := numbers_in(path)) == 1 and own[0] < 10**6]
    image_ids = numbers if len(set(numbers)) == len(pictures) else range(len(pictures))
    files = depth_files(pictures, depth, depth_scale)
    return [Shot(*one, camera) for one in zip(image_ids, pictures, files, strict=True)]


def _order(path: Path) -> list[float]:
    """A number with a point is a time."""
    return [float(number) for number in re.findall(r"\d+(?:\.\d+)?", path.stem)]


def read_models(given: Path | None, recording: Path) -> dict[int, StoredModel]:
    """By default those of the dataset that the recording is in."""
    places = [given] if given else [recording, *recording.resolve().parents[:2]]
    for place in places:
        if folder := place if (place / INFO_NAME).is_file() else models_folder(place):
            return stored_models(folder.resolve())
    raise InputError(
        f"{places[0]} has no models in BOP's layout; name with --models a dataset that has your objects, "
        "such as one that Posefall generated"
    )


def read_rough_poses(path: Path, first: Shot, models: dict[int, StoredModel]) -> list[tuple[StoredModel, np.ndarray]]:
    """From a list as in scene_gt.json, or from all of that file or of predictions.json."""
    entries: Any = read_json(path)
    if isinstance(entries, dict):
        keys = [key for key in entries if key == str(first.image_id) or Path(key).name == first.picture.name]
        keys = keys or (list(entries) if len(entries) == 1 else [])
        if "obj_id" not in entries and not keys:
            raise InputError(f"{path} has nothing for the first frame, which is {first.picture}")
        entries = [entries] if "obj_id" in entries else entries[keys[0]]
    try:
        poses, obj_ids = poses_from_entries(entries, "m2c"), [int(entry["obj_id"]) for entry in entries]
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path}: each pose needs obj_id, cam_R_m2c (9 numbers) and cam_t_m2c (3); {error!r}"
        ) from error
    if not obj_ids:
        raise InputError(f"{path} has no pose for the first frame")
    for number, (obj_id, pose) in enumerate(zip(obj_ids, poses, strict=True), 1):
        if obj_id not in models:
            raise InputError(f"{path}: pose {number} is of object {obj_id}, and the models are {sorted(models)}")
        if not np.isfinite(pose).all() or not is_rigid(pose, 0.1):
            raise InputError(f"{path}: the cam_R_m2c of pose {number} is not a rotation")
        if (pose @ np.append(models[obj_id].pivot_m, 1))[2] < models[obj_id].radius_m / 2:
            raise InputError(f"{path}: pose {number} is not in front of the camera; cam_t_m2c is in mm, with z forward")
    return [(models[obj_id], nearest_rigid(pose)) for obj_id, pose in zip(obj_ids, poses, strict=True)]
