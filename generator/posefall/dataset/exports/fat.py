"""Falling Things' format, which DOPE trains from. Lengths are centimetres, and a picture spans 0 to its width."""

import json
import math
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ...geometry.camera import Camera
from ...geometry.poses import invert, nearest_rigid, rigid, transform
from ...labels.masks import draw_silhouette
from ...models.model import CUBOID_SIGNS
from ...recipe.schema import Output
from ..coverage import models_of, owners_of, projected_box
from ..reader import Dataset, Frame, StoredModel
from .files import Files, Format, Source, chunk_folders, class_png, color_png, depth_png, plain_names

_CM = 100
_DEPTH_STEP_MM = 0.1
# Unreal's frames are left-handed. Its cameras look along x with z up, and its world has our y turned round.
_OPENCV_FROM_UNREAL = np.array([[0, 1, 0], [0, 0, -1], [1, 0, 0]])
_UNREAL_FROM_WORLD = np.diag([1, -1, 1])


class FallingThings(Format):
    needs_pinhole = True

    def __init__(self, dataset: Dataset, output: Output) -> None:
        super().__init__(dataset, output)
        self._names = plain_names(dataset)
        fitting = max(self._names, default=0) < 256
        self._classes = {obj_id: obj_id if fitting else rank for rank, obj_id in enumerate(self._names, 1)}

    def folders(self) -> dict[str, list[Source]]:
        return chunk_folders(self.dataset)

    def folder_files(self, first_frames: list[Frame]) -> Files:
        objects = [
            {
                "class": self._names[obj_id],
                "segmentation_class_id": self._classes[obj_id],
                "fixed_model_transform": _listed(_centred_from_file(model).T),
                "cuboid_dimensions": _listed(np.ptp(model.bounds_m, axis=0) * _CM),
            }
            for obj_id, model in sorted(self.dataset.models.items())
        ]
        return {
            "_object_settings.json": _json(
                {"exported_object_classes": list(self._names.values()), "exported_objects": objects}
            ),
            "_camera_settings.json": _json({"camera_settings": [_camera_settings(frame) for frame in first_frames]}),
        }

    def frame_files(self, frame: Frame, position: int) -> Files:
        models, owners = models_of(frame, self.dataset.models), owners_of(frame, self.dataset.models)
        shown_px = np.bincount(owners[owners >= 0], minlength=len(models))
        label = {
            "camera_data": _camera_data(frame),
            "objects": [self._object(frame, k, models[k], int(shown_px[k])) for k in np.flatnonzero(shown_px).tolist()],
        }
        stem, classes = f"{frame.image_id:06d}.{_eye(frame)}", [self._classes[model.obj_id] for model in models]
        return {
            f"{stem}.png": color_png(frame),
            f"{stem}.depth.png": depth_png(frame, _DEPTH_STEP_MM),
            f"{stem}.seg.png": class_png(owners, classes, max(self._classes.values())),
            f"{stem}.json": _json(label),
        }

    def _object(self, frame: Frame, index: int, model: StoredModel, shown_px: int) -> dict[str, Any]:
        instance, camera = frame.instances[index], frame.camera
        pose = nearest_rigid(instance.camera_from_model) @ rigid(translation=model.centre_m)
        corners = transform(pose, CUBOID_SIGNS * np.ptp(model.bounds_m, axis=0) / 2)
        permuted = np.eye(4)
        permuted[:3, :3], permuted[3, :3] = _OPENCV_FROM_UNREAL.T @ pose[:3, :3].T, pose[:3, 3] * _CM
        if instance.info:
            visibility = instance.info["visib_fract"]
        else:
            whole_px = draw_silhouette(camera, *model.geometry, instance.camera_from_model).full_area_px
            visibility = min(shown_px / max(whole_px, 1), 1)
        top_left, bottom_right = _listed(projected_box(frame, index, model).reshape(2, 2)[:, ::-1])
        return {
            "class": self._names[model.obj_id],
            "instance_id": index,
            "visibility": visibility,
            "location": _listed(pose[:3, 3] * _CM),
            "quaternion_xyzw": _quaternion(pose[:3, :3]),
            "pose_transform_permuted": _listed(permuted),
            "cuboid_centroid": _listed(pose[:3, 3] * _CM),
            "projected_cuboid_centroid": _listed(camera.project_clamped(pose[:3, 3]) + 0.5),
            "bounding_box": {"top_left": top_left, "bottom_right": bottom_right},
            "cuboid": _listed(corners * _CM),
            "projected_cuboid": _listed(camera.project_clamped(corners) + 0.5),
        }


def _eye(frame: Frame) -> str:
    return frame.files.camera or "left"


def _centred_from_file(model: StoredModel) -> np.ndarray:
    """From the mesh file that the model was made from, or else from the dataset's own, to centimetres."""
    own = np.diag([1000 / model.units_per_m] * 3 + [1])
    mm_from_file = np.reshape(model.info.get("model_from_file", own), (4, 4))
    return rigid(translation=-model.centre_m * _CM) @ np.diag([_CM / 1000] * 3 + [1]) @ mm_from_file


def _intrinsics(lens: Camera) -> dict[str, float]:
    return {
        "resX": lens.width,
        "resY": lens.height,
        "fx": lens.fx,
        "fy": lens.fy,
        "cx": lens.cx + 0.5,
        "cy": lens.cy + 0.5,
        "s": 0,
    }


def _camera_settings(frame: Frame) -> dict[str, Any]:
    lens = frame.camera
    return {
        "name": _eye(frame),
        "horizontal_fov": round(math.degrees(2 * math.atan(lens.width / 2 / lens.fx)), 9),
        "intrinsic_settings": _intrinsics(lens),
        "captured_image_size": {"width": lens.width, "height": lens.height},
    }


def _camera_data(frame: Frame) -> dict[str, Any]:
    pose = np.eye(4) if frame.camera_from_world is None else invert(nearest_rigid(frame.camera_from_world))
    return {
        "location_worldframe": _listed(_UNREAL_FROM_WORLD @ pose[:3, 3] * _CM),
        "quaternion_xyzw_worldframe": _quaternion(_UNREAL_FROM_WORLD @ pose[:3, :3] @ _OPENCV_FROM_UNREAL),
        "intrinsics": _intrinsics(frame.camera),
    }


def _quaternion(rotation: np.ndarray) -> list[float]:
    return _listed(Rotation.from_matrix(rotation).as_quat(canonical=True))


def _listed(values: np.ndarray) -> Any:
    return (values.round(9) + 0.0).tolist()


def _json(content: Any) -> bytes:
    return json.dumps(content, allow_nan=False).encode()
