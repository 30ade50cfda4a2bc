"""Checks a tar of crops against the written models."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...geometry.poses import is_rigid, transform
from ...labels.masks import bounding_window, draw_silhouette
from ...labels.window import image_window
from ...recipe.labels import ViewpointSpec
from ..coverage import models_of, projected_box
from ..layout import record_path
from ..reader import Dataset, Frame
from ..storage import checksum, read_json
from .edges import edge_ratio
from .frames import STRAY_PX, viewpoint_agrees

Findings = tuple[list[str], float | None]


def shard_findings(dataset: Dataset, shard: Path, count: int, pool: ThreadPoolExecutor) -> Iterator[Findings]:
    """Each crop's problems and edge ratio."""
    recipe, crops = (dataset.manifest or {})["recipe"], dataset.read_chunk("", shard)
    spec, padding = ViewpointSpec(**recipe["labels"]["viewpoint"]), recipe["output"]["crop"]["padding"]

    def findings(crop: Frame) -> Findings:
        rgb, mask = crop.rgb(), crop.whole_mask(0)
        if mask.shape != rgb.shape[:2]:
            return [f"{crop.rgb_path}: its mask and its picture differ in size"], None
        problems = [f"{crop.rgb_path}: {problem}" for problem in _problems(dataset, crop, mask, spec, padding)]
        return problems, edge_ratio(rgb, mask)

    yield from pool.map(findings, crops)
    if len(crops) != count:
        raise InputError(f"{shard} holds {len(crops)} crops, and should hold {count}")
    if checksum(shard) != read_json(record_path(shard))["crc32"]:
        raise InputError(f"{shard} is not the file that was written")


def _problems(dataset: Dataset, crop: Frame, mask: np.ndarray, spec: ViewpointSpec, padding: float) -> Iterator[str]:
    (model,), (instance,), camera = models_of(crop, dataset.models), crop.instances, crop.camera
    if not is_rigid(instance.camera_from_model, 1e-6):
        yield "its pose is not rigid"
        return
    image, silhouette = image_window(camera), draw_silhouette(camera, *model.geometry, instance.camera_from_model)
    drawn = np.zeros(image.shape, bool)
    drawn[silhouette.window.within(image)] = silhouette.nearness > 0
    if (stray_px := np.count_nonzero(drawn != mask)) > STRAY_PX:
        yield f"its mask differs in {stray_px} pixels from the model drawn at its pose"
    box, info = bounding_window(mask, image), instance.info or {}
    tight = [box.left, box.top, box.shape[1] - 1, box.shape[0] - 1] if box else [0, 0, -1, -1]
    if info["bbox_obj"] != tight or info["px_count_all"] != np.count_nonzero(mask):
        yield "its bbox or area is not its mask's"
    centre = transform(instance.camera_from_model, model.centre_m)
    if np.abs(centre[:2]).max() > 1e-5 * centre[2]:
        yield "its object is not on the camera's axis"
    outline = projected_box(crop, 0, model).reshape(2, 2) - 0.5
    off_px = [
        *(outline.mean(axis=0) - (camera.width - 1) / 2),
        np.ptp(outline, axis=0).max() * (1 + 2 * padding) - camera.width,
    ]
    if np.abs(off_px).max() > 0.1:
        yield "it is not cropped to its object's box"
    if not viewpoint_agrees(instance, model, spec):
        yield "its viewpoint angles or soft bins do not follow from its pose"
