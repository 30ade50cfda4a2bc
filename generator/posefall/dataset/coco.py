"""One COCO file for each split, as a stream of text."""

import json
import tempfile
from collections.abc import Iterator
from typing import Any

from ..labels.window import Window
from ..recipe.schema import Output
from .outlines import outlines
from .reader import Dataset
from .run_lengths import compressed, run_lengths
from .sightings import Sighting, Sightings
from .storage import replacing


def write_coco(dataset: Dataset, output: Output) -> None:
    """To a generated dataset's own `coco` folder."""
    (folder := dataset.root / "coco").mkdir(exist_ok=True)
    for split in dataset.splits:
        with replacing(folder / f"{split}.json") as file:
            file.writelines(coco_text(dataset, split, output))


def coco_text(dataset: Dataset, split: str, output: Output) -> Iterator[str]:
    """Images and annotations are both numbered from 1."""
    yield '{"info": {"description": "Written by Posefall"}, "licenses": [], "categories": '
    yield json.dumps(_categories(dataset)) + ',\n"annotations": ['
    sightings, count = Sightings(dataset), 0
    with tempfile.SpooledTemporaryFile(2**20, "w+", encoding="utf-8") as images:
        for image_id, frame in enumerate(dataset.frames(split, viewpoints=False), 1):
            name, camera = frame.rgb_path.relative_to(dataset.root).as_posix(), frame.camera
            image = {"id": image_id, "file_name": name, "width": camera.width, "height": camera.height}
            images.write("," * (image_id > 1) + "\n" + json.dumps(image))
            for one in sightings.of(frame):
                entry = {"id": (count := count + 1), "image_id": image_id, **_annotation(one, output)}
                yield "," * (count > 1) + "\n" + json.dumps(entry)
        yield '\n],\n"images": ['
        images.seek(0)
        yield from images
    yield "\n]}\n"


def _categories(dataset: Dataset) -> list[dict[str, Any]]:
    categories = []
    for obj_id, model in dataset.models.items():
        count = len(model.info.get("keypoints", ())) if dataset.manifest else 0
        points = {"keypoints": [str(number) for number in range(count)], "skeleton": []} if count else {}
        categories.append({"id": obj_id, "name": model.name, "supercategory": "object"} | points)
    return categories


def _annotation(one: Sighting, output: Output) -> dict[str, Any]:
    is_crowd = one.visibility < output.min_visibility
    # COCO's own crowds are run lengths too.
    as_polygons = output.masks == "polygons" and not is_crowd
    entry = {
        "category_id": one.obj_id,
        "bbox": one.boxes[output.boxes],
        "area": one.area_px,
        "iscrowd": int(is_crowd),
        "segmentation": [ring.ravel().tolist() for ring in outlines(one.runs)] if as_polygons else compressed(one.runs),
        "bbox_visible": one.boxes["visible"],
        "bbox_whole": one.boxes["whole"],
        "visibility": one.visibility,
        "gt_index": one.gt_index,
    }
    if output.masks == "both":
        height, width = one.runs["size"]
        entry["segmentation_whole"] = compressed(
            run_lengths(one.whole_mask(), Window(0, 0, width, height), height, width)
        )
    if one.keypoints:
        flat = [value for row in corner_based(one.keypoints) for value in row]
        entry |= {"keypoints": flat, "num_keypoints": sum(flag > 0 for *_, flag in one.keypoints)}
    return entry


def corner_based(keypoints: list[list[float]]) -> list[tuple[float, float, float]]:
    """COCO's pixels begin at their corners, and a point outside the picture is all zeros."""
    return [(round(x + 0.5, 4), round(y + 0.5, 4), flag) if flag else (0, 0, 0) for x, y, flag in keypoints]
