"""Claims an output folder: one run at a time, and never at the cost of anything that is not ours."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from ..errors import InputError
from .exports import records
from .exports.exporting import EXPORTS
from .layout import LOG, MANIFEST, REPORT, WORK
from .manifest import differences, is_ours, read_manifest
from .storage import write_json

_LOCK = ".lock"
# `--replace` deletes these and nothing else, so notes and weights kept beside a dataset survive.
_GENERATED = re.compile(
    r"(train|val|test)(_pbr)?/(\d{6}|obj_\d{6}_\d{6}\.(tar|json))|coco/(train|val|test)\.json|models(_eval)?/(obj_\d{6}\.(ply|png)|models_info\.json)"
    r"|camera\.json|dataset_info\.md|test_targets_bop19\.json|" + f"{re.escape(LOG)}|{re.escape(REPORT)}"
)
_MOST_DIFFERENCES = 4


def check_folder(root: Path, manifest: dict[str, Any], replace: bool) -> None:
    """Raise if a run with this manifest may not write to `root`."""
    if root.exists() and not root.is_dir():
        raise InputError(f"{root} is a file; choose a folder for --out")
    if not is_ours(root):
        if not is_vacant(root, MANIFEST):
            raise InputError(f"{root} holds something other than a Posefall dataset; choose an empty or new --out")
    elif not replace and (changes := list(differences(read_manifest(root) or {}, manifest))):
        listed = "; ".join(changes[:_MOST_DIFFERENCES]) + "; and more" * (len(changes) > _MOST_DIFFERENCES)
        raise InputError(f"cannot continue the dataset in {root}: {listed}. Choose another --out, or add --replace.")
    for name in EXPORTS.keys() & manifest["recipe"]["output"]["formats"]:
        records.check_folder(root / name, {})


def check_inputs_survive(root: Path, inputs: list[Path]) -> None:
    """Raise if `--replace` would delete a file that the recipe reads."""
    for path in map(Path.resolve, inputs):
        name = path.relative_to(root.resolve()).as_posix() if path.is_relative_to(root.resolve()) else ""
        if _GENERATED.match(name) or name.startswith(tuple(f"{export}/" for export in EXPORTS)):
            raise InputError(f"--replace would delete {path}, which the recipe reads; choose another --out")


def locked(root: Path) -> BaseFileLock:
    """Makes the folder if need be. The caller releases the lock."""
    try:
        root.mkdir(parents=True, exist_ok=True)
        lock = FileLock(root / _LOCK)
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"another run is writing to {root}; wait for it, or choose another --out") from None
    except OSError as error:
        raise InputError(f"cannot write to {root}: {error.strerror}; choose another --out") from error
    return lock


def is_vacant(root: Path, first_file: str, *others: str) -> bool:
    """But for what a run that was killed before its first file, or a file manager, leaves behind."""
    harmless = {_LOCK, f".{first_file}.partial", ".DS_Store", "Thumbs.db", "desktop.ini", *others}
    return not root.exists() or (root.is_dir() and {entry.name for entry in root.iterdir()} <= harmless)


@contextmanager
def claimed(root: Path, manifest: dict[str, Any], replace: bool) -> Iterator[None]:
    """Holds the folder, with the manifest in place and an empty work folder."""
    lock = locked(root)
    try:
        check_folder(root, manifest, replace)
        shutil.rmtree(root / WORK, ignore_errors=True)
        if replace and is_ours(root):
            for name in EXPORTS:
                records.remove_export(root / name)
            _delete_generated(root)
        write_json(root / MANIFEST, manifest, indent=1)
        (root / WORK).mkdir()
        yield
    finally:
        shutil.rmtree(root / WORK, ignore_errors=True)
        lock.release()


def _delete_generated(root: Path) -> None:
    doomed = [
        path for path in (*root.glob("*"), *root.glob("*/*")) if _GENERATED.fullmatch(path.relative_to(root).as_posix())
    ]
    # Moved away first, so that an interruption leaves no half-deleted chunk to be taken for whole.
    (root / WORK).mkdir()
    for number, path in enumerate(doomed):
        shutil.move(path, root / WORK / str(number))
    shutil.rmtree(root / WORK)
    for folder in {path.parent for path in doomed} - {root}:
        if not folder.is_symlink() and not any(folder.iterdir()):
            folder.rmdir()
