"""COCO files for any dataset, which name its pictures where they are."""

from collections.abc import Iterator

from ..coco import coco_text
from .files import Content, Format


class Coco(Format):
    options = ("masks", "boxes", "min_visibility")

    def top_files(self, frame_counts: dict[str, int]) -> Iterator[tuple[str, Content]]:
        for split in self.dataset.splits:
            yield f"{split}.json", (piece.encode() for piece in coco_text(self.dataset, split, self.output))
