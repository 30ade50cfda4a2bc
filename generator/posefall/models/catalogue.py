"""The recipe's objects, distractors and container as models, with every doubt about them raised before any work."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..recipe.schema import Recipe, blamed_on
from .bop_models import bop_id, models_folder, read_info
from .container import bin_model
from .entries import Unit, framed, keypoints_of, open_entry, standing, stated_symmetries
from .files import find_files
from .formats import MESH_SUFFIXES
from .found_symmetries import found_symmetries
from .model import Model
from .reading import Blender

# No picture shows both of two objects that differ by more.
_WIDEST_SIZE_RATIO = 250


@dataclass(frozen=True, eq=False)
class Item:
    """A labelled object of the recipe."""

    obj_id: int
    model: Model
    path: Path
    entry_index: int
    unit: Unit
    symmetry_found: bool = False  # by a search, and not stated


@dataclass(frozen=True, eq=False)
class Catalogue:
    items: tuple[Item, ...]
    distractors: tuple[Model, ...]
    container: Model | None  # as it stands in the world

    @property
    def containers(self) -> list[Model]:
        return [self.container] if self.container else []

    @property
    def typical_size_m(self) -> float:
        return float(np.median([item.model.diagonal_m for item in self.items]))


def load_catalogue(recipe: Recipe, blender: Blender | None = None) -> Catalogue:
    listed = [(index, path) for index in range(len(recipe.objects)) for path in _files_of(recipe, index)]
    items = []
    for (index, path), obj_id, name in zip(listed, _ids(recipe, listed), _names(recipe, listed), strict=True):
        entry, key = recipe.objects[index], ("objects", index)
        source, unit = open_entry(recipe, key, entry, path, blender)
        model = framed(recipe, key, entry, name, source, unit.metres, entry.origin)
        items.append(
            Item(obj_id, replace(model, keypoints_m=keypoints_of(recipe, key, entry, model)), path, index, unit)
        )
    _check_entries(recipe, items)
    _check_sizes_agree(recipe, items)
    distractors, container = _distractors(recipe, items, blender), _container(recipe, blender)
    return Catalogue(_with_symmetries(recipe, items), distractors, container)


def _with_symmetries(recipe: Recipe, items: list[Item]) -> tuple[Item, ...]:
    info_of, stated, subjects = cache(read_info), [], []
    for item in items:
        entry, key = recipe.objects[item.entry_index], ("objects", item.entry_index)
        with blamed_on(recipe, *key, "symmetry" if isinstance(entry.symmetry, tuple) else "path"):
            stated.append(stated_symmetries(entry, item.path, item.model, info_of))
        if stated[-1] is None:
            subjects.append((item.model, entry.material.color is None))
    found = iter(found_symmetries(subjects))
    return tuple(
        replace(item, model=replace(item.model, symmetries=own or next(found)), symmetry_found=own is None)
        for item, own in zip(items, stated, strict=True)
    )


def _distractors(recipe: Recipe, items: list[Item], blender: Blender | None) -> tuple[Model, ...]:
    entry, key = recipe.distractors, ("distractors",)
    if not entry or not entry.path:
        return ()
    with blamed_on(recipe, *key, "path"):
        paths = mesh_files(entry.path)
    # An unlabelled copy of a labelled object would be a wrong label.
    stems, digests = (
        {item.path.resolve().with_suffix("") for item in items},
        {item.model.source.digest for item in items},
    )
    opened = [
        open_entry(recipe, key, entry, path, blender) for path in paths if path.resolve().with_suffix("") not in stems
    ]
    models = [
        framed(recipe, key, entry, source.path.stem, source, unit.metres, None)
        for source, unit in opened
        if source.digest not in digests
    ]
    if not models:
        raise recipe.mistake((*key, "path"), "holds only labelled objects; name other meshes")
    return tuple(models)


def _container(recipe: Recipe, blender: Blender | None) -> Model | None:
    entry, key = recipe.layout.container, ("layout", "container")
    if entry is None:
        return None
    if entry.size:
        return bin_model(entry.size)
    with blamed_on(recipe, *key, "path"):
        path, *others = mesh_files(entry.path)
        if others:
            raise InputError(f"holds {len(others) + 1} meshes; name one")
    source, unit = open_entry(recipe, key, entry, path, blender)
    return standing(framed(recipe, key, entry, "container", source, unit.metres, "center"))


def mesh_files(paths: Sequence[Path]) -> list[Path]:
    # A whole BOP dataset stands for its models folder.
    roots = [models_folder(path) or path for path in paths]
    return find_files(roots, MESH_SUFFIXES)


def _files_of(recipe: Recipe, index: int) -> list[Path]:
    entry = recipe.objects[index]
    with blamed_on(recipe, "objects", index, "path"):
        paths = mesh_files(entry.path)
    if entry.ids is not None:
        numbered = {bop_id(path) for path in paths} - {None}
        if absent := sorted(set(entry.ids) - numbered):
            present = f"it has {sorted(filter(None, numbered))}" if numbered else "`ids` needs a BOP models folder"
            raise recipe.mistake(("objects", index, "ids"), f"the path has no object {absent[0]}; {present}")
        paths = [path for path in paths if bop_id(path) in entry.ids]
    for key in ("id", "name"):
        if getattr(entry, key) is not None and len(paths) > 1:
            raise recipe.mistake(("objects", index, key), f"is for one file, but the path has {len(paths)}; remove it")
    return paths


def _ids(recipe: Recipe, listed: list[tuple[int, Path]]) -> list[int]:
    given = [recipe.objects[index].id or bop_id(path) for index, path in listed]
    owners: dict[int, Path] = {}
    for obj_id, (index, path) in zip(given, listed, strict=True):
        if obj_id in owners:
            message = f"{path} and {owners[obj_id]} both have id {obj_id}; give one of them its own entry and `id`"
            raise recipe.mistake(("objects", index), message)
        if obj_id is not None:
            owners[obj_id] = path
    free = (number for number in range(1, 2 * len(listed) + 1) if number not in owners)
    return [next(free) if obj_id is None else obj_id for obj_id in given]


def _names(recipe: Recipe, listed: list[tuple[int, Path]]) -> list[str]:
    stems = Counter(path.stem for _, path in listed)
    names = [recipe.objects[index].name or path.stem for index, path in listed]
    # Each step reaches further up the path, and only for names that still collide.
    for step in range(3):
        counts = Counter(names)
        for k, (index, path) in enumerate(listed):
            if counts[names[k]] > 1 and stems[path.stem] > 1 and recipe.objects[index].name is None:
                names[k] = path.parent.name if step == 0 else "/".join(path.parts[-2 * step :])
    counts = Counter(names)
    for name, (index, path) in reversed(list(zip(names, listed, strict=True))):
        if counts[name] > 1:
            message = f"two objects are called `{name}`; list {path.name} once, or give each entry its own `name`"
            raise recipe.mistake(("objects", index), message)
    return names


def _check_entries(recipe: Recipe, items: list[Item]) -> None:
    """One part must not become two classes, and one folder is not in two units."""
    seen: dict[tuple[int, object], Item] = {}
    for item in items:
        key = ("objects", item.entry_index, "path")
        for mark in (item.path.with_suffix(""), item.model.source.digest):
            if (twin := seen.setdefault((item.entry_index, mark), item)) is not item:
                remedy = f"keep one, or choose with a glob such as **/*{twin.path.suffix}"
                raise recipe.mistake(key, f"{twin.path} and {item.path} are the same object twice; {remedy}")
        if (
            item.unit.inferred
            and (first := seen.setdefault((item.entry_index, str(item.path.parent)), item)).unit != item.unit
        ):
            guesses = f"{first.path} seems to be in {first.unit.name} and {item.path} in {item.unit.name}"
            raise recipe.mistake(key, f"{guesses}; add `unit`, or give each its own entry")


def _check_sizes_agree(recipe: Recipe, items: list[Item]) -> None:
    by_size = sorted(items, key=lambda item: item.model.diagonal_m)
    small, large = by_size[0], by_size[-1]
    length_m = large.model.size_m.max()
    if large.model.diagonal_m > _WIDEST_SIZE_RATIO * small.model.diagonal_m:
        sizes = f"{length_m * 1000:.6g} mm long and {small.path} {small.model.size_m.max() * 1000:.6g} mm"
        raise recipe.mistake(("objects", large.entry_index), f"{large.path} is {sizes}; correct the `unit` of one")
    distance = recipe.camera.sphere.distance
    if recipe.camera.pose is None and distance is not None and length_m / 2 > distance.high:
        message = (
            f"{large.path} is {length_m:.3g} m long and would hold the camera; correct its `unit` or this distance"
        )
        raise recipe.mistake(("camera", "sphere", "distance"), message)
