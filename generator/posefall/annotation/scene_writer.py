"""Adds an annotated video to a dataset in BOP's layout, and changes nothing that is there."""

import filecmp
import shutil
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from ..dataset.annotations import depth_levels, lens_entries, nominal_camera, pose_entries
from ..dataset.chunk_writer import target_entries, write_masks
from ..dataset.coverage import hide_behind
from ..dataset.folder import is_vacant
from ..dataset.layout import MANIFEST, TARGETS, WORK, CameraFiles
from ..dataset.reader import StoredModel
from ..dataset.storage import read_json, write_json, write_png
from ..errors import InputError
from ..labels.masks import label_view
from ..models.bop_models import INFO_NAME, models_folder
from ..models.material import read_image
from .recording import Shot


def free_scene(root: Path, split: str, scene: int | None, models: list[StoredModel]) -> Path:
    """By default the one after the split's last."""
    if split not in ("train", "val", "test") or not 0 <= (scene or 0) < 10**6:
        raise InputError("the split is train, val or test, and the scene a number of up to six digits")
    if (root / MANIFEST).exists():
        raise InputError(f"{root} is a generated dataset, which holds nothing else; choose another --out")
    if theirs := models_folder(root):
        for model in models:
            if not (own := theirs / model.path.name).is_file() or not filecmp.cmp(own, model.path, shallow=False):
                raise InputError(f"{own} is not {model.path}; choose another --out, or give it as --models")
    elif not is_vacant(root, MANIFEST, WORK):
        raise InputError(f"{root} holds something other than a BOP dataset; choose an empty or new --out")
    taken = [int(one.name) for one in root.glob(f"{split}*/*") if one.name.isdecimal()]
    if scene in taken:
        raise InputError(f"{root} already has a scene {scene} in `{split}`; choose another --scene, or delete that one")
    return root / split / f"{max(taken, default=-1) + 1 if scene is None else scene:06d}"


class SceneWriter:
    """Nothing is in place until `commit`."""

    def __init__(self, place: Path, models: list[StoredModel]) -> None:
        self._place, self._root, self._models = place, place.parents[1], models
        self._files = CameraFiles(self._root / WORK / "scene")
        self._tables: dict[str, dict[int, Any]] = defaultdict(dict)
        for kind in ("rgb", "depth", "mask", "mask_visib"):
            self._files.folder(kind).mkdir(parents=True)

    def add(self, shot: Shot, depth_m: np.ndarray, camera_from_world: np.ndarray, poses: list[np.ndarray]) -> None:
        if (rgb := read_image(shot.picture, 2**16)).shape[:2] != depth_m.shape:
            raise InputError(f"{shot.picture} is not of the size of the first frame and of its own depth")
        # BOP's depth is 16-bit, and a coarser step than a millimetre is that of floats in metres.
        scale_mm, self._camera = min(shot.depth.scale_mm, 1), shot.camera
        write_png(self._files.image("rgb", shot.image_id), rgb)
        write_png(self._files.image("depth", shot.image_id), levels := depth_levels(depth_m, scale_mm))
        pairs = list(zip(self._models, poses, strict=True))
        labels = label_view(shot.camera, [(*model.geometry, pose) for model, pose in pairs], len(pairs))
        hide_behind(labels, depth_m)
        entries = {
            "scene_camera": lens_entries(shot.camera)
            | {"depth_scale": scale_mm}
            | pose_entries(camera_from_world, "w2c"),
            "scene_gt": [{"obj_id": model.obj_id, **pose_entries(pose, "m2c")} for model, pose in pairs],
            "scene_gt_info": [info for info, _, _ in write_masks(self._files, shot.image_id, labels, levels)],
        }
        for table, entry in entries.items():
            self._tables[table][shot.image_id] = entry

    def commit(self) -> None:
        root, source = self._root, self._models[0].path.parent
        for table, entries in self._tables.items():
            write_json(self._files.table(table), entries)
        is_new = not models_folder(root)
        if is_new:
            for name, folder in (("models_eval", source.with_name("models_eval")), ("models", source)):
                # BOP's tools score on models_eval alone.
                own = folder if (folder / INFO_NAME).is_file() else source
                (copy := root / WORK / name).mkdir()
                for path in own.glob("*.*"):
                    shutil.copyfile(path, copy / path.name)
            for name in ("models", "models_eval"):
                (root / WORK / name).rename(root / name)
            first = next(iter(self._tables["scene_camera"].values()))
            write_json(
                root / "camera.json", nominal_camera(self._camera) | {"depth_scale": first["depth_scale"]}, indent=1
            )
        # A list of targets that left out the split's other scenes would hide them from evaluation.
        is_listed = self._place.parent.name == "test" and ((root / TARGETS).is_file() or not any(root.glob("test*/*")))
        targets = read_json(root / TARGETS) if (root / TARGETS).is_file() else []
        self._place.parent.mkdir(exist_ok=True)
        if is_listed:
            scene, obj_ids = int(self._place.name), [model.obj_id for model in self._models]
            targets = [one for one in targets if one["scene_id"] != scene]
            for image_id, infos in self._tables["scene_gt_info"].items():
                targets += target_entries(scene, image_id, zip(obj_ids, infos, strict=True))
            write_json(root / TARGETS, targets)
        self._files.chunk.rename(self._place)
