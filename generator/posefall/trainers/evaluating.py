"""`evaluate`: a predictor's scores on a labelled dataset."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..dataset.opening import opened
from ..dataset.reader import Dataset
from ..dataset.shard_reader import CropDataset
from ..errors import InputError
from ..listener import SILENT, Listener
from ..scoring.targets import Exam, is_icp
from .predictor import Predictor
from .sameness import check_same_mesh, twin_ids
from .scoring import Scorer


def numbered_as(dataset: Dataset, predictor: Predictor, listener: Listener) -> Predictor:
    """A dataset that has none of the predictor's ids may have its meshes under others."""
    if predictor.models.keys() & dataset.models.keys() or not (ids := twin_ids(predictor.models, dataset.models)):
        return predictor
    for ours, theirs in ids.items():
        listener.say(f"Object {ours} of the runs is object {theirs} of {dataset.root}, and takes that id")
    return Predictor([network.renumbered(ids) for network in predictor.networks], predictor.device)


def shared_objects(predictor: Predictor, dataset: Dataset) -> list[int]:
    if not (shared := sorted(predictor.models.keys() & dataset.models.keys())):
        raise InputError(
            f"{dataset.root} has objects {sorted(dataset.models)}, and the runs know {sorted(predictor.models)}, "
            "whose meshes are others; train on that dataset's own `models` folder"
        )
    for obj_id in shared:
        check_same_mesh(predictor.models[obj_id], dataset.models[obj_id])
    if predictor.finders and isinstance(dataset, CropDataset):
        raise InputError(f"{dataset.root} holds crops, and finding objects takes whole pictures; name another dataset")
    return shared


def evaluate(
    predictor: Predictor,
    dataset: str | Path | Dataset,
    split: str | None = None,
    scenes: Sequence[int] | None = None,
    listener: Listener = SILENT,
    *,
    refine: str | None = None,
) -> dict[str, Any]:
    """On the first camera of `split`, which by default is test, or else val, or else train. The result is JSON.

    With `refine="icp"` the poses are refined against the dataset's depth.
    """
    predictor = numbered_as(dataset := opened(dataset), predictor, listener)
    shared, refines = shared_objects(predictor, dataset), is_icp(refine)
    with_poses = not isinstance(dataset, CropDataset)
    if refines and not (with_poses and predictor.posed_ids):
        raise InputError("there is nothing to refine in a detector's boxes, or in crops; leave out --refine")
    exam, scorer = Exam.of(dataset, split, scenes, shared), Scorer(predictor, dataset.models, with_poses, refines)
    for frame, listed in exam.frames(listener):
        scorer.add(frame, listed)
    if not (scores := scorer.scores())["instances"]:
        raise InputError(f"the split `{exam.split}` of {dataset.root} shows none of objects {shared}")
    return {"split": exam.split, "refined": refines, **scores}
