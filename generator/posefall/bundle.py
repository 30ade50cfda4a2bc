"""Where the models, environments, pictures and recipes that ship with Posefall are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries them inside the package; a checkout has them at its top level.
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]

_ASSETS = _ROOT / "assets"

MODELS, ENVIRONMENTS, BACKGROUNDS = (_ASSETS / name for name in ("models", "environments", "backgrounds"))
RECIPES = _ROOT / "recipes"


def find(name: str) -> Path:
    """What `bundled:<name>` stands for."""
    if name.endswith(".yaml"):
        return RECIPES / name
    return (_ASSETS if name.startswith((ENVIRONMENTS.name, BACKGROUNDS.name)) else MODELS) / name


def name_of(path: Path) -> str | None:
    """The inverse of `find`, or None for a path that is not bundled."""
    for folder, base in ((MODELS, MODELS), (ENVIRONMENTS, _ASSETS), (BACKGROUNDS, _ASSETS)):
        if path.is_relative_to(folder):
            return path.relative_to(base).as_posix()
    return None
