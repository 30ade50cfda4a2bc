"""Checks a whole dataset: that all of it is there, every frame, and the files that span frames."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...geometry.poses import invert
from ...machine import usable_cores
from ...models.bop_models import INFO_NAME
from ...models.model import diameter
from ...recipe.labels import ViewpointSpec
from ..annotations import nominal_camera
from ..coco import coco_text
from ..exports.exporting import export_problems, output_of
from ..finishing import targets_text
from ..layout import MANIFEST, TABLES, TARGETS, CameraFiles, export_folders, record_path
from ..manifest import own_manifest
from ..opening import open_dataset
from ..reader import Dataset, Frame, StoredModel, frames_from
from ..shard_reader import CropDataset
from ..storage import checksum, read_json, read_pixels, reading
from .crops import shard_findings
from .edges import LEAST_EDGE_RATIO
from .frames import FrameCheck

_FEW_FRAMES = 3


@dataclass
class Verdict:
    frames: int = 0
    instances: int = 0
    frames_with_edges: int = 0  # those that show enough outline for their edges to be judged
    frames_on_edges: int = 0  # those of them whose edges plainly lie on the outlines
    dark_frames: int = 0
    problems: list[str] = field(default_factory=list)

    def count(self, instances: int, edge_ratio: float | None) -> None:
        self.frames += 1
        self.instances += instances
        if edge_ratio is not None:
            self.frames_with_edges += 1
            self.frames_on_edges += edge_ratio >= LEAST_EDGE_RATIO


def verify(path: str | Path, on_frame: Callable[[int, int], None] = lambda done, total: None) -> Verdict:
    """A sound dataset gives a verdict without problems."""
    root = Path(path)
    if not (manifest := own_manifest(root)):
        if (root / "dataset_info.md").exists() or (root / MANIFEST).exists():
            return Verdict(problems=[f"{root / MANIFEST} is missing or damaged"])
        raise InputError(
            f"{root} is not a Posefall dataset, since it has no {MANIFEST}; name the folder that holds one"
        )
    try:
        dataset = open_dataset(root)
    except InputError as error:
        return Verdict(problems=[str(error)])
    verdict = Verdict()
    if not manifest["complete"]:
        verdict.problems.append(f"{root} is unfinished; run `generate` again to complete it")
    for model in dataset.models.values():
        verdict.problems += _guarded(model.path, _model_problems(model))
    total = sum(manifest["chunks"].values()) * manifest["views"] * len(dataset.cameras)
    with ThreadPoolExecutor(min(usable_cores(), 8)) as pool:
        check = _shard_problems if isinstance(dataset, CropDataset) else _chunk_problems
        for place, scenes in manifest["chunks"].items():
            checks = check(dataset, root / place, scenes * manifest["views"], verdict, pool)
            verdict.problems += _guarded(root / place, checks)
            on_frame(verdict.frames, total)
    astray = verdict.frames_with_edges - verdict.frames_on_edges
    if astray > max(verdict.frames_on_edges, _FEW_FRAMES):
        verdict.problems.append(f"{root}: in {astray} pictures the edges do not lie on the masks' edges")
    if not verdict.problems and not isinstance(dataset, CropDataset):
        verdict.problems += _guarded(root, _summary_problems(dataset))
    verdict.problems = list(dict.fromkeys(verdict.problems))
    return verdict


def _guarded(place: Path, problems: Iterable[str]) -> list[str]:
    """A file that cannot be read is one more finding, not the end of the search."""
    found: list[str] = []
    try:
        found.extend(problems)
    except InputError as error:
        found.append(str(error))
    except (KeyError, IndexError, TypeError, ValueError, OverflowError) as error:
        found.append(f"{place}: malformed labels ({error!r})")
    return found


def _model_problems(model: StoredModel) -> Iterator[str]:
    vertices, _ = model.geometry
    bounds_m = np.array([vertices.min(axis=0), vertices.max(axis=0)])
    if (
        not np.allclose(bounds_m, model.bounds_m, atol=1e-6)
        or abs(diameter(vertices) - model.info["diameter"] / 1000) > 1e-6
    ):
        yield f"{model.path}: its size is not the one in {INFO_NAME}; both must be in mm"
    with model.path.open("rb") as file:
        if b"TextureFile" in file.read(100):
            read_pixels(model.path.with_suffix(".png"))
    evaluation = model.path.parent.with_name("models_eval")
    even, _ = StoredModel(model.obj_id, evaluation / model.path.name, model.info).geometry
    if np.abs(np.array([even.min(axis=0), even.max(axis=0)]) - bounds_m).max() > 0.05 * model.info["diameter"] / 1000:
        yield f"{evaluation / model.path.name} is not the size of {model.path}"


def _shard_problems(
    dataset: Dataset, shard: Path, count: int, verdict: Verdict, pool: ThreadPoolExecutor
) -> Iterator[str]:
    for problems, edge_ratio in shard_findings(dataset, shard, count, pool):
        yield from problems
        verdict.count(1, edge_ratio)


def _chunk_problems(
    dataset: Dataset, chunk: Path, views: int, verdict: Verdict, pool: ThreadPoolExecutor
) -> Iterator[str]:
    recipe = (dataset.manifest or {})["recipe"]
    spec = ViewpointSpec(**recipe["labels"]["viewpoint"])
    checksums, rig = read_json(record_path(chunk))["crc32"], []
    for camera in dataset.cameras:
        files = CameraFiles(chunk, camera)
        pictures = f"{files.folder('rgb').name}/"
        written = [str(int(Path(name).stem)) for name in checksums if name.startswith(pictures)]
        tables = {kind: read_json(files.table(kind)) for kind in TABLES}
        for kind, table in tables.items():
            if list(table) != written or len(written) != views:
                raise InputError(f"{files.table(kind)} does not list the chunk's {views} images")
        frames = frames_from("", files, tables)
        rig.append(frames)
        names = [frame.rgb_path.relative_to(chunk).as_posix() for frame in frames]
        coco = read_json(files.table("scene_gt_coco"))
        if [image["file_name"] for image in coco["images"]] != names:
            yield f"{files.table('scene_gt_coco')} does not list the chunk's pictures"
        if len(list(files.folder("mask").glob("*.png"))) > sum(len(frame.instances) for frame in frames):
            yield f"{files.folder('mask')} holds masks of instances that have no pose"
        annotations = defaultdict(list)
        for annotation in coco["annotations"]:
            annotations[annotation["image_id"]].append(annotation)
        checks = [FrameCheck(frame, dataset.models, spec) for frame in frames]
        jobs = [
            pool.submit(
                _guarded, frame.rgb_path, _named(frame, check.problems(annotations[frame.image_id], checksums[name]))
            )
            for frame, check, name in zip(frames, checks, names, strict=True)
        ]
        for frame, check, job in zip(frames, checks, jobs, strict=True):
            yield from job.result()
            verdict.count(len(frame.instances), check.edge_ratio)
            verdict.dark_frames += check.is_dark
    for name, written_checksum in checksums.items():
        if not name.startswith("rgb") and checksum(chunk / name) != written_checksum:
            yield f"{chunk / name} is not the file that was written"
    yield from _world_problems(rig, recipe, (dataset.manifest or {})["views"])


def _named(frame: Frame, problems: Iterable[str]) -> Iterator[str]:
    return (f"{frame.rgb_path}: {problem}" for problem in problems)


def _world_problems(rig: list[list[Frame]], recipe: dict[str, Any], views: int) -> Iterator[str]:
    """Every camera must see the objects in the same place in the world: in one view, and in a still scene in all."""

    def world_from_models(frame: Frame) -> np.ndarray:
        if frame.camera_from_world is None:
            raise InputError(f"{frame.files.table('scene_camera')} lacks cam_R_w2c")
        return np.array([invert(frame.camera_from_world) @ one.camera_from_model for one in frame.instances])

    still = recipe["layout"]["capture"]["falling"] is None
    for frames in rig:
        for index, frame in enumerate(frames):
            first = rig[0][index - index % views if still else index]
            own, other = world_from_models(frame), world_from_models(first)
            if own.shape != other.shape or not np.allclose(own, other, atol=1e-6):
                yield f"{frame.rgb_path}: its objects are not where {first.rgb_path} has them in the world"


def _summary_problems(dataset: Dataset) -> Iterator[str]:
    root, output = dataset.root, output_of(dataset)
    for path in (root / "dataset_info.md", root / "models_eval" / INFO_NAME):
        if not path.is_file():
            yield f"{path} is missing"
    if read_json(root / "camera.json") != nominal_camera(next(dataset.frames(viewpoints=False)).camera):
        yield f"{root / 'camera.json'} is not the frames' camera"
    if "test" in dataset.splits and not _has_text(root / TARGETS, targets_text(dataset)):
        yield f"{root / TARGETS} does not list the test split's visible objects"
    for name in export_folders(output.formats):
        yield from export_problems(dataset, name)
    for split in dataset.splits if "coco" in output.formats else []:
        if not _has_text(path := root / "coco" / f"{split}.json", coco_text(dataset, split, output)):
            yield f"{path} does not say what the masks say; delete it, and run `generate` again"


def _has_text(path: Path, pieces: Iterable[str]) -> bool:
    """Such a file may be larger than the memory."""
    with reading(path), path.open(encoding="utf-8") as file:
        return all(file.read(len(piece)) == piece for piece in pieces) and not file.read(1)
