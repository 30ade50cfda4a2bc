"""How much of a dataset is there."""

from pathlib import Path
from typing import Any

from .layout import record_path
from .storage import read_json


def stored_scenes(chunk: Path) -> int:
    """0 if the chunk is absent."""
    return read_json(record_path(chunk))["scenes"] if chunk.exists() and record_path(chunk).exists() else 0


def missing_places(root: Path, manifest: dict[str, Any]) -> list[str]:
    """Of the chunks that are absent, or of another length since the dataset has grown."""
    return [place for place, scenes in manifest["chunks"].items() if stored_scenes(root / place) != scenes]
