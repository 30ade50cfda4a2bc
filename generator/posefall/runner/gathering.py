"""Finds and checks every file that a recipe names, before any work."""

import shutil
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.machinery import PathFinder
from pathlib import Path

import numpy as np
from PIL import Image

from .. import cache
from ..errors import InputError
from ..machine import usable_cores
from ..models.catalogue import Catalogue, load_catalogue
from ..models.environment import Location, open_environment
from ..models.files import find_files
from ..models.material import IMAGE_SUFFIXES
from ..models.reading import Blender
from ..models.texture_sets import TextureSet, group_textures
from ..plan.assets import Assets
from ..plan.checks import check_container, check_counts, check_fixed_camera
from ..plan.scene import Photo
from ..plan.schedule import Schedule, plan_schedule
from ..recipe.schema import Recipe, blamed_on
from .helper import helping_blender

_HDRI_SIGNATURES = {".hdr": b"#?", ".exr": b"v/1\x01"}


def load_assets(
    recipe: Recipe, worker_command: Sequence[str] | None = None, earlier: tuple[Recipe, Assets] | None = None
) -> Assets:
    """An `earlier` recipe's models are taken over if this one says the same of them."""
    known = earlier[1].catalogue if earlier and _of_models(earlier[0]) == _of_models(recipe) else None
    with helping_blender(worker_command) as blender:
        if recipe.layout.kind == "replay":
            return _replay_assets(recipe, blender)
        return _assets(recipe, blender, known, worker_command)


def _of_models(recipe: Recipe) -> tuple:
    distractors = recipe.distractors and recipe.distractors.model_copy(update={"count": None})
    return (
        recipe.objects,
        distractors,
        recipe.layout.container,
        recipe.layout.staged,
        recipe.has_keypoints,
        recipe.labels.keypoints,
    )


def _replay_assets(recipe: Recipe, blender: Blender) -> Assets:
    from ..dataset.real_sources import real_views, replayed_source  # loads the readers, with trimesh and numba

    hdris, source = _hdris(recipe), replayed_source(recipe)
    catalogue = load_catalogue(recipe, blender)
    views = real_views(recipe, source, catalogue)
    schedule = Schedule({source.split: sum(map(len, views.values()))}, {source.split: []})
    return Assets(catalogue, hdris, [], [], schedule, views)


def _assets(recipe: Recipe, blender: Blender, known: Catalogue | None, worker_command: Sequence[str] | None) -> Assets:
    hdris, indices = _hdris(recipe), range(len(recipe.background))
    textures, photos = [_textures(recipe, k) for k in indices], [_photos(recipe, k) for k in indices]
    catalogue = known or load_catalogue(recipe, blender)
    if recipe.layout.staged:
        check_counts(recipe, catalogue)
        check_fixed_camera(recipe, catalogue)
        check_container(recipe, catalogue)
    schedule = plan_schedule(recipe, _locations(recipe, blender, worker_command))
    return Assets(catalogue, hdris, textures, photos, schedule, {})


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
        from ..dataset.real_sources import covered_photos  # as for a replay

        return covered_photos(recipe, index)
    with blamed_on(recipe, "background", index, "path"):
        return [Photo(path) for path in _pictures(background.files if background.kind == "photo" else ())]


def _pictures(paths: tuple[Path, ...]) -> list[Path]:
    """One that is cut short is found now, since mending it later would be a change to the dataset's assets."""
    files = find_files(paths, IMAGE_SUFFIXES)

    def read_all() -> cache.Arrays:
        with ThreadPoolExecutor(usable_cores()) as pool:
            list(pool.map(_read_through, files))
        return {}

    if files:
        cache.cached("pictures", _stamp(files), read_all)
    return files


def _stamp(paths: list[Path]) -> str:
    """Changes when one of the files is replaced, and reads none of them."""
    return cache.digest_of(
        [(str(path.absolute()), path.exists() and (path.stat().st_size, path.stat().st_mtime_ns)) for path in paths]
    )


def _read_through(path: Path) -> None:
    try:
        with Image.open(path) as image:
            image.draft(None, (1, 1))
            image.verify() if image.format == "PNG" else image.load()
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} is not a readable picture; replace or remove it") from error


def _locations(recipe: Recipe, blender: Blender, worker_command: Sequence[str] | None) -> list[list[list[Location]]]:
    """By background and file."""
    found: list[list[list[Location]]] = []
    owners: dict[str, Path] = {}
    for index, background in enumerate(recipe.background):
        with blamed_on(recipe, "background", index, "path"):
            paths = find_files(background.files if background.kind == "blend" else (), (".blend",))
            for path in paths:
                if not owners.setdefault(path.stem, path).samefile(path):
                    raise InputError(f"{path} and {owners[path.stem]} have the same name; rename one")
            found.append([open_environment(path, blender, _version(blender, worker_command)) for path in paths])
    return found


def _version(blender: Blender, worker_command: Sequence[str] | None) -> str:
    """Asking starts a Blender, so the answer is kept until the executable or the bpy wheel is replaced."""
    program, wheel = worker_command[0] if worker_command else sys.executable, PathFinder.find_spec("bpy")
    files = [Path(name) for name in (shutil.which(program), wheel and wheel.origin) if name]
    return str(cache.cached("blender", _stamp(files), lambda: {"version": np.array(blender("version"))})["version"])
