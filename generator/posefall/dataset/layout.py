"""The names of a dataset's files, and how scenes are dealt into chunks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..plan.assets import Assets
from ..plan.crops import CROPS_PER_ROUND
from ..recipe.schema import Recipe

MANIFEST = "manifest.json"
# Whatever is not yet whole lies here, and is renamed into place when it is.
WORK = ".work"
LOCK = ".lock"
MODEL_FOLDERS = ("models", "models_eval")
LOG = "blender.log"
REPORT = "report.html"
TARGETS = "test_targets_bop19.json"
# Each has an entry for every image of one camera in a chunk.
TABLES = ("scene_camera", "scene_gt", "scene_gt_info", "scene_gt_viewpoint")

_VIEWS_PER_CHUNK = 100
_CROPS_PER_CHUNK = 2 * CROPS_PER_ROUND


@dataclass(frozen=True)
class Chunk:
    split: str
    number: int
    place: str  # a folder, or a tar of crops, relative to the dataset
    scenes: Sequence[int]  # or crops' numbers, or the image ids of a replayed scene
    obj_id: int | None = None  # of its crops


def record_path(chunk: Path) -> Path:
    return chunk.with_suffix(".json") if chunk.suffix == ".tar" else chunk / "chunk.json"


def export_folders(formats: Iterable[str]) -> list[str]:
    """Those of a recipe's formats that are exports. The others are parts of the dataset itself."""
    return [name for name in formats if name not in ("bop", "coco", "crops")]


def plan_chunks(recipe: Recipe, assets: Assets) -> list[Chunk]:
    # BOP's tools look for JPEG in a split of type pbr, and for PNG elsewhere.
    suffix = "_pbr" if recipe.output.image == "jpg" else ""
    if recipe.layout.kind == "replay":
        (split,) = assets.schedule.counts
        return [Chunk(split, k, f"{split}{suffix}/{k:06d}", tuple(views)) for k, views in assets.replayed.items()]
    size = _CROPS_PER_CHUNK if recipe.layout.kind == "single" else max(_VIEWS_PER_CHUNK // recipe.view_count, 1)
    stretches = [
        (split, number, range(start, min(start + size, count)))
        for split, count in assets.schedule.counts.items()
        for number, start in enumerate(range(0, count, size))
    ]
    if recipe.layout.kind == "single":
        return [
            Chunk(split, number, f"{split}/obj_{item.obj_id:06d}_{number:06d}.tar", crops, item.obj_id)
            for split, number, crops in stretches
            for item in assets.catalogue.items
        ]
    return [Chunk(split, number, f"{split}{suffix}/{number:06d}", scenes) for split, number, scenes in stretches]


@dataclass(frozen=True)
class CameraFiles:
    """One camera's files in one chunk. The first camera's name is empty, which gives BOP's plain names."""

    chunk: Path
    camera: str = ""

    def _named(self, kind: str) -> str:
        return f"{kind}_{self.camera}" if self.camera else kind

    def folder(self, kind: str) -> Path:
        return self.chunk / self._named(kind)

    def table(self, kind: str) -> Path:
        return self.chunk / f"{self._named(kind)}.json"

    def image(self, kind: str, image_id: int, suffix: str = ".png") -> Path:
        return self.folder(kind) / f"{image_id:06d}{suffix}"

    def mask(self, kind: str, image_id: int, index: int) -> Path:
        return self.folder(kind) / f"{image_id:06d}_{index:06d}.png"
