"""Whether any file in a folder has been touched."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path


def folder_digest(root: Path, left_out: tuple[str, ...] = ()) -> str:
    """Of every file's name, size and time of change."""
    digest = hashlib.sha256()
    for place, folders, names in os.walk(root, followlinks=True):
        folders.sort()
        for path in (f"{place}/{name}" for name in sorted(names) if name not in left_out):
            with suppress(FileNotFoundError):
                status = os.stat(path)  # noqa: PTH116 - there may be millions, and a Path takes longer than the call
                digest.update(os.fsencode(f"{path[len(str(root)) :]} {status.st_size} {status.st_mtime_ns}\n"))
    return digest.hexdigest()
