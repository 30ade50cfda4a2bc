"""A scene as plain data: all that the renderer and the labels need, and nothing of Blender."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ..models.material import Material
from ..models.mesh import Mesh
from ..models.model import Model


@dataclass(frozen=True, eq=False)
class Body:
    """A thing in the scene. It is labelled if it has an `obj_id`."""

    mesh: Mesh
    materials: tuple[Material, ...]
    model: Model | None = None
    obj_id: int | None = None

    @cached_property
    def shiny(self) -> bool:
        return any(material.shiny for material in self.materials)


@dataclass(frozen=True)
class Lamp:
    position_m: tuple[float, float, float]
    radius_m: float
    color: tuple[float, float, float]
    strength: float  # how bright a white surface at the origin is when it faces the lamp


@dataclass(frozen=True)
class Panel:
    height_m: float
    size_m: float
    radiance: float


@dataclass(frozen=True)
class Environment:
    source: Path | int  # a file, or a number that picks one of Blender's own maps
    strength: float  # how bright it makes a white floor in the open
    rotation_deg: float


@dataclass(frozen=True)
class Lighting:
    environment: Environment | None
    ambient: float
    lamps: tuple[Lamp, ...]
    panel: Panel | None


@dataclass(frozen=True)
class Backdrop:
    """A photograph behind the objects. `zoom` and `shift`, from 0 to 1, choose the part that is shown."""

    path: Path
    zoom: float
    shift: tuple[float, float]


@dataclass(frozen=True, eq=False)
class View:
    world_from_rig: np.ndarray
    world_from_bodies: np.ndarray  # one pose for each body
    exposure_stops: float
    backdrop: Backdrop | None


@dataclass(frozen=True, eq=False)
class Scene:
    split: str
    number: int
    bodies: tuple[Body, ...]  # labelled objects, then distractors, then floor and walls
    lighting: Lighting
    views: tuple[View, ...]
