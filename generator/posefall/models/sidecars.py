"""Finds the files that a mesh refers to: its materials, textures and buffers."""

from pathlib import Path
from urllib.parse import unquote


def find_sidecar(folder: Path, written: str) -> Path | None:
    """Also where the name was saved on another machine: with backslashes, in another case, or as a foreign path."""
    name = written.strip().strip('"').replace("\\", "/")
    words = name.split()
    # An MTL map may have options before its name, and the name may have spaces.
    tails = [" ".join(words[start:]) for start in range(len(words))] if name.startswith("-") else [name, unquote(name)]
    for tail in tails:
        parts = tail.split("/")
        for start in range(len(parts)):
            if found := _in_any_case(folder, parts[start:]):
                return found
        if Path(tail).is_absolute() and Path(tail).is_file():
            return Path(tail)
    return None


def _in_any_case(place: Path, parts: list[str]) -> Path | None:
    for part in parts:
        if not place.is_dir():
            return None
        exact = place / part
        twins = [exact] if exact.exists() else [path for path in place.iterdir() if path.name.lower() == part.lower()]
        if len(twins) != 1:
            return None
        place = twins[0]
    return place if place.is_file() else None
