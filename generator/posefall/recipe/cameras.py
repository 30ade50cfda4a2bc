"""The `camera` section."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ..geometry.camera import Camera, RigCamera
from ..geometry.poses import is_rigid, rigid
from .distributions import Between, Distribution, uniform
from .scenery import Turn
from .section import AnyCase, KeyProblem, Real, Section, Whole

LONGEST_SIDE_PX = 8192
MOST_PIXELS = 25_000_000

Side = Annotated[Whole, Field(ge=16, le=LONGEST_SIDE_PX)]
Row = tuple[Real, Real, Real, Real]


class Intrinsics(Section):
    fx: Annotated[Real, Field(gt=0)]
    fy: Annotated[Real, Field(gt=0)]
    cx: Real
    cy: Real


class Stereo(Section):
    baseline: Annotated[Real, Field(gt=0, le=5)] = 0.06


class Sphere(Section):
    """Camera positions about the centre of the floor."""

    azimuth: Turn = uniform(-180, 180)
    elevation: Annotated[Distribution, Between(-90, 90)] = uniform(10, 85)
    distance: Annotated[Distribution, Between(0.01, 200)] | None = None
    roll: Turn = uniform(0)
    sampling: Annotated[Literal["random", "angles", "fibonacci", "grid"], AnyCase] = "random"
    aim: Annotated[Literal["objects", "origin"], AnyCase] = "objects"


class Jitter(Section):
    """The farthest that a fixed camera moves and turns from view to view."""

    position: Annotated[Real, Field(ge=0, le=10)] = 0
    angle: Annotated[Real, Field(ge=0, le=90)] = 0


def _in_rows(written: Any) -> Any:
    flat = isinstance(written, list) and len(written) == 16
    return [written[start : start + 4] for start in range(0, 16, 4)] if flat else written


def _rigid(rows: tuple[Row, Row, Row, Row]) -> tuple[Row, Row, Row, Row]:
    if not is_rigid(np.array(rows), tolerance=0.02):
        raise ValueError("is not a rigid pose; write the rotation and translation in rows, the last one [0, 0, 0, 1]")
    return rows


class FixedPose(Section):
    world_from_camera: Annotated[tuple[Row, Row, Row, Row], BeforeValidator(_in_rows), AfterValidator(_rigid)]
    jitter: Jitter = Jitter()


class CameraSpec(Section):
    alternatives = (("fov", "intrinsics"), ("sphere", "pose"))

    size: tuple[Side, Side] = (960, 540)
    fov: Annotated[Real, Field(ge=1, le=160)] = 64
    intrinsics: Intrinsics | None = None
    stereo: Stereo | None = None
    sphere: Sphere = Sphere()
    pose: FixedPose | None = None

    @model_validator(mode="after")
    def _can_be_rendered(self) -> Self:
        if self.intrinsics and "size" not in self.model_fields_set:
            raise KeyProblem(("intrinsics",), "needs the `size` of the pictures that it belongs to; add it")
        lens = self.lens
        if lens.width * lens.height > MOST_PIXELS:
            raise KeyProblem(("size",), f"is more than {MOST_PIXELS // 10**6} million pixels; choose a smaller size")
        if not (0.05 < lens.fx / lens.width < 100 and 0.1 < lens.fx / lens.fy < 10):
            raise KeyProblem(("intrinsics",), "fx and fy are not a camera's focal lengths; give both in pixels")
        if not (-0.5 <= lens.cx / lens.width <= 1.5 and -0.5 <= lens.cy / lens.height <= 1.5):
            raise KeyProblem(("intrinsics",), "cx and cy lie far outside the image; give the `size` they belong to")
        return self

    @property
    def lens(self) -> Camera:
        if self.intrinsics is None:
            return Camera.from_fov(*self.size, self.fov)
        return Camera(*self.size, **self.intrinsics.model_dump())

    @property
    def rig(self) -> list[RigCamera]:
        cameras = [RigCamera("", self.lens, rigid())]
        if self.stereo:
            cameras.append(RigCamera("right", self.lens, rigid(translation=(self.stereo.baseline, 0, 0))))
        return cameras
