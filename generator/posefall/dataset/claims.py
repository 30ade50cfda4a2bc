"""Who may write to a folder: one run, or different shards of one. The system frees a dead process's locks."""

import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import BaseFileLock, FileLock, Timeout

from ..errors import InputError, writing
from .folder import check_folder, delete_generated, is_generated
from .layout import LOCK, MANIFEST, WORK, Chunk, record_path
from .manifest import own_manifest
from .storage import write_json


class Shard(NamedTuple):
    number: int = 0
    of: int = 1

    @classmethod
    def parse(cls, text: str) -> "Shard":
        """N/N is 0/N, so that counting from 0 and counting from 1 both leave out nothing."""
        match = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)
        if not match or not int(match[1]) <= int(match[2]) > 0:
            raise InputError(f"a shard is I/N, with I from 1 to N or from 0 to N - 1, and not {text!r}")
        return cls(int(match[1]) % int(match[2]), int(match[2]))

    def share_of(self, chunks: list[Chunk]) -> list[Chunk]:
        return chunks[self.number :: self.of]


WHOLE = Shard()


def locked(root: Path, waits: bool = False) -> BaseFileLock:
    """Makes the folder if need be. The caller releases the lock."""
    try:
        root.mkdir(parents=True, exist_ok=True)
        lock = FileLock(root / LOCK)
        lock.acquire(blocking=waits)
    except Timeout:
        raise _busy(root) from None
    except OSError as error:
        raise InputError(f"cannot write to {root}: {error.strerror}; choose another --out") from error
    return lock


@contextmanager
def turn(root: Path, waits: bool = True) -> Iterator[None]:
    """For what concerns a whole folder, which runs and shards do one at a time."""
    lock = locked(root, waits)
    try:
        yield
    finally:
        lock.release()


@contextmanager
def claimed(root: Path, manifest: dict[str, Any], replace: bool, shard: Shard = WHOLE) -> Iterator[Path]:
    """With the manifest in place. It yields a work folder of this run's own."""
    with turn(root):
        check_folder(root, manifest, replace)
        old = own_manifest(root)
        if others := list(_running_shards(root)):
            if replace or any(other.of != shard.of or other == shard for other in others):
                raise _busy(root)
            if old.get("chunks") != manifest["chunks"]:
                raise InputError(f"the shards that are writing to {root} have another number of scenes; wait for them")
        else:
            if old and replace:
                delete_generated(root)
            elif old:
                _drop_chunks(root, old["chunks"].keys() - manifest["chunks"].keys())
            write_json(root / MANIFEST, manifest, indent=1)
        work = root / WORK / f"{shard.number}-{shard.of}-{uuid.uuid4().hex}"
        lock = locked(work)
    try:
        yield work
    finally:
        lock.release()
        discard(work)
        with suppress(OSError, Timeout), FileLock(root / LOCK, timeout=1):
            work.parent.rmdir()


def _drop_chunks(root: Path, places: set[str]) -> None:
    """Where val and test each gain a scene at once, train gives one up, which may have had a chunk to itself."""
    for chunk in (root / place for place in places if is_generated(place)):
        record_path(chunk).unlink(missing_ok=True)
        shutil.rmtree(chunk) if chunk.is_dir() else chunk.unlink(missing_ok=True)


def _running_shards(root: Path) -> Iterator[Shard]:
    """It clears away the work of runs that have died."""
    for work in list(root.glob(f"{WORK}/*")):
        try:
            FileLock(work / LOCK).acquire(blocking=False).lock.release()
        except Timeout:
            yield Shard(*map(int, work.name.split("-")[:2]))
            continue
        except FileNotFoundError:  # a run that is ending deletes its folder without waiting for a turn
            continue
        discard(work)


@contextmanager
def sole_writer(root: Path) -> Iterator[None]:
    """For a job that has no shards. The folder's work folder is its own, and is absent before and after."""
    with turn(root, waits=False), writing(root):
        shutil.rmtree(root / WORK, ignore_errors=True)
        try:
            yield
        finally:
            shutil.rmtree(root / WORK, ignore_errors=True)


def discard(folder: Path) -> None:
    """Moved away first, or a worker that outlived its run could put the half that is left in place as a chunk."""
    with suppress(OSError):
        shutil.rmtree(folder.rename(folder.with_name(f"discarded-{uuid.uuid4().hex}")), ignore_errors=True)


def _busy(root: Path) -> InputError:
    return InputError(f"another run is writing to {root}; wait for it, or choose another --out")
