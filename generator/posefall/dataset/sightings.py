"""Each frame's visible instances as a detector's labels, from a generated chunk's tables or from any frame's pixels."""

import threading
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..labels.window import image_window
from .coverage import drawn_labels, owners_of
from .layout import CameraFiles
from .reader import Dataset, Frame
from .run_lengths import mask_box, run_lengths, tight_box
from .storage import read_json


class Sighting(NamedTuple):
    gt_index: int
    obj_id: int
    runs: dict[str, Any]  # of the visible pixels, in COCO's list form
    area_px: int
    boxes: dict[str, list[int]]  # `visible` and `whole`, as COCO has them and within the picture
    visibility: float
    keypoints: list[list[float]] | None  # where the dataset has them
    whole_mask: Callable[[], np.ndarray]


class Sightings:
    """Quickest when it is asked chunk by chunk. Threads may share it."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self._reading = dataset, threading.Lock()
        self._tables: dict[CameraFiles, tuple[dict[int, list[Any]], Any]] = {}

    def of(self, frame: Frame) -> list[Sighting]:
        return self._stored(frame) if self._dataset.manifest else self._derived(frame)

    def _stored(self, frame: Frame) -> list[Sighting]:
        with self._reading:
            if frame.files not in self._tables:
                by_image, path = defaultdict(list), frame.files.table("scene_gt_keypoints")
                for annotation in read_json(frame.files.table("scene_gt_coco"))["annotations"]:
                    by_image[annotation["image_id"]].append(annotation)
                self._tables = {frame.files: (by_image, read_json(path) if path.exists() else None)}
            annotations, keypoints = self._tables[frame.files]
        # The chunk's file has one annotation for each instance with a visible pixel, in order.
        seen = [(k, one.info) for k, one in enumerate(frame.instances) if one.info and one.info["px_count_visib"]]
        if len(seen) != len(annotations[frame.image_id]):
            tables = " and ".join(str(frame.files.table(kind)) for kind in ("scene_gt_info", "scene_gt_coco"))
            raise InputError(f"{tables} disagree about image {frame.image_id}; `verify` says more")
        return [
            Sighting(
                k,
                entry["category_id"],
                entry["segmentation"],
                entry["area"],
                {"visible": tight_box(entry["segmentation"]), "whole": entry["bbox"]},
                info["visib_fract"],
                keypoints[str(frame.image_id)][k] if keypoints else None,
                partial(frame.whole_mask, k),
            )
            for (k, info), entry in zip(seen, annotations[frame.image_id], strict=True)
        ]

    def _derived(self, frame: Frame) -> list[Sighting]:
        drawn, image, found = drawn_labels(frame, self._dataset.models), image_window(frame.camera), []
        owners = owners_of(frame, self._dataset.models, drawn)
        for k, (instance, silhouette) in enumerate(zip(frame.instances, drawn.silhouettes, strict=True)):
            # A real dataset's own masks may overlap, and need not be exactly where its models are.
            visible = frame.visible_mask(k) if frame.has_masks and (owners == k).any() else owners == k
            if area_px := int(np.count_nonzero(visible)):
                whole = visible.copy()
                whole[silhouette.window.within(image)] |= silhouette.nearness > 0
                runs = run_lengths(visible, image, *image.shape)
                share = (instance.info or {}).get("visib_fract", min(area_px / max(silhouette.full_area_px, 1), 1))
                boxes = {"visible": tight_box(runs), "whole": mask_box(whole, image)}
                found.append(Sighting(k, instance.obj_id, runs, area_px, boxes, share, None, whole.view))
        return found
