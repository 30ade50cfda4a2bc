"""Reads any dataset in BOP's layout, generated or real. Pixels are loaded when they are asked for."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from PIL import Image

from ..errors import InputError
from ..geometry.camera import Camera
from ..geometry.symmetry import Symmetries
from ..models.bop_models import model_file_name, read_info, read_symmetries
from .annotations import pose_from_entries
from .layout import MANIFEST, CameraFiles
from .manifest import read_manifest
from .storage import read_json, read_pixels

_SPLITS = ("train", "val", "test")


@dataclass(frozen=True, eq=False)
class StoredModel:
    obj_id: int
    path: Path
    info: dict[str, Any]  # its entry in models_info.json, in mm

    @property
    def name(self) -> str:
        return self.info.get("name", self.path.stem)

    @cached_property
    def symmetries(self) -> Symmetries:
        return read_symmetries(self.info)

    @cached_property
    def bounds_m(self) -> np.ndarray:
        low, size = (np.array([self.info[f"{key}_{axis}"] for axis in "xyz"]) / 1000 for key in ("min", "size"))
        return np.array([low, low + size])

    @cached_property
    def geometry(self) -> tuple[np.ndarray, np.ndarray]:
        """Vertices in metres, and faces."""
        if not self.path.is_file():
            raise InputError(f"{self.path} is missing")
        try:
            mesh = trimesh.load_mesh(self.path, process=False, skip_materials=True, fix_texture=False)
            vertices, faces = np.array(mesh.vertices) / 1000, np.array(mesh.faces, np.int32)
            vertices[faces].max()  # the rasteriser trusts its indices
        except Exception as error:  # trimesh's parsers fail with whatever the damage happens to cause
            raise InputError(f"{self.path} is damaged ({error})") from error
        return vertices, faces


@dataclass(frozen=True, eq=False)
class Instance:
    obj_id: int
    camera_from_model: np.ndarray  # 4x4, in metres
    info: dict[str, Any] | None  # its entry in scene_gt_info.json
    viewpoint: dict[str, Any] | None  # its entry in scene_gt_viewpoint.json


@dataclass(frozen=True, eq=False)
class Frame:
    """One camera's picture of one view."""

    split: str
    files: CameraFiles
    image_id: int
    rgb_path: Path
    K: np.ndarray
    depth_scale: float
    camera_from_world: np.ndarray | None
    instances: list[Instance]

    @cached_property
    def camera(self) -> Camera:
        if not self.rgb_path.is_file():
            raise InputError(f"{self.rgb_path} is missing")
        with Image.open(self.rgb_path) as image:
            (fx, _, cx), (_, fy, cy), _ = self.K.tolist()
            return Camera(image.width, image.height, fx, fy, cx, cy)

    def rgb(self) -> np.ndarray:
        return read_pixels(self.rgb_path, "RGB")

    def depth_m(self) -> np.ndarray:
        """Camera z, and 0 where there is no reading."""
        return read_pixels(self.files.image("depth", self.image_id)) * (self.depth_scale / 1000)

    def whole_mask(self, index: int) -> np.ndarray:
        return read_pixels(self.files.mask("mask", self.image_id, index), "L") > 0

    def visible_mask(self, index: int) -> np.ndarray:
        return read_pixels(self.files.mask("mask_visib", self.image_id, index), "L") > 0


@dataclass(frozen=True, eq=False)
class Dataset:
    root: Path
    manifest: dict[str, Any] | None  # None for a dataset that Posefall did not make
    models: dict[int, StoredModel]
    chunks: dict[str, list[Path]]  # by split

    @property
    def splits(self) -> list[str]:
        return list(self.chunks)

    @property
    def cameras(self) -> list[str]:
        """The first is "", and a stereo rig's second is "right"."""
        return self.manifest["cameras"] if self.manifest else [""]

    def frames(self, split: str | None = None, camera: str | None = None) -> Iterator[Frame]:
        """Chunk by chunk; by default of all splits and all cameras."""
        for kind, name, known in (("split", split, self.splits), ("camera", camera, self.cameras)):
            if name is not None and name not in known:
                raise InputError(f"{self.root} has no {kind} {name!r}; it has {known}")
        return (
            frame
            for one_split in (self.splits if split is None else [split])
            for chunk in self.chunks[one_split]
            for one_camera in (self.cameras if camera is None else [camera])
            for frame in read_frames(one_split, CameraFiles(chunk, one_camera))
        )


def open_dataset(path: str | Path) -> Dataset:
    root = Path(path)
    if not (root / "models").is_dir():
        raise InputError(f"{root} is not a dataset, since it has no models folder; name the folder that holds one")
    chunks: dict[str, list[Path]] = {}
    for split in _SPLITS:
        folders = [
            folder for folder in sorted(root.iterdir()) if folder.name.split("_")[0] == split and folder.is_dir()
        ]
        if found := [chunk for folder in folders for chunk in sorted(folder.iterdir()) if chunk.name.isdecimal()]:
            chunks[split] = found
    info = read_info(root / "models")
    models = {obj_id: StoredModel(obj_id, root / "models" / model_file_name(obj_id), info[obj_id]) for obj_id in info}
    return Dataset(root, read_manifest(root) if (root / MANIFEST).exists() else None, models, chunks)


def read_frames(split: str, files: CameraFiles) -> list[Frame]:
    """Real datasets may lack any table but the cameras."""
    cameras = read_json(files.table("scene_camera"))

    def optional(kind: str) -> dict[str, Any]:
        return read_json(files.table(kind)) if files.table(kind).exists() else {}

    poses, infos, viewpoints = map(optional, ("scene_gt", "scene_gt_info", "scene_gt_viewpoint"))
    suffix = next((picture.suffix for picture in files.folder("rgb").glob("[0-9]*")), ".png")
    frames = []
    try:
        for key, entry in sorted(cameras.items(), key=lambda item: int(item[0])):
            absent = [None] * len(poses.get(key, []))
            rows = zip(poses.get(key, []), infos.get(key, absent), viewpoints.get(key, absent), strict=True)
            frames.append(
                Frame(
                    split,
                    files,
                    int(key),
                    files.image("rgb", int(key), suffix),
                    np.array(entry["cam_K"], float).reshape(3, 3),
                    float(entry.get("depth_scale", 1)),
                    pose_from_entries(entry, "w2c") if "cam_R_w2c" in entry else None,
                    [Instance(int(gt["obj_id"]), pose_from_entries(gt, "m2c"), info, view) for gt, info, view in rows],
                )
            )
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{files.chunk}: its JSON files are malformed or disagree in length ({error!r})") from error
    return frames
