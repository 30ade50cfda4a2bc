"""Reads any dataset in BOP's layout, generated or real. Pixels are loaded when they are asked for."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..errors import InputError
from ..geometry.camera import Camera
from ..geometry.distortion import Distortion
from ..geometry.hull import hull_corners
from ..geometry.symmetry import Symmetries
from ..models.bop_models import read_symmetries
from ..models.material import rgb_pixels
from ..models.model import diameter
from ..models.resampling import even_mesh
from .annotations import lens_from_entries, poses_from_entries
from .layout import TABLES, CameraFiles
from .storage import read_json, read_mask, read_pixels, reading


@dataclass(frozen=True, eq=False)
class StoredModel:
    obj_id: int
    path: Path
    info: dict[str, Any]  # its entry in models_info.json, in mm
    units_per_m: float = 1000  # in its mesh file
    _simplified: dict[int, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict, init=False, repr=False)

    @property
    def name(self) -> str:
        return self.info.get("name", self.path.stem)

    @property
    def up(self) -> str:
        return self.info.get("up", "z")

    @cached_property
    def symmetries(self) -> Symmetries:
        return read_symmetries(self.info)

    @property
    def has_bounds(self) -> bool:
        """Frames in YCB-Video's layout often come without their models."""
        return "min_x" in self.info or self.path.is_file()

    @cached_property
    def bounds_m(self) -> np.ndarray:
        if "min_x" not in self.info:
            return np.array([self.geometry[0].min(axis=0), self.geometry[0].max(axis=0)])
        low, size = (np.array([self.info[f"{key}_{axis}"] for axis in "xyz"]) / 1000 for key in ("min", "size"))
        return np.array([low, low + size])

    @property
    def centre_m(self) -> np.ndarray:
        return self.bounds_m.mean(axis=0)

    @cached_property
    def geometry(self) -> tuple[np.ndarray, np.ndarray]:
        """Vertices in metres, and faces."""
        import trimesh  # slow to load, and many commands read no mesh

        if not self.path.is_file():
            raise InputError(f"{self.path} is missing")
        try:
            mesh = trimesh.load_mesh(self.path, process=False, skip_materials=True, fix_texture=False)
            vertices, faces = np.array(mesh.vertices) / self.units_per_m, np.array(mesh.faces, np.int32)
            vertices[faces].max()  # the rasteriser trusts its indices
        except Exception as error:  # trimesh's parsers fail with whatever the damage happens to cause
            raise InputError(f"{self.path} is damaged ({error})") from error
        return vertices, faces

    @cached_property
    def hull_corners(self) -> np.ndarray:
        """The vertices that can be on its outline's convex hull."""
        return hull_corners(self.geometry[0])

    @cached_property
    def diameter_m(self) -> float:
        return self.info["diameter"] / 1000 if "diameter" in self.info else diameter(self.hull_corners)

    @cached_property
    def pivot_m(self) -> np.ndarray:
        """A point near its middle that no symmetry moves. The box's centre is none for a three-cornered part."""
        return (self.symmetries.motions(4) @ np.append(self.centre_m, 1)).mean(axis=0)[:3]

    @cached_property
    def radius_m(self) -> float:
        """About the pivot."""
        return float(np.linalg.norm(self.geometry[0] - self.pivot_m, axis=1).max())

    @cached_property
    def for_evaluation(self) -> "StoredModel":
        """With BOP's evenly resampled mesh, where the dataset has that."""
        even = self.path.parent.with_name("models_eval") / self.path.name
        return replace(self, path=even) if even.is_file() else self

    def simplified(self, fineness: int) -> tuple[np.ndarray, np.ndarray]:
        """Its geometry with about so many vertices from side to side, unless it has fewer as it is."""
        if fineness not in self._simplified:
            own = self.geometry
            even = even_mesh(*own, 2 * self.radius_m / fineness)[:2] if len(own[1]) > 2 * fineness**2 else own
            self._simplified[fineness] = even if 0 < len(even[1]) < len(own[1]) else own
        return self._simplified[fineness]


@dataclass(frozen=True, eq=False, slots=True)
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
    distortion: Distortion | None = field(default=None, kw_only=True)  # with one, K alone does not project

    @cached_property
    def camera(self) -> Camera:
        with reading(self.rgb_path), self.picture() as image:
            (fx, _, cx), (_, fy, cy), _ = self.K.tolist()
            return Camera(image.width, image.height, fx, fy, cx, cy, self.distortion)

    @property
    def depth_path(self) -> Path:
        png = self.files.image("depth", self.image_id)
        return png.with_suffix(".tif") if self.rgb_path.suffix == ".tif" and not png.exists() else png

    @property
    def has_depth(self) -> bool:
        return self.depth_path.is_file()

    @property
    def has_masks(self) -> bool:
        return self.files.folder("mask_visib").is_dir()

    def picture(self) -> Image.Image:
        """Opened, but not yet decoded."""
        return Image.open(self.rgb_path)

    def rgb(self) -> np.ndarray:
        with reading(self.rgb_path), self.picture() as image:
            return rgb_pixels(image, max(image.size))

    def depth_m(self) -> np.ndarray:
        """Camera z, and 0 where there is no reading."""
        return read_pixels(self.depth_path) * (self.depth_scale / 1000)

    def aligned_depth_m(self) -> np.ndarray:
        """As `depth_m`, for those who need a reading for each of the picture's pixels."""
        if not self.has_depth:
            raise InputError(f"{self.depth_path} is missing, and there is no ICP without depth; leave out --refine")
        if (depth_m := self.depth_m()).shape != (self.camera.height, self.camera.width):
            raise InputError(f"{self.depth_path} and {self.rgb_path} differ in size; depth is to be aligned to colour")
        return depth_m

    def sensor_depth_m(self) -> np.ndarray:
        """Where the recipe has `sensor.depth`."""
        return read_pixels(self.files.image("depth_sensor", self.image_id)) * (self.depth_scale / 1000)

    def label_map(self, kind: str) -> np.ndarray:
        """`normals`, `coordinates` (in mm) or `disparity`, where the recipe asked for them."""
        with reading(path := self.files.image(kind, self.image_id, ".npz")), np.load(path) as arrays:
            return arrays[kind]

    def whole_mask(self, index: int) -> np.ndarray:
        return read_mask(self.files.mask("mask", self.image_id, index))

    def visible_mask(self, index: int) -> np.ndarray:
        return read_mask(self.files.mask("mask_visib", self.image_id, index))


@dataclass(frozen=True, eq=False)
class Dataset:
    root: Path
    manifest: dict[str, Any] | None  # None for a dataset that Posefall did not make
    models: dict[int, StoredModel]
    chunks: dict[str, list[Path]]  # by split

    @property
    def splits(self) -> list[str]:
        return list(self.chunks)

    @cached_property
    def cameras(self) -> list[str]:
        """In a generated dataset the first is "", and a stereo rig's second is "right"."""
        if self.manifest:
            return self.manifest["cameras"]
        tables = [table for chunks in self.chunks.values() for table in chunks[0].glob("scene_camera*.json")]
        return sorted({table.stem.removeprefix("scene_camera").lstrip("_") for table in tables}) or [""]

    def frames(self, split: str | None = None, camera: str | None = None, viewpoints: bool = True) -> Iterator[Frame]:
        """Chunk by chunk; by default of all splits and all cameras."""
        for kind, name, known in (("split", split, self.splits), ("camera", camera, self.cameras)):
            if name is not None and name not in known:
                raise InputError(f"{self.root} has no {kind} {name!r}; it has {known}")
        return (
            frame
            for one_split in (self.splits if split is None else [split])
            for chunk in self.chunks[one_split]
            for one_camera in (self.cameras if camera is None else [camera])
            for frame in self.read_chunk(one_split, chunk, one_camera, viewpoints)
        )

    def has_poses(self, chunk: Path) -> bool:
        return CameraFiles(chunk, self.cameras[0]).table("scene_gt").exists()

    def may_show(self, chunk: Path, obj_ids: list[int]) -> bool:
        return self.has_poses(chunk)

    def with_poses_of(self, split: str, chunks: list[Path], obj_ids: list[int]) -> list[Path]:
        if not (kept := [chunk for chunk in chunks if self.may_show(chunk, obj_ids)]):
            raise InputError(f"the split `{split}` of {self.root} has no poses of objects {obj_ids}")
        return kept

    def read_chunk(self, split: str, chunk: Path, camera: str = "", viewpoints: bool = True) -> list[Frame]:
        """Viewpoints' soft bins take longer to read than all else, and so may be left out.

        Real datasets may lack any table but the cameras.
        """
        files = CameraFiles(chunk, camera)
        wanted = [kind for kind in TABLES if viewpoints or kind != "scene_gt_viewpoint"]
        present = [kind for kind in wanted if kind == "scene_camera" or files.table(kind).exists()]
        return frames_from(split, files, {kind: read_json(files.table(kind)) for kind in present})


def frames_from(split: str, files: CameraFiles, tables: dict[str, Any]) -> list[Frame]:
    """`tables` has the content of some of `TABLES`."""
    cameras, truths, infos, views = (tables.get(kind, {}) for kind in TABLES)
    folder = files.folder("gray" if files.folder("gray").is_dir() and not files.folder("rgb").is_dir() else "rgb")
    suffix = next((picture.suffix for picture in folder.glob("[0-9]*")), ".png")
    frames = []
    try:
        # Among frames with poses, one without an entry is not empty, but unlabelled.
        keys = sorted((key for key in cameras if key in truths or not truths), key=int)
        poses = iter(poses_from_entries([truth for key in keys for truth in truths.get(key, [])], "m2c"))
        for key in keys:
            entry, absent = cameras[key], [None] * len(truths.get(key, []))
            rows = zip(truths.get(key, []), infos.get(key, absent), views.get(key, absent), strict=True)
            K, distortion = lens_from_entries(entry)
            frames.append(
                Frame(
                    split,
                    files,
                    int(key),
                    folder / f"{int(key):06d}{suffix}",
                    K,
                    float(entry.get("depth_scale", 1)),
                    poses_from_entries([entry], "w2c")[0] if "cam_R_w2c" in entry else None,
                    [Instance(int(truth["obj_id"]), next(poses), info, view) for truth, info, view in rows],
                    distortion=distortion,
                )
            )
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{files.chunk}: its JSON files are malformed or disagree in length ({error!r})") from error
    return frames
