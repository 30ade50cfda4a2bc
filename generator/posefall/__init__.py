"""Posefall: training data for object detection and 6D pose, from 3D models and a YAML recipe."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import InputError, RunError
from .version import __version__

if TYPE_CHECKING:
    from .annotation.annotating import annotate
    from .dataset.exports.exporting import export
    from .dataset.merging import merge
    from .dataset.opening import open_dataset
    from .dataset.reader import Dataset, Frame
    from .dataset.verify.whole import verify
    from .recipe.loading import load_recipe
    from .recipe.schema import Recipe
    from .report.page import write_report
    from .runner.generating import generate
    from .runner.previewing import preview
    from .scoring.results import evaluate_results
    from .trainers.evaluating import evaluate
    from .trainers.predictor import load_run
    from .trainers.training import train

__all__ = [
    "Dataset",
    "Frame",
    "InputError",
    "Recipe",
    "RunError",
    "__version__",
    "annotate",
    "evaluate",
    "evaluate_results",
    "export",
    "generate",
    "load_recipe",
    "load_run",
    "merge",
    "open_dataset",
    "preview",
    "train",
    "verify",
    "write_report",
]

# Imported on first use, so that `posefall --help` loads nothing heavy.
_HOMES = {
    "Dataset": "dataset.reader",
    "Frame": "dataset.reader",
    "open_dataset": "dataset.opening",
    "export": "dataset.exports.exporting",
    "write_report": "report.page",
    "verify": "dataset.verify.whole",
    "load_recipe": "recipe.loading",
    "Recipe": "recipe.schema",
    "generate": "runner.generating",
    "preview": "runner.previewing",
    "train": "trainers.training",
    "evaluate": "trainers.evaluating",
    "evaluate_results": "scoring.results",
    "annotate": "annotation.annotating",
    "merge": "dataset.merging",
    "load_run": "trainers.predictor",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
