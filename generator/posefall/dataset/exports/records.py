"""An export keeps a record of its files, at its top and in each folder of frames, and deletes no others."""

import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...errors import InputError
from ..layout import LOCK
from ..storage import checksum, link, read_json, write_json
from .files import Files

RECORD = ".posefall-export"


def read_record(folder: Path) -> dict[str, Any]:
    """Empty where there is none."""
    return read_json(folder / RECORD) if (folder / RECORD).is_file() else {}


def recorded_folders(root: Path) -> set[Path]:
    return {path.parent for path in root.glob(f"*/*/{RECORD}")}


def exports_within(dataset: Path) -> list[Path]:
    """Of that very dataset."""
    return [path.parent for path in dataset.glob(f"*/{RECORD}") if not read_record(path.parent).get("dataset")]


def inside(folder: Path, name: str) -> Path:
    """Names come from datasets, and must not lead anywhere else."""
    if Path(name).is_absolute() or ".." in Path(name).parts or not Path(name).parts:
        raise InputError(f"`{name}` cannot be the name of a file or folder in {folder}")
    return folder / name


def check_folder(root: Path, identity: dict[str, str]) -> None:
    """Raise unless it is new, empty, or holds an export with nothing against this identity."""
    if root.exists() and not root.is_dir():
        raise InputError(f"{root} is a file, where the export is to go; move it, or choose another --out")
    if earlier := read_record(root):
        for key, value in identity.items():
            if earlier.get(key, value) != value:
                raise InputError(f"{root} holds an export of another {key}; remove it, or choose another --out")
    elif root.exists() and any(not entry.name.startswith(".") for entry in root.iterdir()):
        raise InputError(f"{root} holds something other than a Posefall export; move it, or choose another --out")


def write_files(folder: Path, files: Files) -> dict[str, int]:
    """Returns their checksums. A file that exists already is linked, where the file system allows."""
    checksums = {}
    for name, content in files.items():
        path = inside(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            checksums[name] = checksum(content)
            link(content, path)
            continue
        with path.open("wb") as file:
            checksums[name] = 0
            for piece in [content] if isinstance(content, bytes) else content:
                file.write(piece)
                checksums[name] = zlib.crc32(piece, checksums[name])
    return checksums


def put_on_top(aside: Path, root: Path, record: dict[str, Any]) -> None:
    """The files that an export has once take the place of its older ones."""
    older = read_record(root)["crc32"]
    # Should this be interrupted, all of them are still known to be ours.
    write_json(root / RECORD, record | {"stamp": None, "crc32": older | record["crc32"]})
    for name in older.keys() - record["crc32"].keys():
        inside(root, name).unlink(missing_ok=True)
    for name in record["crc32"]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (aside / name).replace(root / name)
    write_json(root / RECORD, record)


def put_in_place(aside: Path, final: Path) -> None:
    """A folder of frames takes the place of an older one. Files of the user's in that stay where they are."""
    remove_recorded(final)
    final.parent.mkdir(exist_ok=True)
    if not final.exists():
        aside.rename(final)
        return
    for name in (*read_record(aside)["crc32"], RECORD):
        (final / name).parent.mkdir(exist_ok=True)
        (aside / name).replace(final / name)


def first_problem(folder: Path, stamp: str, thorough: bool) -> str | None:
    record = read_record(folder)
    if not record or record.get("stamp") != stamp:
        return f"{folder} is missing or out of date; run `generate` again"
    for name, written in record["crc32"].items():
        if not (folder / name).is_file() or (thorough and checksum(folder / name) != written):
            return f"{folder / name} is missing, or is not the file that was written"
    return None


def remove_recorded(folder: Path) -> None:
    """The files that its record lists, and the folders that this leaves empty."""
    paths = [inside(folder, name) for name in read_record(folder).get("crc32", ())]
    for path in (*paths, folder / RECORD):
        path.unlink(missing_ok=True)
    parents = {parent for path in paths for parent in path.parents if parent.is_relative_to(folder)}
    for parent in sorted(parents | {folder}, reverse=True):
        with suppress(OSError):
            parent.rmdir()


def remove_export(root: Path) -> None:
    """If the user keeps files there, the folder stays, and is still one that may be exported to."""
    if not read_record(root):
        return
    for folder in recorded_folders(root):
        remove_recorded(folder)
        with suppress(OSError):
            folder.parent.rmdir()
    (root / LOCK).unlink(missing_ok=True)
    remove_recorded(root)
    if root.exists():
        write_json(root / RECORD, {"crc32": {}})
