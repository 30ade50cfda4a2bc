"""What about a dataset may spoil a training, in plain words."""

from collections.abc import Iterator

import numpy as np

from ..dataset.reader import Dataset
from ..dataset.verify.frames import DARK_GREY
from .statistics import Sightings, Statistics

BRIGHT_GREY = 235
_RARE = 0.2  # of the median object's count
_UNCOVERED = 0.1
_HARDLY_VISIBLE = 0.25
_MOST_NAMES = 8


def cautions(dataset: Dataset, found: Statistics) -> Iterator[str]:
    if dataset.manifest and not dataset.manifest["complete"]:
        yield "The dataset is unfinished. Run `posefall generate` again to complete it."
    if found.unreadable:
        yield f"{len(found.unreadable)} of the sampled pictures cannot be read. The first: {found.unreadable[0]}"
    objects = list(found.objects.values())
    if unknown := [one for one in objects if one.model.obj_id not in dataset.models]:
        yield f"There are poses, but no model, of {_named(unknown)}."
    seen = [one for one in objects if len(one.visibility)]
    if never := [one for one in objects if not len(one.visibility)]:
        yield f"Never seen: {_named(never)}."
    for split in dataset.splits:
        if absent := [one for one in seen if not one.by_split[split]]:
            yield f"Never seen in {split}: {_named(absent)}."
    usual = np.median([len(one.visibility) for one in seen] or [0])
    if rare := [one for one in seen if len(one.visibility) < _RARE * usual]:
        yield f"Seen less than a fifth as often as the median object: {_named(rare)}."
    if hidden := [one for one in seen if np.mean(one.visibility < _HARDLY_VISIBLE) > 0.5]:
        yield f"Mostly hidden or outside the picture: {_named(hidden)}."
    if gappy := sorted((one for one in seen if uncovered(one) > _UNCOVERED), key=uncovered, reverse=True):
        listed = _listed([f"{one.model.name} ({uncovered(one):.0%})" for one in gappy])
        yield f"Uncovered viewpoints, as a share of the sphere: {listed}. A side that is never seen cannot be learnt."
    if found.empty_frames > 0.05 * found.frames.total():
        yield f"{found.empty_frames:,} of {found.frames.total():,} frames show no labelled object."
    for kind, chosen in (("dark", found.greys < DARK_GREY), ("washed out", found.greys > BRIGHT_GREY)):
        if chosen.any():
            example = found.sample[int(chosen.argmax())].rgb_path.relative_to(dataset.root).as_posix()
            yield f"{chosen.sum()} of {len(chosen)} sampled frames are {kind}, such as {example}."


def uncovered(sightings: Sightings) -> float:
    return float(np.mean(sightings.coverage == 0))


def _named(objects: list[Sightings]) -> str:
    return _listed([str(one.model.name) for one in objects])


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMES]) + f" and {len(names) - _MOST_NAMES} more" * (len(names) > _MOST_NAMES)
