"""A scene as plain data: all that the renderer and the labels need, and nothing of Blender."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ..geometry.camera import RigCamera
from ..geometry.poses import invert
from ..models.environment import Location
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
    # Blender draws it from the environment's own objects, whose materials only Blender understands.
    native: bool = False

    @cached_property
    def shiny(self) -> bool:
        """Whether it has to be path-traced in full."""
        return self.native or any(material.shiny for material in self.materials)

    @cached_property
    def main_finish(self) -> Material:
        """That of the material with the most faces, made even."""
        return self.materials[int(np.diff(self.mesh.material_starts).argmax())].without_finish_map()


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
class Sky:
    source: Path | int  # a file, or a number that picks one of Blender's own maps
    strength: float  # how bright it makes a white floor in the open
    rotation_deg: float


@dataclass(frozen=True)
class Lighting:
    sky: Sky | None
    ambient: float
    lamps: tuple[Lamp, ...]
    panel: Panel | None
    # For a scene that its environment's own world and lamps light: what brings them to the recipe's strength.
    own_stops: float | None = None


@dataclass(frozen=True)
class Photo:
    path: Path
    # Boxes to paint over, as left, top, right and bottom in shares of the picture.
    covered: tuple[tuple[float, float, float, float], ...] = ()


@dataclass(frozen=True)
class Backdrop:
    """A photograph behind the objects. `zoom` and `shift`, from 0 to 1, choose the part that is shown."""

    photo: Photo
    zoom: float = 1
    shift: tuple[float, float] = (0, 0)
    patch_seed: int = 0


@dataclass(frozen=True, eq=False)
class View:
    rig: tuple[RigCamera, ...]
    world_from_rig: np.ndarray
    world_from_bodies: np.ndarray  # one pose for each body
    exposure_stops: float
    backdrop: Backdrop | None
    crop_number: int = 0


@dataclass(frozen=True, eq=False)
class Scene:
    split: str
    number: int
    bodies: tuple[Body, ...]  # labelled objects, then distractors, then the surroundings
    lighting: Lighting
    views: tuple[View, ...]
    location: Location | None = None

    @property
    def labelled(self) -> int:
        return sum(body.obj_id is not None for body in self.bodies)

    @property
    def blend_from_world(self) -> np.ndarray:
        """An environment stays where its file has it."""
        return self.location.blend_from_world if self.location else np.eye(4)

    def meshes_in(self, view: View, member: RigCamera) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Each body's vertices, faces and `camera_from_model`."""
        poses = invert(view.world_from_rig @ member.rig_from_camera) @ view.world_from_bodies
        return [(body.mesh.vertices, body.mesh.faces, pose) for body, pose in zip(self.bodies, poses, strict=True)]
