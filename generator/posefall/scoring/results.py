"""`evaluate_results`: the scores of any method's results file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..dataset.coverage import models_of, visibilities
from ..dataset.opening import opened
from ..dataset.reader import Dataset
from ..dataset.results import Result, read_results
from ..dataset.selection import scene_id
from ..errors import InputError
from ..fitting.icp import refined
from ..geometry.poses import nearest_rigid
from ..listener import SILENT, Listener
from .poses import PoseScorer
from .targets import Exam, is_icp, targets_of


def evaluate_results(
    results: str | Path,
    dataset: str | Path | Dataset,
    split: str | None = None,
    scenes: Sequence[int] | None = None,
    listener: Listener = SILENT,
    *,
    refine: str | None = None,
) -> dict[str, Any]:
    """As `evaluate`, for a file in BOP's CSV format. A target of any object that it has no pose for is a miss."""
    dataset, (by_place, failed), refines = opened(dataset), read_results(Path(results)), is_icp(refine)
    if failed:
        listener.say(f"Ignoring {failed} lines of {results}, whose R is not a rotation or whose values are not numbers")
    everything = [one for own in by_place.values() for one in own]
    if strangers := sorted({one.obj_id for one in everything} - dataset.models.keys()):
        raise InputError(
            f"{results} has poses of object {strangers[0]}, and {dataset.root} has {sorted(dataset.models)}; "
            f"`posefall predict --on {dataset.root}` writes that dataset's ids"
        )
    diameters_away = [abs(one.camera_from_model[2, 3]) / dataset.models[one.obj_id].diameter_m for one in everything]
    if everything and np.median(diameters_away) < 0.1:
        raise InputError(f"{results} puts the objects into the camera; its t is to be in millimetres")
    exam, scorer = Exam.of(dataset, split, scenes, list(dataset.models)), PoseScorer(dataset.models)
    frames = answered = 0
    for frame, listed in exam.frames(listener):
        everyone = np.arange(len(models_of(frame, dataset.models)))
        targets = targets_of(frame, everyone, visibilities(frame, dataset.models), listed)
        estimates = sorted(by_place.get((scene_id(frame.files.chunk), frame.image_id), []), key=lambda one: -one.score)
        frames, answered = frames + 1, answered + bool(estimates)
        if (depth_m := frame.aligned_depth_m() if refines else None) is not None:
            counted = []
            for obj_id, truths in targets.items():
                for one in [one for one in estimates if one.obj_id == obj_id][: len(truths)]:
                    fit = refined(dataset.models[obj_id], frame.camera, depth_m, nearest_rigid(one.camera_from_model))
                    counted.append(Result(obj_id, one.score, fit.camera_from_model))
            estimates = counted
        scorer.add(frame, targets, estimates, depth_m)
    overall, objects = scorer.scores()
    if not objects:
        raise InputError(f"the split `{exam.split}` of {dataset.root} has nothing to be found")
    if everything and not answered:
        scene, image = next(iter(by_place))
        raise InputError(
            f"no line of {results} is about a scored frame of the split `{exam.split}` of {dataset.root}: the first is "
            f"about image {image} of scene {scene}. Name its split with --split, or, if `posefall predict` wrote it, "
            f"run that with --on {dataset.root}"
        )
    named = {str(key): {"name": dataset.models[key].name, **own} for key, own in objects.items()}
    return {"split": exam.split, "refined": refines, "frames": frames, **overall, "objects": named}
