"""The files that describe a whole dataset, written once its chunks are there."""

import time
from collections import Counter
from pathlib import Path
from typing import Any

from ..recipe.schema import Recipe
from .annotations import nominal_camera
from .chunk_writer import chunk_record, target_entries
from .coco import write_coco
from .exports.exporting import EXPORTS, export
from .layout import MANIFEST, TARGETS, Chunk
from .opening import open_dataset
from .reader import Dataset
from .storage import replacing, write_json

_DESCRIPTION = """\
# Synthetic dataset {form}

Rendered by Posefall {version}: {count} {pictures} of {objects} objects at {camera.width}x{camera.height} pixels.
`manifest.json` holds the recipe and the objects' names. The data belongs to whoever generated it.

Lengths are millimetres. Cameras follow OpenCV, with the centre of the top-left pixel at (0, 0).
"""
_DEPTH = "Depth is camera z divided by each image's `depth_scale`, and 0 where there is no reading.\n"


def finish_dataset(root: Path, recipe: Recipe, manifest: dict[str, Any], chunks: list[Chunk]) -> Dataset:
    dataset, crops = open_dataset(root), recipe.layout.kind == "single"
    camera = next(dataset.frames()).camera
    with replacing(root / "dataset_info.md") as file:
        file.write(
            _DESCRIPTION.format(
                form="of crops, in WebDataset's format" if crops else "in BOP's format",
                version=manifest["versions"]["posefall"],
                count=sum(manifest["chunks"].values()) * manifest["views"] * len(dataset.cameras),
                pictures="crops" if crops else "frames",
                objects=len(dataset.models),
                camera=camera,
            )
            + _DEPTH * (not crops)
        )
    if not crops:
        write_json(root / "camera.json", nominal_camera(camera), indent=1)
        if "test" in dataset.splits:
            write_json(root / TARGETS, bop_targets(dataset))
    for split in dataset.splits:
        if "coco" in recipe.output.formats:
            write_coco(dataset, split, recipe.output)
        else:
            (root / "coco" / f"{split}.json").unlink(missing_ok=True)
    seconds: Counter[str] = Counter()
    for name in EXPORTS.keys() & recipe.output.formats:
        start = time.perf_counter()
        export(dataset, name)
        seconds.update({"exports": time.perf_counter() - start})
    for chunk in chunks:
        seconds.update(chunk_record(root, chunk)["seconds"])
    done = {"complete": True, "seconds": {stage: round(total, 2) for stage, total in seconds.items()}}
    write_json(root / MANIFEST, manifest | done, indent=1)
    return open_dataset(root)


def bop_targets(dataset: Dataset) -> list[dict[str, int]]:
    targets = []
    for frame in dataset.frames("test", camera=""):
        targets += target_entries(
            int(frame.files.chunk.name), frame.image_id, ((one.obj_id, one.info) for one in frame.instances)
        )
    return targets
