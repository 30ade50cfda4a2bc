"""A job with all that it reads, for a machine that has none of the user's files."""

import io
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import cache
from ..models.environment import Environment
from ..models.reading import MeshFile
from .hand import Job

# A file's place in the cache: its kind, key and suffix.
Entry = tuple[str, str, str]


@dataclass(frozen=True)
class Parcel:
    job: bytes
    files: dict[Entry, Any]  # each with its ticket


def packed(job: Job, send: Callable[[bytes], Any]) -> Parcel:
    """`send` takes a file's content and returns a ticket for it. Meshes and environments go as the cache has them."""
    pictures, sources = {path for paths in job.assets.pictures().values() for path in paths}, dict[Entry, Path]()

    class Packer(pickle.Pickler):
        def persistent_id(self, thing: object) -> Entry | None:
            entries = []
            if isinstance(thing, MeshFile):
                entries = [("mesh", thing.digest, ".npz")]
            elif isinstance(thing, Environment):
                entries = [("scenery", thing.key, ".npz"), ("library", thing.key, ".blend")]
            elif isinstance(thing, Path) and thing in pictures:
                sources[entry := ("picture", cache.file_digest(thing), thing.suffix)] = thing
                return entry
            sources.update({entry: cache.entry_path(*entry) for entry in entries})
            return None

    Packer(file := io.BytesIO()).dump(job)
    return Parcel(file.getvalue(), {entry: send(path.read_bytes()) for entry, path in sources.items()})


def unpacked(parcel: Parcel, fetch: Callable[[Any], bytes]) -> Job:
    """Only what this machine's cache lacks is fetched."""
    for entry, ticket in parcel.files.items():
        if not cache.entry_path(*entry).is_file():
            with cache.storing(*entry) as file:
                file.write(fetch(ticket))

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, entry: Entry) -> Path:
            return cache.entry_path(*entry)

    return Unpacker(io.BytesIO(parcel.job)).load()
