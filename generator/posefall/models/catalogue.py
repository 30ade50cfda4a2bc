"""The recipe's `objects` and `distractors` as models, with every doubt about them raised before any work."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from ..errors import InputError
from ..geometry.poses import rigid
from ..geometry.symmetry import Symmetries, from_axes
from ..recipe.objects import MeshFiles, ObjectEntry, Origin
from ..recipe.schema import Recipe
from ..recipe.section import Key
from .bop_models import bop_id, models_folder, read_info, read_symmetries
from .files import find_files
from .model import METRES_PER_UNIT, Model, in_model_frame
from .reading import GLTF_SUFFIXES, MESH_SUFFIXES, open_mesh_file

SMALLEST_M, LARGEST_M = 0.001, 8.0
# No picture shows both of two objects that differ by more.
_WIDEST_SIZE_RATIO = 250


@dataclass(frozen=True, eq=False)
class Item:
    """A labelled object of the recipe."""

    obj_id: int
    model: Model
    path: Path
    entry_index: int
    unit: str
    unit_inferred: bool


@dataclass(frozen=True, eq=False)
class Catalogue:
    items: tuple[Item, ...]
    distractors: tuple[Model, ...]

    @property
    def typical_size_m(self) -> float:
        return float(np.median([item.model.diagonal_m for item in self.items]))


@contextmanager
def blamed_on(recipe: Recipe, *key: str | int) -> Iterator[None]:
    """Adds the recipe's file, line and key to what goes wrong with a file that it names."""
    try:
        yield
    except InputError as error:
        raise recipe.mistake(key, str(error)) from error


def load_catalogue(recipe: Recipe) -> Catalogue:
    listed = [(index, path) for index in range(len(recipe.objects)) for path in _files_of(recipe, index)]
    info_of = cache(read_info)
    items = []
    for (index, path), obj_id, name in zip(listed, _ids(recipe, listed), _names(recipe, listed), strict=True):
        published = Symmetries()
        if (number := bop_id(path)) is not None:
            with blamed_on(recipe, "objects", index, "path"):
                published = read_symmetries(info_of(path.parent).get(number, {}))
        model, unit, inferred = _load(recipe, ("objects", index), recipe.objects[index], path, name, published)
        items.append(Item(obj_id, model, path, index, unit, inferred))
    _check_entries(recipe, items)
    _check_sizes_agree(recipe, items)
    distractors = []
    if recipe.distractors and recipe.distractors.path:
        with blamed_on(recipe, "distractors", "path"):
            paths = _mesh_files(recipe.distractors)
        # An unlabelled copy of a labelled object would be a wrong label.
        stems = {item.path.resolve().with_suffix("") for item in items}
        paths = [path for path in paths if path.resolve().with_suffix("") not in stems]
        distractors = [_load(recipe, ("distractors",), recipe.distractors, path, path.stem)[0] for path in paths]
        labelled = {item.model.source.digest for item in items}
        distractors = [model for model in distractors if model.source.digest not in labelled]
        if not distractors:
            raise recipe.mistake(("distractors", "path"), "holds only labelled objects; name other meshes")
    return Catalogue(tuple(items), tuple(distractors))


def _mesh_files(entry: MeshFiles) -> list[Path]:
    # A whole BOP dataset stands for its models folder.
    roots = [models_folder(path) or path for path in entry.path]
    return find_files(roots, MESH_SUFFIXES)


def _files_of(recipe: Recipe, index: int) -> list[Path]:
    entry = recipe.objects[index]
    with blamed_on(recipe, "objects", index, "path"):
        paths = _mesh_files(entry)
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


def _load(
    recipe: Recipe, key: Key, entry: MeshFiles, path: Path, name: str, published: Symmetries | None = None
) -> tuple[Model, str, bool]:
    with blamed_on(recipe, *key, "path"):
        source = open_mesh_file(path)
        if source.problems and entry.material.color is None:
            raise InputError(f"{source.problems[0]}; restore that, or set a `material` with a `color`")
        mesh = source.mesh
    with blamed_on(recipe, *key, *(["unit"] if entry.unit else [])):
        unit, inferred = _unit(path, entry, float(np.ptp(mesh.bounds, axis=0).max()))
    origin = (entry.origin if isinstance(entry, ObjectEntry) else None) or ("file" if bop_id(path) else "center")
    if isinstance(origin, Origin):
        motion = rigid(Rotation.from_euler("xyz", origin.rotate, degrees=True).as_matrix(), origin.translate)
    else:
        motion = rigid(translation=-mesh.bounds.mean(axis=0) * METRES_PER_UNIT[unit] * (origin == "center"))
    model_from_file = motion @ np.diag([METRES_PER_UNIT[unit]] * 3 + [1.0])
    bounds_m = in_model_frame(mesh, model_from_file).bounds
    if isinstance(origin, Origin) and np.abs(bounds_m).max() > LARGEST_M:
        raise recipe.mistake((*key, "origin"), f"leaves the mesh over {LARGEST_M:g} m away; `translate` is in metres")
    symmetries = Symmetries()
    if isinstance(entry, ObjectEntry) and entry.symmetry == "auto" and published is not None:
        symmetries = published.moved(motion)
    elif isinstance(entry, ObjectEntry) and isinstance(entry.symmetry, tuple):
        axes = [(np.array(turn.axis), None if turn.order == "continuous" else turn.order) for turn in entry.symmetry]
        try:
            symmetries = from_axes(axes, bounds_m.mean(axis=0))
        except ValueError as error:
            raise recipe.mistake((*key, "symmetry"), str(error)) from None
    up = entry.up or ("y" if path.suffix.lower() in GLTF_SUFFIXES else "z")
    return Model(name, source, model_from_file, bounds_m, up, symmetries), unit, inferred


def _unit(path: Path, entry: MeshFiles, length: float) -> tuple[str, bool]:
    stated = entry.unit or ("mm" if bop_id(path) else "m" if path.suffix.lower() in GLTF_SUFFIXES else None)
    if stated is None and 1 <= length <= 10:
        raise InputError(f"{path} is {length:.3g} units long, which could be m, cm, mm or in; add `unit`")
    unit = stated or ("m" if length < 1 else "mm")
    length_m = length * METRES_PER_UNIT[unit]
    if not SMALLEST_M <= length_m <= LARGEST_M:
        fitting = [other for other in ("m", "mm") if SMALLEST_M <= length * METRES_PER_UNIT[other] <= LARGEST_M]
        remedy = f"set `unit: {fitting[0]}`" if fitting else "rescale the file"
        raise InputError(
            f"{path} is {length_m * 1000:.6g} mm long when read in {unit}, "
            f"and objects must be from {SMALLEST_M * 1000:g} mm to {LARGEST_M:g} m; {remedy}"
        )
    return unit, stated is None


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
            item.unit_inferred
            and (first := seen.setdefault((item.entry_index, str(item.path.parent)), item)).unit != item.unit
        ):
            guesses = f"{first.path} seems to be in {first.unit} and {item.path} in {item.unit}"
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
