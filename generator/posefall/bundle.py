"""Where the models and recipes that ship with Posefall are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries them inside the package; a checkout has them at its top level.
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]

MODELS = _ROOT / "assets" / "models"
RECIPES = _ROOT / "recipes"
