"""`load_run`: trained networks in sequence, from a picture to poses."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike

from ..dataset.reader import StoredModel
from ..errors import InputError
from ..geometry.camera import Camera
from ..geometry.framing import pose_from_box
from ..geometry.poses import nearest_rigid, rescaled
from ..geometry.viewpoint import rotation_from_angles
from ..metrics.detection import Found
from .detector.detector import Detector
from .placement import choose_device
from .runs import Run, open_run
from .sameness import check_same_mesh
from .viewpoint.estimator import Estimator, Viewpoint

# About where false detections are as many as missed objects.
MIN_SCORE = 0.6


@dataclass(frozen=True, eq=False)
class Prediction:
    obj_id: int
    name: str
    score: float
    box: np.ndarray  # left, top, right, bottom of the whole object, from the picture's corner; it may reach outside
    # These are None for an object that no viewpoint run knows.
    viewpoint: Viewpoint | None = None
    camera_from_model: np.ndarray | None = None  # 4x4, in metres
    camera_from_file: np.ndarray | None = None  # likewise, for the mesh file's own coordinates taken in metres


class Predictor:
    def __init__(self, runs: Sequence[Run], device: torch.device) -> None:
        self.models: dict[int, StoredModel] = {}
        self.detectors: dict[int, Detector] = {}
        self.estimators: dict[int, Estimator] = {}
        for run in runs:
            network = run.network.to(device)
            for obj_id, model in run.models.items():
                if obj_id in self.models:
                    check_same_mesh(self.models[obj_id], model)
                if obj_id in (self.detectors if isinstance(network, Detector) else self.estimators):
                    raise InputError(f"two {network.record.settings.model} runs know object {obj_id}; name one of them")
                if isinstance(network, Detector):
                    self.detectors[obj_id] = network
                    self.models.setdefault(obj_id, model)
                elif isinstance(network, Estimator):
                    # Its angles are about its own model's up.
                    self.estimators[obj_id], self.models[obj_id] = network, model

    def predict(
        self,
        image: np.ndarray,
        K: ArrayLike | Camera,
        *,
        min_score: float = MIN_SCORE,
        boxes: Sequence[tuple[int, ArrayLike]] | None = None,
    ) -> list[Prediction]:
        """`image` is HxWx3 RGB bytes, or HxW grey ones. `K` is 3x3, or a Camera, which may have distortion.

        `boxes` are object ids with their (left, top, right, bottom), in place of a detector's.
        """
        rgb = _checked_picture(image)
        camera = _checked_camera(K, rgb)
        found = self.detect(rgb, camera) if boxes is None else self._given(boxes)
        return self.describe(rgb, camera, found, min_score)

    def detect(self, rgb: np.ndarray, camera: Camera) -> Found:
        if not self.detectors:
            raise InputError("a viewpoint run needs boxes; name a detector's run beside it")
        each = [detector.detect(rgb, camera) for detector in dict.fromkeys(self.detectors.values())]
        found = Found(*map(np.concatenate, zip(*each, strict=True)))
        return Found(*(column[np.argsort(-found.scores, kind="stable")] for column in found))

    def estimate(self, rgb: np.ndarray, camera: Camera, obj_ids: np.ndarray, boxes: np.ndarray) -> dict[int, Viewpoint]:
        """By their places among the boxes, for the objects that a viewpoint run knows."""
        viewpoints: dict[int, Viewpoint] = {}
        for estimator in dict.fromkeys(self.estimators.values()):
            own = np.flatnonzero(np.isin(obj_ids, estimator.record.objects))
            viewpoints |= zip(
                own.tolist(), estimator.estimate(rgb, camera, obj_ids[own].tolist(), boxes[own]), strict=True
            )
        return viewpoints

    def describe(self, rgb: np.ndarray, camera: Camera, found: Found, min_score: float) -> list[Prediction]:
        obj_ids, boxes, scores = (column[found.scores >= min_score] for column in found)
        viewpoints, predictions = self.estimate(rgb, camera, obj_ids, boxes), []
        for k, (obj_id, box, score) in enumerate(zip(obj_ids.tolist(), boxes, scores.tolist(), strict=True)):
            model, pose, file_pose = self.models[obj_id], None, None
            if k in viewpoints:
                azimuth, elevation, inplane = viewpoints[k].angles_deg
                rotation = rotation_from_angles(azimuth, elevation, inplane, model.up)
                pose = pose_from_box(camera, box, rotation, model.hull_corners, model.centre_m)
                mm_from_file = np.reshape(model.info.get("model_from_file", np.eye(4)), (4, 4))
                file_pose = pose @ rescaled(nearest_rigid(mm_from_file), 0.001)
            predictions.append(Prediction(obj_id, model.name, score, box, viewpoints.get(k), pose, file_pose))
        return predictions

    def _given(self, boxes: Sequence[tuple[int, ArrayLike]]) -> Found:
        for obj_id, box in boxes:
            if obj_id not in self.estimators:
                raise InputError(f"no viewpoint run knows object {obj_id}; they know {sorted(self.estimators)}")
            sides = np.asarray(box, float)
            if sides.shape != (4,) or not np.isfinite(sides).all() or (sides[2:] <= sides[:2]).any():
                raise InputError(f"a box is (left, top, right, bottom), and not {sides.tolist()}")
        corners = np.array([box for _, box in boxes], float).reshape(-1, 4)
        return Found(np.array([obj_id for obj_id, _ in boxes], int), corners, np.ones(len(boxes)))


def load_run(*paths: str | Path, device: str = "auto") -> Predictor:
    """One run, or a detector's and viewpoint runs to be used in sequence. `device` is auto, cpu or gpu."""
    if not paths:
        raise InputError("name at least one run")
    return Predictor([open_run(Path(path)) for path in paths], choose_device(device))


def _checked_picture(image: np.ndarray) -> np.ndarray:
    pixels = np.asarray(image)
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,), (4,)) or not pixels.size:
        raise InputError(f"a picture is height x width x 3 of uint8, and this is {pixels.shape} of {pixels.dtype}")
    return np.ascontiguousarray(np.broadcast_to(np.atleast_3d(pixels)[..., :3], (*pixels.shape[:2], 3)))


def _checked_camera(K: ArrayLike | Camera, rgb: np.ndarray) -> Camera:
    height, width = rgb.shape[:2]
    if isinstance(K, Camera):
        if (K.width, K.height) != (width, height):
            raise InputError(f"the camera is {K.width}x{K.height}, and the picture {width}x{height}")
        return K
    matrix = np.asarray(K, float)
    if (
        matrix.size != 9
        or not np.isfinite(matrix).all()
        or min(matrix.flat[[0, 4]]) <= 0
        or matrix.flat[6:].tolist() != [0, 0, 1]
    ):
        raise InputError(f"K is [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], and not {matrix.tolist()}")
    return Camera(width, height, *matrix.flat[[0, 4, 2, 5]].tolist())
