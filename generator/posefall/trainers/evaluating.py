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
from .sameness import check_same_mesh
from .scoring import Scorer


def checked_dataset(predictor: Predictor, dataset: str | Path | Dataset) -> tuple[Dataset, list[int]]:
    """With the objects that it shares with the predictor."""
    dataset = opened(dataset)
    if not (shared := sorted(predictor.models.keys() & dataset.models.keys())):
        raise InputError(
            f"{dataset.root} has objects {sorted(dataset.models)}, and the runs know {sorted(predictor.models)}"
        )
    for obj_id in shared:
        check_same_mesh(predictor.models[obj_id], dataset.models[obj_id])
    if predictor.finders and isinstance(dataset, CropDataset):
        raise InputError(f"{dataset.root} holds crops, and finding objects takes whole pictures; name another dataset")
    return dataset, shared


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
    (dataset, shared), refines = checked_dataset(predictor, dataset), is_icp(refine)
    with_poses = not isinstance(dataset, CropDataset)
    if refines and not (with_poses and predictor.posed_ids):
        raise InputError("there is nothing to refine in a detector's boxes, or in crops; leave out --refine")
    exam, scorer = Exam.of(dataset, split, scenes, shared), Scorer(predictor, dataset.models, with_poses, refines)
    for frame, listed in exam.frames(listener):
        scorer.add(frame, listed)
    if not (scores := scorer.scores())["instances"]:
        raise InputError(f"the split `{exam.split}` of {dataset.root} shows none of objects {shared}")
    return {"split": exam.split, "refined": refines, **scores}
