"""What a recipe's `path` means: a file, a glob or a folder."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError


def find_files(paths: Iterable[Path], suffixes: tuple[str, ...]) -> list[Path]:
    """In the order of `paths`, and sorted within each. A folder is searched to any depth."""
    return list(dict.fromkeys(file for path in paths for file in _find(path, suffixes)))


def _find(path: Path, suffixes: tuple[str, ...]) -> list[Path]:
    kinds = ", ".join(suffixes)
    if path.is_file():
        if path.suffix.lower() not in suffixes:
            raise InputError(f"{path} is not in a format that can be used here; convert it to one of {kinds}")
        return [path]
    # The part that exists is taken literally, so a folder may be called `parts [old]`.
    base = next(parent for parent in (path, *path.parents) if parent.is_dir())
    pattern = str(path.relative_to(base))
    matches = [base] if base == path else [base / name for name in glob.glob(pattern, root_dir=base, recursive=True)]  # noqa: PTH207
    if not matches:
        missing = "matches nothing" if set(pattern) & set("*?[") else "does not exist"
        raise InputError(f"{path} {missing}; correct the path, which is relative to the file that holds it")
    found = {file for match in matches for file in (_below(match) if match.is_dir() else [match])}
    files = sorted((file for file in found if file.suffix.lower() in suffixes), key=lambda file: file.parts)
    if not files:
        raise InputError(f"{path} holds no file of a kind that can be used here ({kinds}); correct the path")
    return files


def _below(folder: Path) -> list[Path]:
    files = []
    for place, folders, names in os.walk(folder, followlinks=True):
        # A dataset that was generated here holds copies of the meshes, and pictures of them.
        if Path(place) != folder and "manifest.json" in names and "models" in folders:
            folders.clear()
            continue
        # Hidden entries include the ._ twins that macOS leaves on shared drives.
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += [Path(place, name) for name in names if not name.startswith(".")]
    return files
