"""`load_run`: trained networks in sequence, from a picture to poses."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike

from ..dataset.reader import StoredModel
from ..errors import InputError
from ..fitting.icp import refined
from ..geometry.camera import Camera
from ..geometry.framing import box_of, pose_from_box
from ..geometry.poses import nearest_rigid, rescaled, transform
from ..geometry.viewpoint import rotation_from_angles
from ..metrics.detection import Found
from .arguments import checked_box, checked_camera, checked_depth_m, checked_picture
from .detector.detector import Detector
from .network import Network
from .placement import choose_device
from .posecnn.locator import Locator
from .runs import open_run
from .sameness import check_same_mesh
from .viewpoint.estimator import Estimator, Viewpoint

# About where false detections are as many as missed objects.
MIN_SCORE = 0.6
# What a true pose reaches on a real depth image.
_FULL_AGREEMENT = 0.7


@dataclass(frozen=True, eq=False)
class Prediction:
    obj_id: int
    name: str
    score: float
    box: np.ndarray  # left, top, right, bottom of the whole object, from the picture's corner; it may reach outside
    # These two are None for an object that only a detector knows.
    camera_from_model: np.ndarray | None = None  # 4x4, in metres
    camera_from_file: np.ndarray | None = None  # likewise, for the mesh file's own coordinates taken in metres
    viewpoint: Viewpoint | None = None  # from a viewpoint run
    mask: np.ndarray | None = None  # from PoseCNN: the pixels that show it


class Predictor:
    def __init__(self, networks: Sequence[Network], device: torch.device) -> None:
        self.networks, self.device = networks, device
        self.models: dict[int, StoredModel] = {}
        self.finders: dict[int, Detector | Locator] = {}
        self.estimators: dict[int, Estimator] = {}
        # An estimator's angles are about its own model's up, so its models come last and prevail.
        for network in sorted(networks, key=lambda one: isinstance(one, Estimator)):
            own: dict = self.estimators if isinstance(network, Estimator) else self.finders
            for obj_id, model in network.to(device).models.items():
                if rival := own.get(obj_id) or (isinstance(self.finders.get(obj_id), Locator) and self.finders[obj_id]):
                    kinds = [one.record.settings.model for one in (rival, network)]
                    raise InputError(
                        f"a {kinds[0]} run and a {kinds[1]} run both know object {obj_id}; name one of them"
                    )
                if obj_id in self.models:
                    check_same_mesh(self.models[obj_id], model)
                own[obj_id], self.models[obj_id] = network, model

    @property
    def posed_ids(self) -> list[int]:
        """The objects that it gives poses of."""
        return [key for key in self.models if key in self.estimators or isinstance(self.finders.get(key), Locator)]

    def predict(
        self,
        image: np.ndarray,
        K: ArrayLike | Camera,
        depth: np.ndarray | None = None,
        *,
        min_score: float = MIN_SCORE,
        boxes: Sequence[tuple[int, ArrayLike]] | None = None,
    ) -> list[Prediction]:
        """`image` is HxWx3 RGB bytes, or HxW grey ones. `K` is 3x3, or a Camera, which may have distortion.

        With `depth`, which is HxW floats in metres and aligned to the image, ICP refines the poses.
        `boxes` are object ids with their (left, top, right, bottom), in place of a detector's.
        """
        rgb = checked_picture(image)
        camera, depth_m = checked_camera(K, rgb), None if depth is None else checked_depth_m(depth, rgb)
        candidates = self.find(rgb, camera) if boxes is None else self.given(boxes)
        return self.sure(rgb, camera, candidates, depth_m, min_score)

    def find(self, rgb: np.ndarray, camera: Camera) -> list[Prediction]:
        """All that may be there, the surest first. A detector's have no poses yet."""
        if not self.finders:
            raise InputError("a viewpoint run needs boxes; name a detector's run beside it")
        found: list[Prediction] = []
        for finder in dict.fromkeys(self.finders.values()):
            if isinstance(finder, Detector):
                found += map(self._boxed, *finder.detect(rgb, camera))
                continue
            for obj_id, score, pose, mask in finder.locate(rgb, camera):
                box = box_of(camera, transform(pose, self.models[obj_id].hull_corners))
                found.append(self._placed(replace(self._boxed(obj_id, box, score), mask=mask), pose))
        return sorted(found, key=lambda one: -one.score)

    def given(self, boxes: Sequence[tuple[int, ArrayLike]]) -> list[Prediction]:
        if strangers := [obj_id for obj_id, _ in boxes if obj_id not in self.estimators]:
            raise InputError(f"no viewpoint run knows object {strangers[0]}; they know {sorted(self.estimators)}")
        return [self._boxed(obj_id, checked_box(box), 1) for obj_id, box in boxes]

    def estimate(self, rgb: np.ndarray, camera: Camera, obj_ids: np.ndarray, boxes: np.ndarray) -> dict[int, Viewpoint]:
        """By their places among the boxes, for the objects that a viewpoint run knows."""
        viewpoints: dict[int, Viewpoint] = {}
        for estimator in dict.fromkeys(self.estimators.values()):
            own = np.flatnonzero(np.isin(obj_ids, estimator.record.objects))
            viewpoints |= zip(
                own.tolist(), estimator.estimate(rgb, camera, obj_ids[own].tolist(), boxes[own]), strict=True
            )
        return viewpoints

    def sure(
        self, rgb: np.ndarray, camera: Camera, found: list[Prediction], depth_m: np.ndarray | None, min_score: float
    ) -> list[Prediction]:
        """Depth can win a doubtful find over, as it can refute a sure one."""
        least = min_score if depth_m is None else min_score**2
        posed = self.posed(rgb, camera, [one for one in found if one.score >= least], depth_m)
        return [one for one in posed if one.score >= min_score]

    def posed(
        self, rgb: np.ndarray, camera: Camera, found: list[Prediction], depth_m: np.ndarray | None
    ) -> list[Prediction]:
        """With a pose wherever a run can give one, the surest first."""
        predictions = list(found)
        for k, viewpoint in self.estimate(rgb, camera, *as_found(found)[:2]).items():
            model, (azimuth, elevation, inplane) = self.models[found[k].obj_id], viewpoint.angles_deg
            rotation = rotation_from_angles(azimuth, elevation, inplane, model.up)
            pose = pose_from_box(camera, found[k].box, rotation, model.hull_corners, model.centre_m)
            predictions[k] = self._placed(replace(found[k], viewpoint=viewpoint), pose)
        if depth_m is not None:
            predictions = self._distinct([self._refined(one, camera, depth_m) for one in predictions])
        return predictions

    def _refined(self, prediction: Prediction, camera: Camera, depth_m: np.ndarray) -> Prediction:
        if prediction.camera_from_model is None:
            return prediction
        model = self.models[prediction.obj_id]
        pose, agreement = refined(model, camera, depth_m, prediction.camera_from_model, prediction.mask)
        if agreement is None:
            return prediction
        box = box_of(camera, transform(pose, model.hull_corners))
        score = math.sqrt(prediction.score * min(agreement / _FULL_AGREEMENT, 1) * (0.9 + 0.1 * agreement))
        return self._placed(replace(prediction, box=box, score=score), pose)

    def _distinct(self, predictions: list[Prediction]) -> list[Prediction]:
        """ICP may take two finds to one place."""
        kept: list[Prediction] = []
        centres_m: dict[int, list[np.ndarray]] = defaultdict(list)
        for one in sorted(predictions, key=lambda one: -one.score):
            if one.camera_from_model is not None:
                model, others_m = self.models[one.obj_id], centres_m[one.obj_id]
                centre_m = transform(one.camera_from_model, model.pivot_m)
                if (
                    others_m
                    and np.linalg.norm(others_m - centre_m, axis=1).min() < np.ptp(model.bounds_m, axis=0).min() / 3
                ):
                    continue
                others_m.append(centre_m)
            kept.append(one)
        return kept

    def _boxed(self, obj_id: int, box: np.ndarray, score: float) -> Prediction:
        return Prediction(int(obj_id), self.models[obj_id].name, float(score), box)

    def _placed(self, prediction: Prediction, pose: np.ndarray) -> Prediction:
        mm_from_file = np.reshape(self.models[prediction.obj_id].info.get("model_from_file", np.eye(4)), (4, 4))
        file_pose = pose @ rescaled(nearest_rigid(mm_from_file), 0.001)
        return replace(prediction, camera_from_model=pose, camera_from_file=file_pose)


def as_found(predictions: Sequence[Prediction]) -> Found:
    return Found(
        np.array([one.obj_id for one in predictions], int),
        np.array([one.box for one in predictions], float).reshape(-1, 4),
        np.array([one.score for one in predictions], float),
    )


def load_run(*paths: str | Path, device: str = "auto") -> Predictor:
    """One run, or several that work together, such as a detector's and viewpoint runs. `device` is auto, cpu or gpu."""
    if not paths:
        raise InputError("name at least one run")
    return Predictor([open_run(Path(path)).network for path in paths], choose_device(device))
