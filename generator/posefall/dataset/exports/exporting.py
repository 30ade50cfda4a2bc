"""`export`: writes a format's folders, each whole or not at all, and only those that are missing or out of date."""

import os
import shutil
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ...cache import digest_of
from ...cores import usable_cores
from ...errors import InputError, RunError
from ...version import __version__
from ..layout import WORK, CameraFiles, record_path
from ..reader import Dataset
from ..storage import checksum, read_json, write_json
from .fat import FallingThings
from .files import Files, Format, Source
from .ycbv import YcbVideo

EXPORTS: dict[str, type[Format]] = {"fat": FallingThings, "ycbv": YcbVideo}

# In the export and in each of its folders of frames: what was written there, and from what.
_RECORD = ".posefall-export"
_LOCK = ".lock"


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
    if not dataset.chunks or (dataset.manifest or {}).get("kind") == "crops":
        raise InputError(f"{dataset.root} holds no whole frames, and so cannot be exported")
    usual = dataset.root / name if dataset.manifest else Path(f"{dataset.root.resolve().name}_{name}")
    root, writer = usual if out is None else Path(out), EXPORTS[name](dataset)
    # Reading every model now finds a missing one before anything is written.
    models = digest_of([(model.info, checksum(model.path)) for model in dataset.models.values()])
    record = {"format": name, "models": models, "crc32": {}}
    _check_folder(root, record)
    try:
        root.mkdir(parents=True, exist_ok=True)
        lock = FileLock(root / _LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"another export is writing to {root}; wait for it, or choose another --out") from None
    except OSError as error:
        raise InputError(f"cannot write to {root}: {error.strerror}; choose another --out") from error
    try:
        with lock, ThreadPoolExecutor(usable_cores()) as pool:
            write_json(root / _RECORD, _record(root) or record)
            folders, counts = writer.folders(), dict[str, int]()
            for stale in {path.parent for path in root.glob(f"*/*/{_RECORD}")} - {root / one for one in folders}:
                _remove_recorded(stale)
            on_progress(0, 0)
            for number, (folder, sources) in enumerate(folders.items(), 1):
                if _problem(root / folder, stamp := _stamp(models, sources), thorough=False):
                    _write_folder(dataset, writer, root, folder, sources, stamp, pool)
                counts[folder] = _record(root / folder)["frames"]
                on_progress(
                    done := sum(counts.values()), max(done * len(folders) // number, done + (number < len(folders)))
                )
            write_json(root / _RECORD, record | {"crc32": _write_files(root, dict(writer.top_files(counts)))})
    except OSError as error:
        raise RunError(f"cannot write {error.filename or root}: {error.strerror or error}") from error
    finally:
        shutil.rmtree(root / WORK, ignore_errors=True)
    return root


def export_problems(dataset: Dataset, name: str) -> Iterator[str]:
    """Of the export inside a dataset: is it all there, unchanged, and from the dataset as it is now?"""
    root = dataset.root / name
    problems = [_problem(root, None, thorough=True)]
    for folder, sources in EXPORTS[name](dataset).folders().items():
        problems.append(_problem(root / folder, _stamp(_record(root).get("models"), sources), thorough=True))
    yield from filter(None, problems)


def remove_export(root: Path) -> None:
    """Only what was written, so whatever else is kept there stays."""
    if _record(root):
        for record in list(root.glob(f"*/*/{_RECORD}")):
            _remove_recorded(record.parent)
        (root / _LOCK).unlink(missing_ok=True)
        _remove_recorded(root)


def _record(folder: Path) -> dict[str, Any]:
    return read_json(folder / _RECORD) if (folder / _RECORD).is_file() else {}


def _check_folder(root: Path, record: dict[str, Any]) -> None:
    if root.exists() and not root.is_dir():
        raise InputError(f"{root} is a file; choose a folder for --out")
    if earlier := _record(root):
        if any(earlier.get(key) != record[key] for key in ("format", "models")):
            raise InputError(f"{root} holds an export in another format or of other models; choose another --out")
    elif root.exists() and any(not entry.name.startswith(".") for entry in root.iterdir()):
        raise InputError(f"{root} holds something other than a Posefall export; choose an empty or new --out")


def _stamp(models: str | None, sources: list[Source]) -> str:
    """Changes whenever the sources do."""
    marks: list[object] = []
    for _, chunk, camera in sources:
        tables = [CameraFiles(chunk, camera).table(kind) for kind in ("scene_camera", "scene_gt")]
        marks += [checksum(table) for table in tables if table.exists()] or sorted(
            path.name for path in chunk.iterdir()
        )
        marks += [read_json(record_path(chunk))["crc32"]] if record_path(chunk).exists() else []
    return digest_of(__version__, models, marks)


def _problem(folder: Path, stamp: str | None, thorough: bool) -> str | None:
    record = _record(folder)
    if not record or record.get("stamp") != stamp:
        return f"{folder} is missing or out of date; run `generate` again"
    for name, written in record["crc32"].items():
        if not (folder / name).is_file() or (thorough and checksum(folder / name) != written):
            return f"{folder / name} is missing, or is not the file that was written"
    return None


def _write_folder(
    dataset: Dataset,
    writer: Format,
    root: Path,
    folder: str,
    sources: list[Source],
    stamp: str,
    pool: ThreadPoolExecutor,
) -> None:
    aside, final = root / WORK, root / folder
    shutil.rmtree(aside, ignore_errors=True)
    aside.mkdir()
    cameras = [dataset.read_chunk(*source, viewpoints=False) for source in sources]
    checksums = _write_files(aside, writer.folder_files([frames[0] for frames in cameras if frames]))
    jobs = [(frame, position) for frames in cameras for position, frame in enumerate(frames)]
    for written in pool.map(lambda job: _write_files(aside, writer.frame_files(*job)), jobs):
        checksums |= written
    write_json(aside / _RECORD, {"stamp": stamp, "frames": len(jobs), "crc32": checksums})
    _remove_recorded(final)
    final.parent.mkdir(exist_ok=True)
    # Anything that is left there is not ours, and moves over with the new files.
    for entry in list(final.iterdir()) if final.exists() else []:
        entry.replace(aside / entry.name)
    with suppress(FileNotFoundError):
        final.rmdir()
    aside.rename(final)


def _write_files(folder: Path, files: Files) -> dict[str, int]:
    """Returns their checksums. A file that exists already is linked, where the file system allows."""
    checksums = {}
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, bytes):
            (folder / name).write_bytes(content)
        else:
            try:
                os.link(content.resolve(), folder / name)
            except OSError:
                shutil.copyfile(content, folder / name)
        checksums[name] = zlib.crc32(content) if isinstance(content, bytes) else checksum(content)
    return checksums


def _remove_recorded(folder: Path) -> None:
    """The files that its record lists, and the folders that this leaves empty."""
    paths = [folder / name for name in _record(folder).get("crc32", ())]
    paths = [path for path in paths if path.parent.resolve().is_relative_to(folder.resolve())]
    for path in (*paths, folder / _RECORD):
        path.unlink(missing_ok=True)
    parents = {parent for path in paths for parent in path.parents if parent.is_relative_to(folder)}
    for parent in sorted(
        parents | {folder} | ({folder.parent} if _record(folder.parent.parent) else set()), reverse=True
    ):
        with suppress(OSError):
            parent.rmdir()
