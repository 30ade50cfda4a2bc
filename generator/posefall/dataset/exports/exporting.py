"""`export`: writes those of a format's files that are missing or out of date."""

import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ...cache import digest_of
from ...errors import InputError, writing
from ...listener import SILENT, Listener
from ...machine import usable_cores
from ...recipe.schema import Output
from ..claims import sole_writer, turn
from ..coco import write_coco
from ..layout import WORK, CameraFiles, record_path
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


def output_of(dataset: Dataset) -> Output:
    return Output(**dataset.manifest["recipe"]["output"]) if dataset.manifest else Output()


def export(
    dataset: Dataset,
    name: str,
    out: str | Path | None = None,
    listener: Listener = SILENT,
    **options: Any,
) -> Path:
    """Writes the dataset in the format `name`, and returns the folder.

    `options` are `task`, `masks`, `boxes` and `min_visibility`, as in a recipe's `output`. By default the folder is
    `name`, with any option that is not the dataset's own, inside a generated dataset. Others' datasets are not written
    to, so theirs is `<dataset>_<name>` in the working directory.
    """
    if name not in EXPORTS:
        raise InputError(f"there is no format `{name}`; use one of: {', '.join(EXPORTS)}")
    output = _with_options(dataset, name, options)
    writer, source = EXPORTS[name](_exportable(dataset), output), dataset.root.resolve()
    if dataset.manifest and not dataset.manifest["complete"]:
        listener.say(
            f"{dataset.root} is unfinished, so the export has only the frames that are there now. "
            "Run `generate` again to complete it, and then `export` again."
        )
    changed = [value for key in writer.options if (value := getattr(output, key)) != getattr(output_of(dataset), key)]
    title = "_".join(map(str, [name, *changed]))
    default = dataset.root / title if dataset.manifest else Path(f"{source.name}_{title}")
    root = default if out is None else Path(out)
    # A generated dataset's `coco` folder is a part of it, and has no record as an export's has.
    if dataset.manifest and title == "coco" and root.resolve() == source / title:
        with turn(dataset.root), writing(root):
            write_coco(writer.dataset, output)
        return root
    identity = {
        "format": name,
        "dataset": "" if root.resolve().parent == source else digest_of(str(source)),
        "set of models": digest_of([(model.info, checksum(model.path)) for model in dataset.models.values()]),
    }
    records.check_folder(root, identity)
    with sole_writer(root):
        _write_all(writer, root, identity, listener)
    return root


def _exportable(dataset: Dataset) -> Dataset:
    """Without the scenes whose poses are withheld, which would be exported as if they had no objects."""
    chunks = {split: kept for split, own in dataset.chunks.items() if (kept := list(filter(dataset.has_poses, own)))}
    if not chunks or isinstance(dataset, CropDataset):
        raise InputError(f"{dataset.root} holds no whole frames with poses, and so cannot be exported")
    for model in dataset.models.values():
        if not model.path.is_file():
            raise InputError(f"an export needs the models, and {model.path} is missing; put it there")
    return replace(dataset, chunks=chunks)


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
    stamp_of = _stamper(writer)
    for folder, sources in {"": all_sources(dataset), **writer.folders()}.items():
        yield from filter(None, [records.first_problem(root / folder, stamp_of(sources), thorough)])


def _write_all(writer: Format, root: Path, identity: dict[str, str], listener: Listener) -> None:
    folders, counts, aside, stamp_of = writer.folders(), dict[str, int](), root / WORK, _stamper(writer)
    places = {folder: records.inside(root, folder) for folder in folders}
    write_json(root / records.RECORD, {"crc32": {}} | records.read_record(root) | identity)
    for stale in records.recorded_folders(root) - set(places.values()):
        records.remove_recorded(stale)
    listener.progress(0, 0)
    with ThreadPoolExecutor(usable_cores()) as pool:
        for number, (folder, sources) in enumerate(folders.items(), 1):
            if records.first_problem(places[folder], stamp := stamp_of(sources), thorough=False):
                _write_folder(writer, aside, sources, stamp, pool)
                records.put_in_place(aside, places[folder])
            counts[folder] = records.read_record(places[folder])["frames"]
            done = sum(counts.values())
            listener.progress(done, -(-done * len(folders) // number))
    if records.first_problem(root, stamp := stamp_of(all_sources(writer.dataset)), thorough=False):
        shutil.rmtree(aside, ignore_errors=True)
        checksums: dict[str, int] = {}
        for name, content in writer.top_files(counts):
            checksums |= records.write_files(aside, {name: content})
        records.put_on_top(aside, root, identity | {"stamp": stamp, "crc32": checksums})


def _write_folder(writer: Format, folder: Path, sources: list[Source], stamp: str, pool: ThreadPoolExecutor) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    cameras = [writer.dataset.read_chunk(*source, viewpoints=False) for source in sources]
    if writer.needs_pinhole and any(frame.distortion for frames in cameras for frame in frames):
        raise InputError(f"{writer.dataset.root} has a lens's distortion, for which this format has no place")
    checksums = records.write_files(folder, writer.folder_files([frames[0] for frames in cameras if frames]))
    jobs = [(frame, position) for frames in cameras for position, frame in enumerate(frames)]
    for written in pool.map(lambda job: records.write_files(folder, writer.frame_files(*job)), jobs):
        checksums |= written
    write_json(folder / records.RECORD, {"stamp": stamp, "frames": len(jobs), "crc32": checksums})


def _stamper(writer: Format) -> Callable[[list[Source]], str]:
    """A stamp changes whenever its sources or the options do, and not with Posefall's version."""
    options, digest_once = [getattr(writer.output, key) for key in writer.options], cache(folder_digest)

    @cache
    def mark(split: str, chunk: Path, camera: str) -> str:
        if not writer.dataset.manifest:
            return digest_of(split, digest_once(chunk))
        tables = [checksum(CameraFiles(chunk, camera).table(kind)) for kind in ("scene_camera", "scene_gt")]
        return digest_of(split, tables, read_json(record_path(chunk))["crc32"])

    return lambda sources: digest_of([*options, *(mark(*source) for source in sources)])
