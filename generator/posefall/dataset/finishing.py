"""The files that describe a whole dataset, written once its chunks are there."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..recipe.schema import Recipe
from .annotations import FINEST_DEPTH_MM
from .chunk_writer import BOP_LEAST_VISIBLE, chunk_record
from .coco import write_coco
from .layout import MANIFEST, plan_chunks
from .reader import Dataset, open_dataset
from .storage import replacing, write_json

_DESCRIPTION = """\
# Synthetic dataset in BOP's format

Rendered by Posefall {version}: {objects} objects, in {scenes} of {views} views each, at {width}x{height} pixels.
`manifest.json` holds the recipe and the objects' names. The data belongs to whoever generated it.

Lengths are millimetres. Cameras follow OpenCV, with the centre of the top-left pixel at (0, 0). Depth is camera z
divided by each image's `depth_scale`, and 0 where there is no reading.
"""


def finish_dataset(root: Path, recipe: Recipe, manifest: dict[str, Any]) -> Dataset:
    dataset = open_dataset(root)
    lens = recipe.camera.lens
    write_json(root / "camera.json", asdict(lens) | {"depth_scale": FINEST_DEPTH_MM}, indent=1)
    with replacing(root / "dataset_info.md") as file:
        counts = recipe.splits.counts(recipe.scenes)
        file.write(
            _DESCRIPTION.format(
                version=manifest["versions"]["posefall"],
                objects=len(dataset.models),
                scenes=" and ".join(f"{count} {split}" for split, count in counts.items()) + " scenes",
                views=recipe.view_count,
                **asdict(lens),
            )
        )
    if "test" in dataset.splits:
        write_json(root / "test_targets_bop19.json", bop_targets(dataset))
    for split in dataset.splits:
        if "coco" in recipe.output.formats:
            write_coco(dataset, split, recipe.output)
        else:
            (root / "coco" / f"{split}.json").unlink(missing_ok=True)
    records = {chunk.folder: chunk_record(root, chunk) for chunk in plan_chunks(recipe)}
    seconds: Counter[str] = Counter()
    for record in records.values():
        seconds.update(record["seconds"])
    done = {
        "complete": True,
        "chunks": {folder: record["scenes"] for folder, record in records.items()},
        "seconds": {stage: round(total, 2) for stage, total in seconds.items()},
    }
    write_json(root / MANIFEST, manifest | done, indent=1)
    return open_dataset(root)


def bop_targets(dataset: Dataset) -> list[dict[str, int]]:
    targets = []
    for frame in dataset.frames("test", camera=""):
        seen = [one.obj_id for one in frame.instances if one.info and one.info["visib_fract"] >= BOP_LEAST_VISIBLE]
        place = {"scene_id": int(frame.files.chunk.name), "im_id": frame.image_id}
        targets += [place | {"obj_id": obj_id, "inst_count": count} for obj_id, count in sorted(Counter(seen).items())]
    return targets
