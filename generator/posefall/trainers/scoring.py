"""Runs a predictor over labelled frames, and keeps the score."""

from collections import defaultdict
from typing import Any

import numpy as np

from ..dataset.reader import Frame, StoredModel
from ..geometry.framing import clipped
from ..geometry.viewpoint import alike_angles_deg
from ..metrics.detection import Found, Truth, coco_precisions, matches, voc_precisions
from ..metrics.viewpoint import accuracies, angle_errors_deg
from .detector.examples import known_boxes
from .predictor import Predictor

# As in BOP's benchmarks.
LEAST_VISIBILITY = 0.1


class Scorer:
    """Scores the objects that both the predictor and the dataset have."""

    def __init__(self, predictor: Predictor, models: dict[int, StoredModel]) -> None:
        self._predictor, self._models = predictor, models
        self._obj_ids = sorted(predictor.models.keys() & models.keys())
        self._frames, self._counts = 0, dict.fromkeys(self._obj_ids, 0)
        self._pictures: list[tuple[Found, Truth]] = []
        # With true boxes, and with the detector's.
        self._errors: dict[str, dict[int, list[np.ndarray]]] = {"": defaultdict(list), "detected_": defaultdict(list)}

    def add(self, frame: Frame) -> None:
        predictor, camera, rgb = self._predictor, frame.camera, frame.rgb()
        indices, boxes, seen = known_boxes(frame, self._models, self._obj_ids)
        obj_ids = np.array([frame.instances[k].obj_id for k in indices], int)
        counted = np.flatnonzero(seen >= LEAST_VISIBILITY)
        self._frames += 1
        for obj_id in obj_ids[counted].tolist():
            self._counts[obj_id] += 1
        self._add_viewpoints("", frame, rgb, indices[counted], boxes[counted])
        if predictor.detectors:
            found, own = predictor.detect(rgb, camera), np.isin(obj_ids, list(predictor.detectors))
            found = Found(*(column[np.isin(found.obj_ids, self._obj_ids)] for column in found))
            inside = found._replace(boxes=clipped(found.boxes, camera.width, camera.height))
            truth = Truth(obj_ids[own], clipped(boxes[own], camera.width, camera.height), seen[own] < LEAST_VISIBILITY)
            self._pictures.append((inside, truth))
            chosen = matches(inside, truth)
            hits = ~np.append(truth.excused, True)[chosen]
            self._add_viewpoints("detected_", frame, rgb, indices[own][chosen[hits]], found.boxes[hits])

    def _add_viewpoints(self, kind: str, frame: Frame, rgb: np.ndarray, indices: np.ndarray, boxes: np.ndarray) -> None:
        instances = [frame.instances[k] for k in indices]
        obj_ids = np.array([one.obj_id for one in instances], int)
        for k, viewpoint in self._predictor.estimate(rgb, frame.camera, obj_ids, boxes).items():
            ours, theirs = self._predictor.models[obj_ids[k]], self._models[obj_ids[k]]
            # The dataset's symmetries, so that a run cannot choose its own leniency.
            alike = alike_angles_deg(instances[k].camera_from_model, ours.centre_m, ours.up, theirs.symmetries)
            self._errors[kind][ours.obj_id].append(angle_errors_deg(viewpoint.angles_deg, alike))

    def scores(self) -> dict[str, Any]:
        """Overall figures are means over the objects."""
        objects: dict[int, dict[str, Any]] = {key: {} for key, count in self._counts.items() if count}
        if self._pictures and objects:
            voc = voc_precisions(self._pictures)
            for key, precision in coco_precisions(self._pictures).items():
                objects[key] |= {"map50": precision[0].mean(), "map": precision.mean(), "voc_map": voc[key]}
                objects[key]["precision_curve"] = precision[0]
        for kind, errors in self._errors.items():
            for key, own in errors.items():
                objects[key] |= {kind + name: score for name, score in accuracies(np.array(own)).items()}
        for key in objects.keys() & self._predictor.detectors.keys() & self._predictor.estimators.keys():
            objects[key]["detected_share"] = len(self._errors["detected_"].get(key, [])) / self._counts[key]
        names = dict.fromkeys(name for own in objects.values() for name in own)
        overall = {name: np.mean([own[name] for own in objects.values() if name in own], axis=0) for name in names}
        return {
            "frames": self._frames,
            "instances": sum(self._counts.values()),
            **_plain(overall),
            "objects": {
                str(key): {"name": self._predictor.models[key].name, "instances": self._counts[key], **_plain(own)}
                for key, own in objects.items()
            },
        }


def _plain(scores: dict[str, Any]) -> dict[str, Any]:
    return {name: np.round(score, 6).tolist() for name, score in scores.items()}
