"""`export`: writes those of a format's files that are missing or out of date."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import ValidationError

from ...cache import digest_of
from ...errors import InputError, writing
from ...machine import usable_cores
from ...recipe.schema import Output
from ..coco import write_coco
from ..layout import LOCK, WORK, CameraFiles, record_path
from ..reader import Dataset
from ..shard_reader import CropDataset
from ..storage import checksum, read_json, write_json
from ..touches import folder_digest
from . import records
from .coco import Coco
from .fat import FallingThings
from .files import Format, Source, all_sources
from .webdataset import WebDataset
from .ycbv import YcbVideo
from .yolo import Yolo

EXPORTS: dict[str, type[Format]] = {
    "yolo": Yolo,
    "coco": Coco,
    "webdataset": WebDataset,
    "fat": FallingThings,
    "ycbv": YcbVideo,
}


def export_folders(formats: Iterable[str]) -> list[str]:
    """Those of a recipe's formats that are exports. `coco` is a part of the dataset itself."""
    return [name for name in formats if name in EXPORTS and name != "coco"]


def output_of(dataset: Dataset) -> Output:
    return Output(**dataset.manifest["recipe"]["output"]) if dataset.manifest else Output()


def export(
    dataset: Dataset,
    name: str,
    out: str | Path | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    **options: Any,
) -> Path:
    """Writes the dataset in the format `name`, and returns the folder.

    `options` are `task`, `masks`, `boxes` and `min_visibility`, as in a recipe's `output`. By default the folder is
    `name`, with any option that is not the dataset's own, inside a generated dataset. Others' datasets are not written
    to, so theirs is `<dataset>_<name>` in the working directory.
    """
    if name not in EXPORTS:
        raise InputError(f"there is no format `{name}`; use one of: {', '.join(EXPORTS)}")
    own, output = output_of(dataset), _with_options(dataset, name, options)
    # A scene whose poses are withheld would be exported as one without objects.
    chunks = {split: list(filter(dataset.has_poses, chunks)) for split, chunks in dataset.chunks.items()}
    dataset = replace(dataset, chunks={split: kept for split, kept in chunks.items() if kept})
    if not dataset.chunks or isinstance(dataset, CropDataset):
        raise InputError(f"{dataset.root} holds no whole frames with poses, and so cannot be exported")
    for model in dataset.models.values():
        if not model.path.is_file():
            raise InputError(f"an export needs the models, and {model.path} is missing; put it there")
    source, writer = dataset.root.resolve(), EXPORTS[name](dataset, output)
    title = "_".join(
        [name, *(str(getattr(output, key)) for key in writer.options if getattr(output, key) != getattr(own, key))]
    )
    root = (
        Path(out) if out is not None else dataset.root / title if dataset.manifest else Path(f"{source.name}_{title}")
    )
    if dataset.manifest and title == "coco" and root.resolve() == source / title:
        with writing(root):
            for split in dataset.splits:
                write_coco(dataset, split, output)
        return root
    identity = {
        "format": name,
        "dataset": "" if root.resolve().parent == source else digest_of(str(source)),
        "set of models": digest_of([(model.info, checksum(model.path)) for model in dataset.models.values()]),
    }
    records.check_folder(root, identity)
    try:
        root.mkdir(parents=True, exist_ok=True)
        lock = FileLock(root / LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"another export is writing to {root}; wait for it, or choose another --out") from None
    except OSError as error:
        raise InputError(f"cannot write to {root}: {error.strerror}; choose another --out") from error
    with lock, writing(root):
        try:
            _write_all(writer, root, identity, on_progress)
        finally:
            shutil.rmtree(root / WORK, ignore_errors=True)
    return root


def _with_options(dataset: Dataset, name: str, options: dict[str, Any]) -> Output:
    given = {key: value for key, value in options.items() if value is not None}
    for key in given.keys() - EXPORTS[name].options:
        takers = " and ".join(other for other, kind in EXPORTS.items() if key in kind.options) or "no format"
        raise InputError(f"--{key.replace('_', '-')} is for {takers}; leave it out for {name}")
    try:
        return Output(**output_of(dataset).model_dump() | given)
    except ValidationError as error:
        raise InputError(f"{error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}") from error


def export_problems(dataset: Dataset, name: str, thorough: bool = True) -> Iterator[str]:
    """Of the export inside a dataset: is it all there, unchanged, and from the dataset as it is now?"""
    root, writer = dataset.root / name, EXPORTS[name](dataset, output_of(dataset))
    for folder, sources in {"": all_sources(dataset), **writer.folders()}.items():
        yield from filter(None, [records.first_problem(root / folder, _stamp(writer, sources), thorough)])


def _write_all(writer: Format, root: Path, identity: dict[str, str], on_progress: Callable[[int, int], None]) -> None:
    folders, counts, aside = writer.folders(), dict[str, int](), root / WORK
    places = {folder: records.inside(root, folder) for folder in folders}
    write_json(root / records.RECORD, {"crc32": {}} | records.read_record(root) | identity)
    for stale in records.recorded_folders(root) - set(places.values()):
        records.remove_recorded(stale)
    on_progress(0, 0)
    with ThreadPoolExecutor(usable_cores()) as pool:
        for number, (folder, sources) in enumerate(folders.items(), 1):
            if records.first_problem(places[folder], _stamp(writer, sources), thorough=False):
                _write_folder(writer, aside, sources, pool)
                records.put_in_place(aside, places[folder])
            counts[folder] = records.read_record(places[folder])["frames"]
            done = sum(counts.values())
            on_progress(done, -(-done * len(folders) // number))
    if records.first_problem(root, stamp := _stamp(writer, all_sources(writer.dataset)), thorough=False):
        shutil.rmtree(aside, ignore_errors=True)
        checksums: dict[str, int] = {}
        for name, content in writer.top_files(counts):
            checksums |= records.write_files(aside, {name: content})
        records.put_on_top(aside, root, identity | {"stamp": stamp, "crc32": checksums})


def _write_folder(writer: Format, folder: Path, sources: list[Source], pool: ThreadPoolExecutor) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    cameras = [writer.dataset.read_chunk(*source, viewpoints=False) for source in sources]
    if writer.needs_pinhole and any(frame.distortion for frames in cameras for frame in frames):
        raise InputError(f"{writer.dataset.root} has a lens's distortion, for which this format has no place")
    checksums = records.write_files(folder, writer.folder_files([frames[0] for frames in cameras if frames]))
    jobs = [(frame, position) for frames in cameras for position, frame in enumerate(frames)]
    for written in pool.map(lambda job: records.write_files(folder, writer.frame_files(*job)), jobs):
        checksums |= written
    write_json(folder / records.RECORD, {"stamp": _stamp(writer, sources), "frames": len(jobs), "crc32": checksums})


def _stamp(writer: Format, sources: list[Source]) -> str:
    """Changes whenever the sources or the options do. Posefall's version is no part of it, so an export stays valid."""
    marks: list[object] = [getattr(writer.output, key) for key in writer.options]
    for split, chunk, camera in sources:
        if writer.dataset.manifest:
            tables = [checksum(CameraFiles(chunk, camera).table(kind)) for kind in ("scene_camera", "scene_gt")]
            marks.append(digest_of(split, tables, read_json(record_path(chunk))["crc32"]))
        else:
            marks.append(digest_of(split, folder_digest(chunk)))
    return digest_of(marks)
