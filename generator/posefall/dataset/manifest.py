"""manifest.json: what a dataset was made from, and so whether a run may continue it."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from .. import bundle
from ..cache import digest_of
from ..errors import InputError
from ..plan.assets import Assets
from ..recipe.layers import BUNDLED, with_paths_named
from ..recipe.schema import Recipe
from ..version import __version__
from .layout import MANIFEST, plan_chunks
from .storage import read_json

FORMAT = "posefall"
FORMAT_VERSION = 1
# These may differ from run to run. Paths are left to the assets' hashes, so that files can move.
_FREE_KEYS = (
    "scenes",
    "renderer.device",
    "output.formats",
    "output.boxes",
    "output.min_visibility",
    "output.masks",
    "output.task",
    "layout.per_object",
)
_PATH_KEYS = ("path", "textures", "dataset", "calibration")


def new_manifest(recipe: Recipe, assets: Assets, root: Path) -> dict[str, Any]:
    """Blender's version is left for the caller to add, who may not have to start it."""
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "complete": False,
        "versions": {"posefall": __version__},
        "objects": {str(item.obj_id): item.model.name for item in assets.catalogue.items},
        "cameras": recipe.camera_names,
        "views": recipe.view_count,
        "chunks": {chunk.place: len(chunk.scenes) for chunk in plan_chunks(recipe, assets)},
        "seconds": {},
        "assets": assets.digests() | _calibration_digest(recipe),
        "recipe": with_paths_named(recipe.model_dump(), partial(_portable, root=root)),
    }


def _calibration_digest(recipe: Recipe) -> dict[str, str]:
    spec = recipe.camera
    cameras = [(member.camera, member.rig_from_camera.round(12).tolist()) for member in spec.members]
    return {"the calibration": digest_of(cameras)} if any(lens.calibration for lens in (spec, *spec.rig)) else {}


def _portable(path: Path, root: Path) -> str:
    """Datasets get shared, so paths are relative to the dataset and tell little about the machine."""
    path, root = path.resolve(), root.resolve()
    if name := bundle.name_of(path):
        return BUNDLED + name
    return Path(os.path.relpath(path, root)).as_posix() if path.drive == root.drive else path.name


def read_manifest(root: Path) -> dict[str, Any] | None:
    """None if the file is another program's."""
    return _if_ours(root, read_json(root / MANIFEST))


def own_manifest(root: Path) -> dict[str, Any]:
    """Empty if the file is missing, damaged or another program's."""
    try:
        content = read_json(root / MANIFEST)
    except InputError:
        return {}
    return _if_ours(root, content) or {}


def _if_ours(root: Path, content: Any) -> dict[str, Any] | None:
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        return None
    if content.get("format_version") != FORMAT_VERSION:
        raise InputError(f"{root} has format version {content.get('format_version')}; upgrade Posefall to open it")
    return content


def differences(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    """Whatever keeps `new` from continuing `old`, in words."""
    before, after = dict(_leaves(old["recipe"])), dict(_leaves(new["recipe"]))
    for key, what in (("scenes", "scenes"), ("layout.per_object", "crops of each object")):
        if after[key] < before.get(key, 0):
            yield f"it has {before[key]} {what}, and a dataset can only grow"
    for key in {**before, **after}:
        if before.get(key) != after.get(key) and key not in _FREE_KEYS and key.rsplit(".")[-1] not in _PATH_KEYS:
            yield f"{key} was {before.get(key)} and is now {after.get(key)}"
    for name in {**old["assets"], **new["assets"]}:
        if old["assets"].get(name) != new["assets"].get(name):
            yield f"the files of {name} have changed"
    if old["versions"]["posefall"] != new["versions"]["posefall"]:
        yield f"Posefall was {old['versions']['posefall']} and is now {new['versions']['posefall']}"
    # Their physics differ. Before Blender is started, its version is not known.
    was, now = (manifest["versions"].get("blender", "").split(".")[:2] for manifest in (old, new))
    if was != now != [""]:
        yield f"Blender was {'.'.join(was)} and is now {'.'.join(now)}"


def _leaves(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name, child in value.items():
            yield from _leaves(child, f"{key}.{name}" if key else name)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for index, child in enumerate(value):
            yield from _leaves(child, f"{key}[{index}]")
    else:
        yield key, value
