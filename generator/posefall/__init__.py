"""Posefall: training data for object detection and 6D pose, from 3D models and a YAML recipe."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import InputError, RunError
from .version import __version__

if TYPE_CHECKING:
    from .dataset.reader import Dataset, Frame, open_dataset
    from .dataset.verify.whole import verify
    from .recipe.loading import load_recipe
    from .recipe.schema import Recipe
    from .runner.generating import generate
    from .runner.previewing import preview

__all__ = [
    "Dataset",
    "Frame",
    "InputError",
    "Recipe",
    "RunError",
    "__version__",
    "generate",
    "load_recipe",
    "open_dataset",
    "preview",
    "verify",
]

# Imported on first use, so that `posefall --help` loads nothing heavy.
_HOMES = {
    "Dataset": "dataset.reader",
    "Frame": "dataset.reader",
    "open_dataset": "dataset.reader",
    "verify": "dataset.verify.whole",
    "load_recipe": "recipe.loading",
    "Recipe": "recipe.schema",
    "generate": "runner.generating",
    "preview": "runner.previewing",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
