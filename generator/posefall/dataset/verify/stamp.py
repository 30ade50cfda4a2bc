"""A note in a dataset that it was verified, which holds until any of its files is touched."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from ...version import __version__

_NAME = ".verified"
_NO_DATA = (_NAME, ".lock", "blender.log", "report.html")


def fingerprint(root: Path) -> str:
    """Of every file's name, size and time of change."""
    digest = hashlib.sha256(__version__.encode())
    for place, folders, names in os.walk(root, followlinks=True):
        folders.sort()
        for path in (f"{place}/{name}" for name in sorted(names) if name not in _NO_DATA):
            with suppress(FileNotFoundError):
                status = os.stat(path)  # noqa: PTH116 - there may be millions, and a Path takes longer than the call
                digest.update(os.fsencode(f"{path[len(str(root)) :]} {status.st_size} {status.st_mtime_ns}\n"))
    return digest.hexdigest()


def is_stamped(root: Path, now: str) -> bool:
    return (root / _NAME).is_file() and (root / _NAME).read_bytes() == now.encode()


def stamp(root: Path, before_verifying: str) -> None:
    with suppress(OSError):  # a dataset may be read-only
        (root / _NAME).write_bytes(before_verifying.encode())
