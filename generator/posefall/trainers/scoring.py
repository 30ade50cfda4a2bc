"""Runs a predictor over labelled frames, and keeps the score."""

from collections import defaultdict
from typing import Any

import numpy as np

from ..dataset.chunk_writer import BOP_LEAST_VISIBLE
from ..dataset.coverage import Known, known_boxes
from ..dataset.reader import Frame, StoredModel
from ..geometry.framing import clipped
from ..geometry.viewpoint import alike_angles_deg
from ..metrics.detection import Found, Truth, coco_precisions, matches, voc_precisions
from ..metrics.viewpoint import accuracies, angle_errors_deg
from ..scoring.poses import PoseScorer, plain
from ..scoring.targets import targets_of
from .predictor import Predictor, as_found

# So many more finds of an object are refined than there are instances, since depth may refute the surest.
_SPARES = 2


class Scorer:
    """Scores the objects that both the predictor and the dataset have."""

    def __init__(
        self, predictor: Predictor, models: dict[int, StoredModel], with_poses: bool, refines: bool = False
    ) -> None:
        self._predictor, self._models, self._refines = predictor, models, refines
        self._obj_ids = sorted(predictor.models.keys() & models.keys())
        self._frames, self._counts = 0, dict.fromkeys(self._obj_ids, 0)
        self._pictures: list[tuple[Found, Truth]] = []
        # With true boxes, and with the detector's.
        self._errors: dict[str, dict[int, list[np.ndarray]]] = {"": defaultdict(list), "detected_": defaultdict(list)}
        self._poses, self._posed_ids = PoseScorer(models), predictor.posed_ids if with_poses else []

    def add(self, frame: Frame, listed: dict[int, int] | None = None) -> None:
        """`listed` are the frame's entries in BOP's list of targets."""
        predictor, rgb, known = self._predictor, frame.rgb(), known_boxes(frame, self._models, self._obj_ids)
        counted = known.where(known.visibilities >= BOP_LEAST_VISIBLE)
        self._frames += 1
        for obj_id in counted.obj_ids.tolist():
            self._counts[obj_id] += 1
        self._add_viewpoints("", frame, rgb, counted)
        candidates = predictor.find(rgb, frame.camera) if predictor.finders else []
        if predictor.finders:
            found = as_found([one for one in candidates if one.obj_id in self._obj_ids])
            self._add_detections(frame, rgb, found, known.where(np.isin(known.obj_ids, list(predictor.finders))))
        truths = targets_of(frame, known.indices, known.visibilities, listed)
        if targets := {key: own for key, own in truths.items() if key in self._posed_ids}:
            unsought = counted.where(~np.isin(counted.obj_ids, list(predictor.finders)))
            candidates += predictor.given(list(zip(unsought.obj_ids.tolist(), unsought.boxes, strict=True)))
            chosen = [
                one
                for obj_id, truths in targets.items()
                for one in [one for one in candidates if one.obj_id == obj_id][: len(truths) + _SPARES * self._refines]
            ]
            depth_m = frame.aligned_depth_m() if self._refines else None
            self._poses.add(frame, targets, predictor.posed(rgb, frame.camera, chosen, depth_m), depth_m)

    def _add_detections(self, frame: Frame, rgb: np.ndarray, found: Found, known: Known) -> None:
        size = frame.camera.width, frame.camera.height
        inside = found._replace(boxes=clipped(found.boxes, *size))
        truth = Truth(known.obj_ids, clipped(known.boxes, *size), known.visibilities < BOP_LEAST_VISIBLE)
        self._pictures.append((inside, truth))
        chosen = matches(inside, truth)
        hits = ~np.append(truth.excused, True)[chosen]
        self._add_viewpoints("detected_", frame, rgb, known.where(chosen[hits])._replace(boxes=found.boxes[hits]))

    def _add_viewpoints(self, kind: str, frame: Frame, rgb: np.ndarray, known: Known) -> None:
        for k, viewpoint in self._predictor.estimate(rgb, frame.camera, known.obj_ids, known.boxes).items():
            instance = frame.instances[known.indices[k]]
            ours, theirs = self._predictor.models[instance.obj_id], self._models[instance.obj_id]
            # The dataset's symmetries, so that a run cannot choose its own leniency.
            alike = alike_angles_deg(instance.camera_from_model, ours.centre_m, ours.up, theirs.symmetries)
            self._errors[kind][ours.obj_id].append(angle_errors_deg(viewpoint.angles_deg, alike))

    def scores(self) -> dict[str, Any]:
        """Overall figures are means over the objects, but those of poses are over all targets, as BOP's are."""
        objects: dict[int, dict[str, Any]] = {key: {} for key, count in self._counts.items() if count}
        if self._pictures and objects:
            voc = voc_precisions(self._pictures)
            for key, precision in coco_precisions(self._pictures).items():
                objects[key] |= {"map50": precision[0].mean(), "map": precision.mean(), "voc_map": voc[key]}
                objects[key]["precision_curve"] = precision[0]
        for kind, errors in self._errors.items():
            for key, own in errors.items():
                objects[key] |= {kind + name: score for name, score in accuracies(np.array(own)).items()}
        for key in objects.keys() & self._predictor.finders.keys() & self._predictor.estimators.keys():
            objects[key]["detected_share"] = len(self._errors["detected_"].get(key, [])) / self._counts[key]
        names = dict.fromkeys(name for own in objects.values() for name in own)
        overall = {name: np.mean([own[name] for own in objects.values() if name in own], axis=0) for name in names}
        overall_poses, poses = self._poses.scores()
        for key, own_poses in poses.items():
            objects[key] = objects.get(key, {}) | own_poses
        return {
            "frames": self._frames,
            "instances": sum(self._counts.values()),
            **plain(overall | overall_poses),
            "objects": {
                str(key): {"name": self._predictor.models[key].name, "instances": self._counts[key], **plain(own)}
                for key, own in objects.items()
            },
        }
