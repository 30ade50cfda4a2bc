"""Keeps the score of estimated poses, frame by frame, by the rules of BOP's localisation task."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from ..dataset.reader import Frame, StoredModel
from ..metrics.pose_errors import Gauge
from ..metrics.pose_matching import taken_errors
from ..metrics.pose_scores import CURVE_M, area_under_curve, toolbox_area

_RECALL_PX = 5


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

    def add(
        self,
        frame: Frame,
        targets: dict[int, list[np.ndarray]],
        estimates: Sequence[Estimate],
        depth_m: np.ndarray | None,
    ) -> None:
        """Of each object, as many of the surest estimates count as there are targets.

        `depth_m` is the frame's, if the caller has read it.
        """
        self._has_depth &= frame.has_depth
        if depth_m is None and self._has_depth and targets and estimates:
            depth_m = frame.aligned_depth_m()
        for obj_id, truths in targets.items():
            own = sorted((one for one in estimates if one.obj_id == obj_id), key=lambda one: -one.score)
            poses = [one.camera_from_model for one in own if one.camera_from_model is not None][: len(truths)]
            for name, taken in taken_errors(self._gauge(obj_id), frame.camera, depth_m, poses, truths).items():
                self._taken[obj_id][name].append(taken)

    def _gauge(self, obj_id: int) -> Gauge:
        if obj_id not in self._gauges:
            model = self._models[obj_id]
            self._gauges[obj_id] = Gauge(*model.for_evaluation.geometry, model.diameter_m, model.symmetries)
        return self._gauges[obj_id]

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
        curve = found["reprojection"].mean(axis=0)
        scores |= {"reprojection_recall": curve[_RECALL_PX], "reprojection_curve": curve}
        return plain(scores | recalls | {"bop_ar": np.mean(list(recalls.values()))})


def plain(scores: dict[str, Any]) -> dict[str, Any]:
    """For JSON."""
    return {name: np.round(score, 6).tolist() for name, score in scores.items()}
