"""`annotate`: from an RGB-D video and rough poses to a labelled scene."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..dataset.claims import sole_writer
from ..dataset.reader import StoredModel
from ..errors import InputError
from ..geometry.poses import invert
from ..listener import SILENT, Listener
from .recording import Shot, read_models, read_recording, read_rough_poses
from .scene_writer import SceneWriter, free_scene
from .tracking import Tracker
from .verdict import Verdict

_MOST_NAMED = 8


@dataclass(frozen=True)
class Annotated:
    scene: Path
    image_ids: list[int]
    left_out: list[Path]  # the pictures in which the depth does not bear the poses out


def annotate(
    recording: str | Path,
    poses: str | Path,
    out: str | Path,
    *,
    models: Path | None = None,
    calibration: Path | None = None,
    raw: bool = False,
    depth: Path | None = None,
    depth_scale: float | None = None,
    split: str = "test",
    scene: int | None = None,
    listener: Listener = SILENT,
) -> Annotated:
    """Adds the video of a still scene to the dataset in `out`. `poses` is a JSON file of the first frame's."""
    root, paths = Path(out), [one and Path(one) for one in (models, depth, calibration)]
    shots = read_recording(Path(recording), paths[1], depth_scale, paths[2], raw)
    rough = read_rough_poses(Path(poses), shots[0], read_models(paths[0], Path(recording)))
    used = [model for model, _ in rough]
    free_scene(root, split, scene, used)

    listener.progress(0, 2 * len(shots))
    tracker = Tracker(scan := shots[0].scan(), rough)
    if not tracker.verdict(scan, tracker.trajectory.stations[0].world_from_camera).is_confirmed:
        raise InputError(
            f"the models do not fit {shots[0].depth.path} near the poses in {poses}; check those, the depth's scale "
            "and the calibration"
        )
    for done, shot in enumerate(shots[1:], 2):
        tracker.add(shot.scan())
        listener.progress(done, 2 * len(shots))
    if not all(held := tracker.finish(lambda number: shots[number].scan())):
        raise _unfit(used, held.index(False), poses)

    with sole_writer(root):
        place = free_scene(root, split, scene, used)
        kept = _write(SceneWriter(place, used), tracker, shots, Path(poses), listener)
    if left_out := [shot.picture for shot in shots if shot.image_id not in kept]:
        names = ", ".join(one.name for one in left_out[:_MOST_NAMED]) + " and more" * (len(left_out) > _MOST_NAMED)
        listener.say(
            f"Left out {len(left_out)} of {len(shots)} frames, whose depth shows no object or refutes a pose: {names}"
        )
    return Annotated(place, sorted(kept), left_out)


def _write(writer: SceneWriter, tracker: Tracker, shots: list[Shot], poses: Path, listener: Listener) -> set[int]:
    """Returns the ids of the frames that it kept. The scene's world is the first camera's frame."""
    stations, kept, verdicts = tracker.trajectory.stations, set(), []
    for done, (shot, station) in enumerate(zip(shots, stations, strict=True), len(shots) + 1):
        scan, pose = shot.scan(), station.world_from_camera
        if (verdict := tracker.verdict(scan, pose)).is_confirmed and station.is_tracked:
            verdicts.append(verdict)
            if not verdict.is_refuted.any():
                writer.add(
                    shot, scan.depth_m, invert(pose) @ stations[0].world_from_camera, tracker.camera_from_models(pose)
                )
                kept.add(shot.image_id)
        listener.progress(done, 2 * len(shots))
    whole = Verdict(*np.sum(verdicts := verdicts or [verdict], axis=0))
    is_doubtful = np.mean([one.is_refuted for one in verdicts], axis=0) > 0.5
    if (unfit := np.flatnonzero(is_doubtful | ~whole.is_seen)).size or not kept:
        number = int(unfit[0]) if unfit.size else int(whole.seen_through.argmax())
        raise _unfit([body.model for body in tracker.trajectory.bodies], number, poses)
    writer.commit()
    return kept


def _unfit(models: list[StoredModel], index: int, poses: str | Path) -> InputError:
    return InputError(
        f"the depth does not place object {models[index].obj_id} at or near pose {index + 1} of {poses}. Correct that "
        "pose, or remove it if the object moves or stays hidden. One that is too flat to stand out has to be raised"
    )
