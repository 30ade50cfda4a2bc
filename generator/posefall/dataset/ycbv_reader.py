"""Reads YCB-Video's layout: a whole tree with its `data` folder, or one folder of frames."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from ..errors import InputError
from ..geometry.poses import rigid, transform
from .layout import CameraFiles
from .reader import Dataset, Frame, Instance, StoredModel
from .storage import read_pixels, reading

_LABELS = ("cls_indexes", "poses", "intrinsic_matrix", "factor_depth", "rotation_translation_matrix")
# The published test set is called both `val` and `keyframe`; the latter is the part that is scored.
_LISTS = {"train": ("train",), "val": ("val",), "test": ("test", "keyframe")}


@dataclass(frozen=True, eq=False)
class YcbvFrame(Frame):
    def _beside(self, kind: str) -> Path:
        return self.rgb_path.with_name(f"{self.image_id:06d}-{kind}")

    @property
    def depth_path(self) -> Path:
        return self._beside("depth.png")

    @property
    def has_masks(self) -> bool:
        return self._beside("label.png").is_file()

    def whole_mask(self, index: int) -> np.ndarray:
        raise InputError(f"{self.rgb_path}: YCB-Video's layout has only visible masks")

    def visible_mask(self, index: int) -> np.ndarray:
        obj_id = self.instances[index].obj_id
        mask = read_pixels(self._beside("label.png")) == obj_id
        twins = [k for k, one in enumerate(self.instances) if one.obj_id == obj_id]
        if len(twins) > 1:
            # Labels are classes, but a pixel's model point lands on that pixel only under its own instance's pose.
            meta = _read_meta(self._beside("meta.mat"), ("vertmap",))
            if "vertmap" not in meta:
                raise InputError(f"{self.rgb_path} has two of class {obj_id}, and no vertmap to tell them apart by")
            points, pixels = meta["vertmap"][mask], np.argwhere(mask)[:, ::-1]
            landed = [self.camera.project(transform(self.instances[k].camera_from_model, points)) for k in twins]
            mask[mask] = np.linalg.norm(np.array(landed) - pixels, axis=2).argmin(axis=0) == twins.index(index)
        return mask


@dataclass(frozen=True, eq=False)
class YcbvDataset(Dataset):
    listed: dict[tuple[str, Path], list[int]]  # the frames of each split and video

    def has_poses(self, chunk: Path) -> bool:
        return True

    def read_chunk(self, split: str, chunk: Path, camera: str = "", viewpoints: bool = True) -> list[Frame]:
        return [_frame(split, chunk, number) for number in self.listed[split, chunk]]


def open_ycbv(root: Path) -> YcbvDataset | None:
    """None if the folder does not have that layout. Without lists of frames, all are `test`."""
    videos = sorted(place for place in root.glob("data/[0-9]*") if place.name.isdecimal()) or [root]
    if not any(any(video.glob("*-meta.mat")) for video in videos):
        return None
    # A video of a whole tree may be opened by itself.
    top = next((top for top in (root, root.resolve().parent.parent) if (top / "image_sets").is_dir()), root)
    names = _lines(top / "image_sets" / "classes.txt" if (top / "image_sets").is_dir() else root / "classes.txt")
    models = {
        obj_id: StoredModel(obj_id, top / "models" / name / "textured.obj", {"name": name}, units_per_m=1)
        for obj_id, name in enumerate(names, 1)
    }
    listed: dict[tuple[str, Path], list[int]] = {}
    for split, stems in _LISTS.items():
        path = next((path for stem in stems if (path := root / "image_sets" / f"{stem}.txt").is_file()), None)
        for line in _lines(path) if path else []:
            name, _, number = line.partition("/")
            if not number.isdecimal():
                raise InputError(f"{path}: `{line[:40]}` does not name a frame, as 0048/000001 does")
            if root / "data" / name in videos:
                listed.setdefault((split, root / "data" / name), []).append(int(number))
    for video in videos if not listed else []:
        if numbers := sorted(int(path.name[:6]) for path in video.glob("[0-9]" * 6 + "-meta.mat")):
            listed["test", video] = numbers
    chunks: dict[str, list[Path]] = {}
    for split, video in listed:
        chunks.setdefault(split, []).append(video)
    return YcbvDataset(root, None, models, chunks, listed)


def _lines(path: Path) -> list[str]:
    with reading(path):
        return [line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip()]


def _read_meta(path: Path, names: tuple[str, ...]) -> dict[str, Any]:
    with reading(path), path.open("rb") as file:
        try:
            return loadmat(file, variable_names=names)
        except (MatReadError, NotImplementedError) as error:
            raise ValueError(error) from error


def _frame(split: str, video: Path, number: int) -> YcbvFrame:
    path = video / f"{number:06d}-meta.mat"
    meta = _read_meta(path, _LABELS)
    try:
        ids = meta["cls_indexes"].ravel().astype(int).tolist()
        # MATLAB drops a last dimension of 1.
        poses = meta["poses"].reshape(3, 4, len(ids)).transpose(2, 0, 1)
        instances = [
            Instance(obj_id, rigid(pose[:, :3], pose[:, 3]), None, None)
            for obj_id, pose in zip(ids, poses, strict=True)
        ]
        motion = meta.get("rotation_translation_matrix")
        K, depth_scale = meta["intrinsic_matrix"].astype(float).reshape(3, 3), 1000 / float(meta["factor_depth"].item())
        camera_from_world = None if motion is None else rigid(motion[:, :3], motion[:, 3])
    except (KeyError, ValueError, IndexError, ZeroDivisionError) as error:
        raise InputError(f"{path} is not a YCB-Video meta file ({error!r})") from error
    picture = video / f"{number:06d}-color.png"
    picture = picture if picture.exists() or not picture.with_suffix(".jpg").exists() else picture.with_suffix(".jpg")
    return YcbvFrame(split, CameraFiles(video), number, picture, K, depth_scale, camera_from_world, instances)
