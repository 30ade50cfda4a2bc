"""`evaluate`: a predictor's scores on a labelled dataset."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..dataset.opening import open_dataset
from ..dataset.reader import Dataset
from ..dataset.selection import check_one_type, chosen_scenes
from ..dataset.shard_reader import CropDataset
from ..errors import InputError
from ..listener import SILENT, Listener
from .loading import Source
from .predictor import Predictor
from .sameness import check_same_mesh
from .scoring import Scorer


def checked_dataset(predictor: Predictor, dataset: str | Path | Dataset) -> tuple[Dataset, list[int]]:
    """With the objects that it shares with the predictor."""
    dataset = dataset if isinstance(dataset, Dataset) else open_dataset(dataset)
    if not (shared := sorted(predictor.models.keys() & dataset.models.keys())):
        raise InputError(
            f"{dataset.root} has objects {sorted(dataset.models)}, and the runs know {sorted(predictor.models)}"
        )
    for obj_id in shared:
        check_same_mesh(predictor.models[obj_id], dataset.models[obj_id])
    if predictor.detectors and isinstance(dataset, CropDataset):
        raise InputError(f"{dataset.root} holds crops, and a detector needs whole pictures; name another dataset")
    return dataset, shared


def evaluate(
    predictor: Predictor,
    dataset: str | Path | Dataset,
    split: str | None = None,
    scenes: Sequence[int] | None = None,
    listener: Listener = SILENT,
) -> dict[str, Any]:
    """On the first camera of `split`, which by default is test, or else val, or else train. The result is JSON."""
    dataset, shared = checked_dataset(predictor, dataset)
    source = Source.of(dataset, split or next(reversed(dataset.splits), None), shared)
    check_one_type(source.chunks)
    chunks, scorer, done = chosen_scenes(source.chunks, scenes), Scorer(predictor, dataset.models), 0
    listener.progress(0, 0)
    for number, chunk in enumerate(chunks):
        frames = dataset.read_chunk(source.split, chunk, dataset.cameras[0], viewpoints=False)
        expected = done + len(frames) * (len(chunks) - number)
        for frame in frames:
            scorer.add(frame)
            listener.progress(done := done + 1, expected)
    if not (scores := scorer.scores())["instances"]:
        raise InputError(f"the split `{source.split}` of {dataset.root} shows none of objects {shared}")
    return {"split": source.split, **scores}
