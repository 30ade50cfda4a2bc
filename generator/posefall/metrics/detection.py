"""Mean average precision, as PASCAL VOC and as COCO define it."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any, NamedTuple

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from ..geometry.framing import areas


class Found(NamedTuple):
    """One picture's detections, the surest first."""

    obj_ids: np.ndarray
    boxes: np.ndarray
    scores: np.ndarray


class Truth(NamedTuple):
    obj_ids: np.ndarray
    boxes: np.ndarray
    excused: np.ndarray  # too hidden to count, whether found or not


def overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Intersection over union, of each with each."""
    sides = np.minimum(boxes[:, None, 2:], others[:, 2:]) - np.maximum(boxes[:, None, :2], others[:, :2])
    shared = np.maximum(sides, 0).prod(axis=2)
    return shared / np.maximum(areas(boxes)[:, None] + areas(others) - shared, 1e-12)


def matches(found: Found, truth: Truth) -> np.ndarray:
    """By VOC's rule, the truth that each detection stands for, or -1."""
    chosen = np.full(len(found.boxes), -1)
    if len(truth.boxes):
        table = overlaps(found.boxes, truth.boxes) * (found.obj_ids[:, None] == truth.obj_ids)
        for k in np.flatnonzero(table.max(axis=1) > 0.5):
            if (best := table[k].argmax()) not in chosen or truth.excused[best]:
                chosen[k] = best
    return chosen


def voc_precisions(pictures: Sequence[tuple[Found, Truth]]) -> dict[int, float]:
    """Each object's average precision: the exact area, as from VOC 2010 on."""
    rows, wanted = [], np.concatenate([truth.obj_ids[~truth.excused] for _, truth in pictures])
    for found, truth in pictures:
        chosen = matches(found, truth)
        rows.append(np.c_[found.obj_ids, found.scores, chosen >= 0][~np.append(truth.excused, False)[chosen]])
    table = np.concatenate(rows)
    table = table[np.argsort(-table[:, 1], kind="stable")]
    precisions = {}
    for obj_id, count in zip(*np.unique(wanted, return_counts=True), strict=True):
        hits = table[table[:, 0] == obj_id, 2]
        best_from_here = np.maximum.accumulate((hits.cumsum() / np.arange(1, len(hits) + 1))[::-1])[::-1]
        precisions[int(obj_id)] = float(best_from_here @ hits / count)
    return precisions


def coco_precisions(pictures: Sequence[tuple[Found, Truth]]) -> dict[int, np.ndarray]:
    """Each object's precision at the 10 overlaps from 0.5 to 0.95, and at the 101 recalls from 0 to 1."""
    obj_ids = np.unique(np.concatenate([truth.obj_ids[~truth.excused] for _, truth in pictures])).tolist()
    truths, detections = [], []
    for image_id, (found, truth) in enumerate(pictures):
        # An area out of range is how pycocotools is told to ignore a box without taking it for a crowd.
        truths += [
            _annotation(image_id, obj_id, box) | {"area": -1 if excused else 1}
            for obj_id, box, excused in zip(*truth, strict=True)
        ]
        detections += [
            _annotation(image_id, obj_id, box) | {"area": 1, "score": float(score)}
            for obj_id, box, score in zip(*found, strict=True)
        ]
    with redirect_stdout(io.StringIO()):
        judge = COCOeval(*(_indexed(one, len(pictures), obj_ids) for one in (truths, detections)), "bbox")
        judge.params.areaRng, judge.params.areaRngLbl, judge.params.maxDets = [[0, 2]], ["all"], [100]
        judge.evaluate()
        judge.accumulate()
    return {obj_id: judge.eval["precision"][:, :, k, 0, 0] for k, obj_id in enumerate(obj_ids)}


def coco_box(box: np.ndarray) -> list[float]:
    return [*box[:2].tolist(), *(box[2:] - box[:2]).tolist()]


def _annotation(image_id: int, obj_id: int, box: np.ndarray) -> dict[str, Any]:
    return {"image_id": image_id, "category_id": int(obj_id), "bbox": coco_box(box), "iscrowd": 0}


def _indexed(annotations: list[dict[str, Any]], pictures: int, obj_ids: list[int]) -> COCO:
    index = COCO()
    index.dataset = {
        "images": [{"id": number} for number in range(pictures)],
        "categories": [{"id": obj_id} for obj_id in obj_ids],
        "annotations": [one | {"id": number} for number, one in enumerate(annotations, 1)],
    }
    index.createIndex()
    return index
