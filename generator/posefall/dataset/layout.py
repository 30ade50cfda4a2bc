"""The names of a dataset's files, and how scenes are dealt into chunks."""

from dataclasses import dataclass
from pathlib import Path

from ..recipe.schema import Recipe

MANIFEST = "manifest.json"
# Whatever is not yet whole lies here, and is renamed into place when it is.
WORK = ".work"
LOG = "blender.log"
CHUNK_RECORD = "chunk.json"

_VIEWS_PER_CHUNK = 100


@dataclass(frozen=True)
class Chunk:
    split: str
    number: int
    folder: str  # relative to the dataset
    scenes: range


def plan_chunks(recipe: Recipe) -> list[Chunk]:
    size = max(_VIEWS_PER_CHUNK // recipe.view_count, 1)
    # BOP's tools look for JPEG in a split of type pbr, and for PNG elsewhere.
    suffix = "_pbr" if recipe.output.image == "jpg" else ""
    return [
        Chunk(split, number, f"{split}{suffix}/{number:06d}", range(start, min(start + size, count)))
        for split, count in recipe.splits.counts(recipe.scenes).items()
        for number, start in enumerate(range(0, count, size))
    ]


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
