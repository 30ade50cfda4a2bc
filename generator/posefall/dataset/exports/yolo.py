"""Ultralytics' format, for detection, segmentation or keypoints. Places are shares of the picture's sides."""

import json
from collections.abc import Iterator
from functools import reduce

import numpy as np

from ...geometry.poses import transform
from ...labels.keypoints import keypoint_rows
from ...models.model import cuboid_points
from ...recipe.schema import Output
from ..coco import corner_based
from ..coverage import drawn_labels
from ..outlines import bridged, outlines
from ..reader import Dataset, Frame
from ..sightings import Sighting, Sightings
from .files import Content, Files, Format, Source, chunk_folders, color_file

_CUBOID = 9


class Yolo(Format):
    options = ("task", "boxes", "min_visibility")

    def __init__(self, dataset: Dataset, output: Output) -> None:
        super().__init__(dataset, output)
        self._sightings, self._obj_ids = Sightings(dataset), sorted(dataset.models)
        stored = [len(model.info.get("keypoints", ())) for model in dataset.models.values()] if dataset.manifest else []
        self._keypoints = max(stored, default=0) or _CUBOID

    def folders(self) -> dict[str, list[Source]]:
        return chunk_folders(self.dataset)

    def top_files(self, frame_counts: dict[str, int]) -> Iterator[tuple[str, Content]]:
        places: dict[str, list[str]] = {split: [] for split in self.dataset.splits}
        for folder, ((split, _, _), *_) in self.folders().items():
            # Not the split's whole folder, in which FiftyOne would take the labels for pictures.
            places[split].append(f"{folder}/images")
        # Ultralytics wants both, and takes them from this file's folder as long as there is no `path`.
        places = {"train": next(iter(places.values())), "val": next(reversed(places.values()))} | places
        names = [_quoted(self.dataset.models[obj_id].name) for obj_id in self._obj_ids]
        lines = [f"{split}: {json.dumps(own)}" for split, own in places.items()]
        lines += ["names:", *(f"  {rank}: {name}" for rank, name in enumerate(names)), f"obj_ids: {self._obj_ids}"]
        # Without `flip_idx` it does not mirror pictures, which would falsify keypoints.
        lines += [f"kpt_shape: [{self._keypoints}, 3]"] * (self.output.task == "pose")
        yield "data.yaml", "".join(f"{line}\n" for line in lines).encode()

    def frame_files(self, frame: Frame, position: int) -> Files:
        seen = [one for one in self._sightings.of(frame) if one.visibility >= self.output.min_visibility]
        size = np.array([frame.camera.width, frame.camera.height])
        if self.output.task == "segment":
            rows = [(reduce(bridged, outlines(one.runs)) / size).ravel() for one in seen]
        else:
            boxes = np.reshape([one.boxes[self.output.boxes] for one in seen], (-1, 2, 2))
            rows = list(np.hstack([(boxes[:, 0] + boxes[:, 1] / 2) / size, boxes[:, 1] / size]))
        if self.output.task == "pose":
            rows = [
                np.append(row, points / (*size, 1)) for row, points in zip(rows, self._points(frame, seen), strict=True)
            ]
        lines = [
            " ".join([str(self._obj_ids.index(one.obj_id)), *(f"{value:.6g}" for value in row)]) + "\n"
            for one, row in zip(seen, rows, strict=True)
        ]
        # Ultralytics tells its results apart by their files' stems.
        stem = "_".join(filter(None, [frame.files.chunk.name, f"{frame.image_id:06d}", frame.files.camera]))
        suffix, picture = color_file(frame)
        return {f"images/{stem}{suffix}": picture, f"labels/{stem}.txt": "".join(lines).encode()}

    def _points(self, frame: Frame, seen: list[Sighting]) -> Iterator[np.ndarray]:
        """The dataset's keypoints, or else the corners and the centre of each model's box."""
        models, depth_m = self.dataset.models, None
        for one in seen:
            if (rows := one.keypoints) is None:
                if depth_m is None:
                    depth_m = frame.depth_m() if self.dataset.manifest else drawn_labels(frame, models).depth_m
                bounds_m, pose = models[one.obj_id].bounds_m, frame.instances[one.gt_index].camera_from_model
                diagonal_m = float(np.linalg.norm(np.ptp(bounds_m, axis=0)))
                rows = keypoint_rows(frame.camera, transform(pose, cuboid_points(bounds_m)), depth_m, diagonal_m)
            yield np.pad(corner_based(rows), [(0, self._keypoints - len(rows)), (0, 0)])


def _quoted(name: object) -> str:
    return json.dumps("".join(letter if letter.isprintable() else " " for letter in str(name)), ensure_ascii=False)
