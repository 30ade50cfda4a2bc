"""Keeps the score of estimated poses, frame by frame, by the rules of BOP's localisation task."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from ..dataset.reader import Frame, StoredModel
from ..geometry.camera import Camera
from ..geometry.poses import transform
from ..metrics.pose_errors import BOP_STEPS, Gauge
from ..metrics.pose_scores import AUC_LIMIT_M, CURVE_M, area_under_curve, matched_errors, toolbox_area

_RECALL_DIAMETERS, _RECALL_PX = 0.1, 5


class Estimate(Protocol):
    @property
    def obj_id(self) -> int: ...
    @property
    def score(self) -> float: ...
    @property
    def camera_from_model(self) -> np.ndarray | None: ...


class PoseScorer:
    def __init__(self, models: dict[int, StoredModel]) -> None:
        self._models, self._gauges = models, dict[int, Gauge]()
        # By object and by kind of error: for each frame, its targets x the thresholds.
        self._taken: dict[int, dict[str, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))
        self._has_depth = True

    def add(self, frame: Frame, targets: dict[int, list[np.ndarray]], estimates: Sequence[Estimate]) -> None:
        """Of each object, as many of the surest estimates count as there are targets."""
        self._has_depth &= frame.has_depth
        depth_m = frame.aligned_depth_m() if self._has_depth and targets and estimates else None
        for obj_id, truths in targets.items():
            own = sorted((one for one in estimates if one.obj_id == obj_id), key=lambda one: -one.score)
            poses = [one.camera_from_model for one in own if one.camera_from_model is not None][: len(truths)]
            gauge = self._gauge(obj_id)
            thresholds = _thresholds(gauge, frame.camera)
            errors = {name: np.full((len(poses), len(truths), len(one)), np.inf) for name, one in thresholds.items()}
            for row, column in np.ndindex(len(poses), len(truths)):
                for name, error in self._errors(obj_id, frame.camera, depth_m, poses[row], truths[column]).items():
                    errors[name][row, column] = error
            for name, table in errors.items():
                self._taken[obj_id][name].append(matched_errors(table, thresholds[name]))

    def _gauge(self, obj_id: int) -> Gauge:
        if obj_id not in self._gauges:
            model = self._models[obj_id]
            self._gauges[obj_id] = Gauge(*model.for_evaluation.geometry, model.diameter_m, model.symmetries)
        return self._gauges[obj_id]

    def _errors(
        self, obj_id: int, camera: Camera, depth_m: np.ndarray | None, estimated: np.ndarray, true: np.ndarray
    ) -> dict[str, Any]:
        """Those that are sure to pass no threshold are left out, which in a full bin is nearly all."""
        gauge, model, errors = self._gauges[obj_id], self._models[obj_id], dict[str, Any]()
        centres_m = np.array([transform(pose, model.pivot_m) for pose in (estimated, true)])
        if np.linalg.norm(centres_m[0] - centres_m[1]) < 2 * model.radius_m + max(AUC_LIMIT_M, gauge.diameter_m):
            errors |= {"add": gauge.add_m(estimated, true), "adds": gauge.adds_m(estimated, true)}
            errors["mssd"] = gauge.mssd_m(estimated, true)
        reach_px = camera.fx * 2 * model.radius_m / np.maximum(centres_m[:, 2] - model.radius_m, 1e-6)
        apart_px = np.linalg.norm(np.subtract(*camera.project_clamped(centres_m)))
        if apart_px < reach_px.sum() + camera.width / 10:
            errors["reprojection"] = gauge.reprojection_px(camera, estimated, true)
            errors["mspd"] = gauge.mspd_px(camera, estimated, true)
            if depth_m is not None and "add" in errors:
                errors["vsd"] = gauge.vsd(camera, depth_m, estimated, true).repeat(len(BOP_STEPS))
        return errors

    def scores(self) -> tuple[dict[str, Any], dict[int, dict[str, Any]]]:
        """Over all targets together, and for each object."""
        rows = {
            key: {name: np.concatenate(parts) for name, parts in own.items()}
            for key, own in sorted(self._taken.items())
        }
        for key, own in rows.items():
            own["either"] = own["adds" if len(self._models[key].symmetries.rotations) > 1 else "add"]
        if not rows:
            return {}, {}
        pooled = {name: np.concatenate([own[name] for own in rows.values()]) for name in next(iter(rows.values()))}
        return self._summary(pooled), {key: self._summary(own) for key, own in rows.items()}

    def _summary(self, taken: dict[str, np.ndarray]) -> dict[str, Any]:
        found = {name: np.isfinite(errors) for name, errors in taken.items()}
        recalls = {f"{name}_ar": found[name].mean() for name in ("vsd", "mssd", "mspd")[not self._has_depth :]}
        scores = {"targets": len(taken["add"]), "add_recall": found["either"][:, 0].mean()}
        scores |= {"add_plain_recall": found["add"][:, 0].mean(), "adds_recall": found["adds"][:, 0].mean()}
        for name, errors_m in (("add", taken["add"][:, 1]), ("adds", taken["adds"][:, 1])):
            scores |= {f"{name}_auc": area_under_curve(errors_m), f"{name}_auc_toolbox": toolbox_area(errors_m)}
            scores[f"{name}_curve"] = np.searchsorted(np.sort(errors_m), CURVE_M) / len(errors_m)
        scores["reprojection_recall"] = found["reprojection"].mean()
        return plain(scores | recalls | {"bop_ar": np.mean(list(recalls.values()))})


def _thresholds(gauge: Gauge, camera: Camera) -> dict[str, np.ndarray]:
    distances_m = np.array([_RECALL_DIAMETERS * gauge.diameter_m, AUC_LIMIT_M])
    return {
        "add": distances_m,
        "adds": distances_m,
        "reprojection": np.array([_RECALL_PX]),
        "mssd": BOP_STEPS * gauge.diameter_m,
        "mspd": BOP_STEPS * camera.width / 6.4,
        "vsd": np.tile(BOP_STEPS, len(BOP_STEPS)),
    }


def plain(scores: dict[str, Any]) -> dict[str, Any]:
    """For JSON."""
    return {name: np.round(score, 6).tolist() for name, score in scores.items()}
