"""The files that describe a whole dataset, written once its chunks are there."""

import json
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..models.bop_models import INFO_NAME
from .annotations import nominal_camera
from .chunk_writer import target_entries
from .coco import write_coco
from .exports.exporting import export, export_problems, output_of
from .layout import MANIFEST, MODEL_FOLDERS, TARGETS, export_folders, record_path
from .manifest import own_manifest
from .opening import open_dataset
from .progress import missing_places
from .reader import Dataset
from .shard_reader import CropDataset
from .storage import read_json, replacing, write_json

_DESCRIPTION = """\
# Synthetic dataset {form}

Rendered by Posefall {version}: {count} {pictures} of {objects} objects at {camera.width}x{camera.height} pixels.
`manifest.json` holds the recipe and the objects' names. The data belongs to whoever generated it.

Lengths are millimetres. Cameras follow OpenCV, with the centre of the top-left pixel at (0, 0).
"""
_DEPTH = "Depth is camera z divided by each image's `depth_scale`, and 0 where there is no reading.\n"


def finish_dataset(root: Path, manifest: dict[str, Any]) -> Dataset:
    write_json(root / MANIFEST, manifest, indent=1)
    dataset = open_dataset(root)
    crops, output = isinstance(dataset, CropDataset), output_of(dataset)
    camera = next(dataset.frames(viewpoints=False)).camera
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
            with replacing(root / TARGETS) as file:
                file.writelines(targets_text(dataset))
    if "coco" in output.formats:
        write_coco(dataset, output)
    else:
        for split in dataset.splits:
            (root / "coco" / f"{split}.json").unlink(missing_ok=True)
    seconds: Counter[str] = Counter()
    for name in export_folders(output.formats):
        start = time.perf_counter()
        export(dataset, name)
        seconds.update({"exports": time.perf_counter() - start})
    for place in manifest["chunks"]:
        seconds.update(read_json(record_path(root / place))["seconds"])
    done = {"complete": True, "seconds": {stage: round(total, 2) for stage, total in seconds.items()}}
    write_json(root / MANIFEST, manifest | done, indent=1)
    return open_dataset(root)


def is_finished(root: Path, manifest: dict[str, Any]) -> bool:
    """Whether a run with this manifest would find nothing to do. It reads no picture."""
    if not (old := own_manifest(root)).get("complete"):
        return False
    if (old["chunks"], old["recipe"]["output"]) != (manifest["chunks"], manifest["recipe"]["output"]):
        return False
    if missing_places(root, manifest) or not all((root / name / INFO_NAME).is_file() for name in MODEL_FOLDERS):
        return False
    dataset = open_dataset(root)
    formats, names = output_of(dataset).formats, ["dataset_info.md"]
    if not isinstance(dataset, CropDataset):
        names += ["camera.json", *[TARGETS] * ("test" in dataset.splits)]
        names += [f"coco/{split}.json" for split in dataset.splits if "coco" in formats]
    problems = (problem for name in export_folders(formats) for problem in export_problems(dataset, name, False))
    return all((root / name).is_file() for name in names) and not any(problems)


def targets_text(dataset: Dataset) -> Iterator[str]:
    """BOP's list of what is to be found in the test split."""
    yield "["
    separator = "\n"
    for frame in dataset.frames("test", camera="", viewpoints=False):
        instances = ((one.obj_id, one.info) for one in frame.instances)
        for entry in target_entries(int(frame.files.chunk.name), frame.image_id, instances):
            yield separator + json.dumps(entry)
            separator = ",\n"
    yield "\n]\n"
