"""Finds and checks every file that a recipe names, before any work."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from PIL import Image

from ..dataset.real_sources import covered_photos, real_views
from ..errors import InputError
from ..models.catalogue import blamed_on, load_catalogue
from ..models.environment import Location, open_environment
from ..models.files import find_files
from ..models.material import IMAGE_SUFFIXES
from ..models.texture_sets import TextureSet, group_textures
from ..plan.assets import Assets
from ..plan.checks import check_counts, check_fixed_camera
from ..plan.scene import Photo
from ..plan.schedule import Schedule, plan_schedule
from ..recipe.schema import Recipe
from .process import Worker, WorkerDied

_HDRI_SIGNATURES = {".hdr": b"#?", ".exr": b"v/1\x01"}


def load_assets(recipe: Recipe, worker_command: Sequence[str] | None = None) -> Assets:
    """Blender is started only for .blend files."""
    hdris = _hdris(recipe)
    if recipe.layout.kind == "replay":
        catalogue = load_catalogue(recipe)
        split, views = real_views(recipe, catalogue)
        return Assets(catalogue, hdris, [], [], Schedule({split: sum(map(len, views.values()))}, {split: []}), views)
    indices = range(len(recipe.background))
    textures, photos = [_textures(recipe, k) for k in indices], [_photos(recipe, k) for k in indices]
    catalogue = load_catalogue(recipe)
    if recipe.layout.staged:
        check_counts(recipe, catalogue)
        check_fixed_camera(recipe, catalogue)
    return Assets(catalogue, hdris, textures, photos, plan_schedule(recipe, _locations(recipe, worker_command)), {})


def _hdris(recipe: Recipe) -> list[Path]:
    with blamed_on(recipe, "lights", "hdri", "path"):
        hdris = find_files(recipe.lights.hdri.path if recipe.lights.hdri else (), tuple(_HDRI_SIGNATURES))
        for path in hdris:
            with path.open("rb") as file:
                if not file.read(4).startswith(_HDRI_SIGNATURES[path.suffix.lower()]):
                    raise InputError(f"{path} is not an environment map; replace or remove it")
    return hdris


def _textures(recipe: Recipe, index: int) -> list[TextureSet]:
    with blamed_on(recipe, "background", index, "textures"):
        textures = group_textures(_pictures(recipe.background[index].textures))
        if recipe.background[index].textures and not textures:
            raise InputError("holds no colour map, only normal, roughness or other maps; add one")
    return textures


def _photos(recipe: Recipe, index: int) -> list[Photo]:
    background = recipe.background[index]
    if background.dataset:
        return covered_photos(recipe, index)
    with blamed_on(recipe, "background", index, "path"):
        return [Photo(path) for path in _pictures(background.files if background.kind == "photo" else ())]


def _pictures(paths: tuple[Path, ...]) -> list[Path]:
    files = find_files(paths, IMAGE_SUFFIXES)
    for path in files:
        try:
            Image.open(path).close()
        except (OSError, Image.DecompressionBombError) as error:
            raise InputError(f"{path} is not a readable picture; replace or remove it") from error
    return files


def _locations(recipe: Recipe, worker_command: Sequence[str] | None) -> list[list[list[Location]]]:
    """By background and file."""

    @cache
    def version() -> str:
        with Worker(worker_command) as worker:
            return worker.call("version")

    def convert(path: Path, key: str) -> None:
        with Worker(worker_command) as worker:
            try:
                worker.call("convert_environment", path.absolute(), key)
            except WorkerDied as error:
                raise InputError(f"{path} cannot be read, and may be damaged. {error}") from None

    found: list[list[list[Location]]] = []
    owners: dict[str, Path] = {}
    for index, background in enumerate(recipe.background):
        with blamed_on(recipe, "background", index, "path"):
            paths = find_files(background.files if background.kind == "blend" else (), (".blend",))
            for path in paths:
                if not owners.setdefault(path.stem, path).samefile(path):
                    raise InputError(f"{path} and {owners[path.stem]} have the same name; rename one")
            found.append([open_environment(path, version(), convert) for path in paths])
    return found
