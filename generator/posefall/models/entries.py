"""What one entry of a recipe makes of one mesh file: its unit, frame, symmetries and keypoints."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy

from ..errors import InputError
from ..geometry.poses import AXES, rigid, rotation_onto_z, transform
from ..geometry.symmetry import Symmetries, from_axes
from ..recipe.objects import MeshFiles, ObjectEntry, Origin
from ..recipe.schema import Recipe, blamed_on
from ..recipe.section import Key
from .bop_models import bop_id, read_symmetries
from .model import METRES_PER_UNIT, Model, cuboid_points, farthest_points, stored_vertices
from .reading import Blender, MeshFile, open_mesh_file

SMALLEST_M, LARGEST_M = 0.001, 8.0


class Unit(NamedTuple):
    metres: float
    inferred: bool
    overrules: bool = False  # the one that its file states

    @property
    def name(self) -> str:
        named = (name for name, metres in METRES_PER_UNIT.items() if math.isclose(metres, self.metres, rel_tol=1e-5))
        return next(named, f"{self.metres:g} m")


def unit_of(source: MeshFile, length: float, stated: str | None) -> Unit | None:
    """For a mesh of this length in its file. None where that leaves doubt."""
    if metres := METRES_PER_UNIT[stated] if stated else 0.001 if bop_id(source.path) else source.unit_m:
        return Unit(metres, False, not math.isclose(source.unit_m or metres, metres, rel_tol=1e-5))
    return None if 1 <= length <= 10 else Unit(1 if length < 1 else 0.001, inferred=True)


def open_entry(
    recipe: Recipe, key: Key, entry: MeshFiles, path: Path, blender: Blender | None
) -> tuple[MeshFile, Unit]:
    with blamed_on(recipe, *key, "path"):
        source = open_mesh_file(path, blender, entry.simplify)
        if source.problems and entry.material.color is None:
            raise InputError(f"{source.problems[0]}; restore that, or set a `material` with a `color`")
        length = float(np.ptp(source.vertices, axis=0).max())
    with blamed_on(recipe, *key, *(["unit"] if entry.unit else [])):
        unit = unit_of(source, length, entry.unit)
        if unit is None:
            raise InputError(f"{path} is {length:.3g} units long, which could be m, cm, mm or in; add `unit`")
        if not SMALLEST_M <= length * unit.metres <= LARGEST_M:
            fitting = [other for other in ("m", "mm") if SMALLEST_M <= length * METRES_PER_UNIT[other] <= LARGEST_M]
            remedy = f"set `unit: {fitting[0]}`" if fitting else "rescale the file"
            raise InputError(
                f"{path} is {length * unit.metres * 1000:.6g} mm long when read in {unit.name}, "
                f"and objects must be from {SMALLEST_M * 1000:g} mm to {LARGEST_M:g} m; {remedy}"
            )
    return source, unit


def framed(
    recipe: Recipe, key: Key, entry: MeshFiles, name: str, source: MeshFile, unit_m: float, origin: str | Origin | None
) -> Model:
    in_file, origin = source.vertices, origin or ("file" if bop_id(source.path) else "center")
    if isinstance(origin, Origin):
        turn = scipy.spatial.transform.Rotation.from_euler("xyz", origin.rotate, degrees=True)
        motion = rigid(turn.as_matrix(), origin.translate)
    else:
        centre = (in_file.min(axis=0) + in_file.max(axis=0)) / 2
        motion = rigid(translation=-centre * unit_m * (origin == "center"))
    model_from_file = motion @ np.diag([unit_m] * 3 + [1.0])
    vertices = stored_vertices(in_file, model_from_file)
    if np.abs(vertices).max() > LARGEST_M:
        remedy = "`translate` is in metres" if isinstance(origin, Origin) else "use `center`, or give it a `translate`"
        raise recipe.mistake((*key, "origin"), f"leaves the mesh over {LARGEST_M:g} m away; {remedy}")
    bounds_m = np.array([vertices.min(axis=0), vertices.max(axis=0)])
    return Model(name, source, model_from_file, bounds_m, entry.up or source.up or "z")


def standing(model: Model) -> Model:
    """A centred model, turned upright and set on z = 0."""
    turn = rotation_onto_z(AXES[model.up])
    half_m = np.abs(turn @ model.size_m) / 2
    pose = rigid(turn, (0, 0, half_m[2]))
    return replace(
        model, model_from_file=pose @ model.model_from_file, bounds_m=np.array([-half_m, half_m]) + pose[:3, 3], up="z"
    )


def stated_symmetries(
    entry: ObjectEntry, path: Path, model: Model, info_of: Callable[[Path], dict[int, Any]]
) -> Symmetries | None:
    """By the recipe or a BOP folder. None if they have to be searched for."""
    if isinstance(entry.symmetry, tuple):
        axes = [(np.array(turn.axis), None if turn.order == "continuous" else turn.order) for turn in entry.symmetry]
        try:
            return from_axes(axes, model.centre_m)
        except ValueError as error:
            raise InputError(str(error)) from None
    if entry.symmetry == "none":
        return Symmetries()
    if (number := bop_id(path)) is not None:
        published = read_symmetries(info_of(path.parent).get(number, {}))
        return published.moved(model.model_from_file @ np.diag([1000, 1000, 1000, 1]))
    return None


def keypoints_of(recipe: Recipe, key: Key, entry: ObjectEntry, model: Model) -> np.ndarray | None:
    if not recipe.has_keypoints:
        return None
    if entry.keypoints is None:
        if (spec := recipe.labels.keypoints) and spec.kind == "farthest":
            return farthest_points(model.mesh.vertices, spec.count)
        return cuboid_points(model.bounds_m)
    points_m = transform(model.model_from_file, np.array(entry.keypoints))
    if (np.linalg.norm(points_m - model.centre_m, axis=1) > 2 * model.diagonal_m).any():
        raise recipe.mistake(
            (*key, "keypoints"), "has a point far from the mesh; give them in its file's own coordinates and unit"
        )
    return points_m
