"""`export`: writes those of a format's folders that are missing or out of date."""

import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from ...cache import digest_of
from ...cores import usable_cores
from ...errors import InputError, RunError
from ...version import __version__
from ..layout import WORK, CameraFiles, record_path
from ..reader import Dataset
from ..shard_reader import CropDataset
from ..storage import checksum, read_json, write_json
from . import records
from .fat import FallingThings
from .files import Format, Source
from .ycbv import YcbVideo

EXPORTS: dict[str, type[Format]] = {"fat": FallingThings, "ycbv": YcbVideo}


def export(
    dataset: Dataset,
    name: str,
    out: str | Path | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Path:
    """Writes the dataset in the format `name`, and returns the folder.

    By default that is `name` inside a generated dataset. Others' datasets are not written to, so theirs is
    `<dataset>_<name>` in the working directory.
    """
    if name not in EXPORTS:
        raise InputError(f"there is no format `{name}`; use one of: {', '.join(EXPORTS)}")
    # A scene whose poses are withheld would be exported as one without objects.
    chunks = {split: list(filter(dataset.has_poses, own)) for split, own in dataset.chunks.items()}
    dataset = replace(dataset, chunks={split: own for split, own in chunks.items() if own})
    if not dataset.chunks or isinstance(dataset, CropDataset):
        raise InputError(f"{dataset.root} holds no whole frames with poses, and so cannot be exported")
    for model in dataset.models.values():
        if not model.path.is_file():
            raise InputError(f"an export needs the models, and {model.path} is missing; put it there")
    source = dataset.root.resolve()
    usual = dataset.root / name if dataset.manifest else Path(f"{source.name}_{name}")
    root = usual if out is None else Path(out)
    identity = {
        "format": name,
        "dataset": "" if root.resolve().parent == source else digest_of(str(source)),
        "set of models": digest_of([(model.info, checksum(model.path)) for model in dataset.models.values()]),
    }
    records.check_folder(root, identity)
    try:
        root.mkdir(parents=True, exist_ok=True)
        lock = FileLock(root / records.LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"another export is writing to {root}; wait for it, or choose another --out") from None
    except OSError as error:
        raise InputError(f"cannot write to {root}: {error.strerror}; choose another --out") from error
    try:
        with lock:
            _write_all(dataset, EXPORTS[name](dataset), root, identity, on_progress)
    except OSError as error:
        raise RunError(f"cannot write {error.filename or root}: {error.strerror or error}") from error
    return root


def export_problems(dataset: Dataset, name: str) -> Iterator[str]:
    """Of the export inside a dataset: is it all there, unchanged, and from the dataset as it is now?"""
    root = dataset.root / name
    stamps = {root / folder: _stamp(sources) for folder, sources in EXPORTS[name](dataset).folders().items()}
    for folder, stamp in ((root, None), *stamps.items()):
        yield from filter(None, [records.first_problem(folder, stamp, thorough=True)])


def _write_all(
    dataset: Dataset, writer: Format, root: Path, identity: dict[str, str], on_progress: Callable[[int, int], None]
) -> None:
    folders, counts, aside = writer.folders(), dict[str, int](), root / WORK
    places = {folder: records.inside(root, folder) for folder in folders}
    write_json(root / records.RECORD, {"crc32": {}} | records.read_record(root) | identity)
    for stale in records.recorded_folders(root) - set(places.values()):
        records.remove_recorded(stale)
    on_progress(0, 0)
    try:
        with ThreadPoolExecutor(usable_cores()) as pool:
            for number, (folder, sources) in enumerate(folders.items(), 1):
                if records.first_problem(places[folder], _stamp(sources), thorough=False):
                    _write_folder(dataset, writer, aside, sources, pool)
                    records.put_in_place(aside, places[folder])
                counts[folder] = records.read_record(places[folder])["frames"]
                done = sum(counts.values())
                on_progress(done, -(-done * len(folders) // number))
    finally:
        shutil.rmtree(aside, ignore_errors=True)
    checksums: dict[str, int] = {}
    for name, content in writer.top_files(counts):
        checksums |= records.write_files(root, {name: content})
    write_json(root / records.RECORD, identity | {"crc32": checksums})


def _write_folder(
    dataset: Dataset, writer: Format, folder: Path, sources: list[Source], pool: ThreadPoolExecutor
) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    cameras = [dataset.read_chunk(*source, viewpoints=False) for source in sources]
    if any(frame.distortion for frames in cameras for frame in frames):
        raise InputError(f"{dataset.root} has a lens's distortion, for which this format has no place")
    checksums = records.write_files(folder, writer.folder_files([frames[0] for frames in cameras if frames]))
    jobs = [(frame, position) for frames in cameras for position, frame in enumerate(frames)]
    for written in pool.map(lambda job: records.write_files(folder, writer.frame_files(*job)), jobs):
        checksums |= written
    write_json(folder / records.RECORD, {"stamp": _stamp(sources), "frames": len(jobs), "crc32": checksums})


def _stamp(sources: list[Source]) -> str:
    """Changes whenever the sources do."""
    marks: list[object] = [__version__]
    for split, chunk, camera in sources:
        tables = [CameraFiles(chunk, camera).table(kind) for kind in ("scene_camera", "scene_gt")]
        contents = [checksum(table) for table in tables if table.exists()]
        marks += [split, contents or sorted(path.name for path in chunk.iterdir())]
        marks += [read_json(record_path(chunk))["crc32"]] if record_path(chunk).exists() else []
    return digest_of(marks)
