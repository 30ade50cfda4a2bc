"""The `camera` section."""

from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ..geometry.camera import Camera, RigCamera
from ..geometry.poses import nearest_rigid, rigid
from .distributions import Between, Distribution, uniform
from .lenses import Lens, Pose, RigMember
from .scenery import Turn
from .section import AnyCase, KeyProblem, OneOrMany, Real, Section

_USUAL_BASELINE_M = 0.06


class Stereo(Section):
    """Adds a second camera to the right of the first, with the same lens. A stereo calibration brings its own"""

    baseline: Annotated[Real, Field(gt=0, le=5)] | None = None
    """0.06, or a stereo calibration's"""


class Sphere(Section):
    """Camera positions about the origin"""

    azimuth: Turn = uniform(-180, 180)
    """0 is on -y and 90 on +x"""
    elevation: Annotated[Distribution, Between(-90, 90)] = uniform(10, 85)
    """Below 0 only with `photo` backgrounds"""
    distance: Annotated[Distribution, Between(0.01, 200)] | None = None
    """By default fitted. A camera that would be inside an object backs away"""
    roll: Turn = uniform(0)
    """Positive turns the picture anticlockwise"""
    sampling: Annotated[Literal["random", "angles", "fibonacci", "grid"], AnyCase] = "random"
    """`random` (equal area), `angles` (uniform in each), or a lattice over one scene's views: `fibonacci` or
    `grid`"""
    aim: Annotated[Literal["objects", "origin"], AnyCase] = "objects"
    """At the `objects`' height above the origin, or at the `origin` itself"""


class Jitter(Section):
    """The farthest that a fixed camera moves and turns from view to view."""

    position: Annotated[Real, Field(ge=0, le=10)] = 0
    """A distance"""
    angle: Annotated[Real, Field(ge=0, le=90)] = 0
    """An angle"""


class FixedPose(Section):
    """A fixed camera, in place of `sphere`"""

    world_from_camera: Pose
    """A 4x4 matrix whose columns are right, down, forward and position"""
    jitter: Jitter = Jitter()


class CameraSpec(Lens):
    alternatives = (*Lens.alternatives, ("sphere", "pose"))

    stereo: Stereo | None = None
    rig: Annotated[tuple[RigMember, ...], OneOrMany, Field(max_length=16)] = ()
    sphere: Sphere = Sphere()
    pose: FixedPose | None = None

    @model_validator(mode="after")
    def _has_distinct_names(self) -> Self:
        for index, member in enumerate(self.rig):
            if member.name in [other.name for other in self.rig[:index]]:
                raise KeyProblem(("rig", index, "name"), "is another camera's too; give each its own")
            if np.linalg.norm(np.array(member.rig_from_camera)[:3, 3]) > 10:
                raise KeyProblem(
                    ("rig", index, "rig_from_camera"), "is over 10 m from the first camera; it is in metres"
                )
        return self

    def _baseline_m(self) -> float | None:
        return self.stereo.baseline if self.stereo else None

    @property
    def lens(self) -> Camera:
        return self.own_cameras[0].camera

    @cached_property
    def members(self) -> list[RigCamera]:
        """All cameras: the first, a stereo pair's second, and those of `rig`."""
        cameras = list(self.own_cameras)
        if self.stereo and len(cameras) == 1:
            cameras.append(
                RigCamera("right", self.lens, rigid(translation=(self.stereo.baseline or _USUAL_BASELINE_M, 0, 0)))
            )
        for member in self.rig:
            lens = member.own_cameras[0].camera
            if not member.model_fields_set & {"fov", "intrinsics", "calibration", "distortion"}:
                lens = self.lens.resized(*member.size) if member.size else self.lens
            elif not member.size and not member.calibration:
                sized = member.model_dump(exclude_unset=True) | {"size": (self.lens.width, self.lens.height)}
                lens = RigMember.model_validate(sized).own_cameras[0].camera
            cameras.append(RigCamera(member.name, lens, nearest_rigid(np.array(member.rig_from_camera))))
        return cameras

    @property
    def stereo_pair(self) -> list[RigCamera]:
        """Empty if there is none."""
        return self.members[:2] if [member.name for member in self.members[1:2]] == ["right"] else []
