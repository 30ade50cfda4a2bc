"""Arrays that are slow to derive, kept in the user's cache folder under a digest of what they came from."""

import hashlib
import os
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import platformdirs

from .errors import InputError, RunError
from .version import __version__

Arrays = dict[str, np.ndarray]

# Raise this with any change to what is stored or how it is derived.
_LAYOUT = 8


def cache_folder() -> Path:
    return Path(os.environ.get("POSEFALL_CACHE") or platformdirs.user_cache_dir("posefall"))


def digest_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def entry_path(kind: str, key: str, suffix: str = ".npz") -> Path:
    return cache_folder() / f"meshes-{__version__}-{_LAYOUT}" / f"{kind}-{key[:32]}{suffix}"


def is_whole(kind: str, key: str) -> bool:
    """Whether the entry is there and ends as it should, without reading it."""
    return zipfile.is_zipfile(entry_path(kind, key))


def recall(kind: str, key: str, *names: str) -> Arrays | None:
    """The stored arrays, or only those named. None if the entry is absent or damaged."""
    try:
        with entry_path(kind, key).open("rb") as file:
            stored = np.load(file)
            return {name: stored[name] for name in names or stored}
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None


def expect(kind: str, key: str, *names: str) -> Arrays:
    """Of an entry that this run has stored or seen."""
    arrays = recall(kind, key, *names)
    if arrays is None:
        raise RunError(f"the cache folder {cache_folder()} was emptied during the run; run it again")
    return arrays


@contextmanager
def storing(kind: str, key: str, suffix: str) -> Iterator[IO[bytes]]:
    path = entry_path(kind, key, suffix)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Written aside, because workers share the cache; and a write that fails leaves nothing to fill the disk.
        with tempfile.TemporaryDirectory(dir=path.parent) as aside:
            with Path(aside, path.name).open("wb") as file:
                yield file
            Path(aside, path.name).replace(path)
    except OSError as error:
        raise InputError(
            f"cannot write to the cache folder {cache_folder()}: {error.strerror}. "
            "Set POSEFALL_CACHE to a writable folder."
        ) from error


def store(kind: str, key: str, arrays: Arrays) -> None:
    with storing(kind, key, ".npz") as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]


def cached(kind: str, key: str, derive: Callable[[], Arrays]) -> Arrays:
    arrays = recall(kind, key)
    if arrays is None:
        arrays = derive()
        store(kind, key, arrays)
    return arrays
