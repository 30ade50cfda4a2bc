"""What describes one camera's lens, and the further cameras of a rig."""

import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ..errors import InputError
from ..geometry.camera import Camera, RigCamera
from ..geometry.distortion import LENGTHS, Distortion
from ..geometry.poses import is_rigid, rigid
from .calibration import read_calibration
from .section import LIST, AnyCase, KeyProblem, OneOrMany, Real, Section, Whole

LONGEST_SIDE_PX = 8192
MOST_PIXELS = 25_000_000
# Calibrations often fold back just before the very corners. A fisheye's picture may be a circle.
_LEAST_REACHED = {"opencv": 0.97, "fisheye": 0.3}
# With these, a camera's files would have the names of others.
_TAKEN_NAMES = ("left", "right", "visib", "info", "coco", "viewpoint", "keypoints", "sensor")


def _in_rows(written: Any) -> Any:
    flat = isinstance(written, list) and len(written) == 16
    return [written[start : start + 4] for start in range(0, 16, 4)] if flat else written


def _rigid(rows: Any) -> Any:
    if not is_rigid(np.array(rows), tolerance=0.02):
        raise ValueError("is not a rigid pose; write the rotation and translation in rows, the last one [0, 0, 0, 1]")
    return rows


Side = Annotated[Whole, Field(ge=16, le=LONGEST_SIDE_PX)]
Row = tuple[Real, Real, Real, Real]
Pose = Annotated[tuple[Row, Row, Row, Row], BeforeValidator(_in_rows, list[Row] | list[Real]), AfterValidator(_rigid)]


class Intrinsics(Section):
    """In pixels, as OpenCV has them, in place of `fov`. It needs a `size`"""

    fx: Annotated[Real, Field(gt=0)]
    """Focal length across"""
    fy: Annotated[Real, Field(gt=0)]
    """Focal length down"""
    cx: Real
    """The principal point, where the centre of the top-left pixel is 0"""
    cy: Real
    """Likewise"""


class DistortionSpec(Section):
    """For a lens given by `fov` or `intrinsics`. A list alone is the coefficients"""

    short_forms = (LIST,)

    model: Annotated[Literal["opencv", "fisheye"], AnyCase] = "opencv"
    """`opencv` is Brown-Conrady, and with eight coefficients the rational model"""
    coefficients: tuple[Real, ...]
    """In OpenCV's order: k1, k2, p1, p2, then k3, then k4 to k6, then s1 to s4. For `fisheye`, k1 to k4"""

    @classmethod
    def _expanded(cls, written: Any) -> Any:
        return {"coefficients": written} if isinstance(written, list) else written

    @model_validator(mode="after")
    def _has_its_coefficients(self) -> Self:
        if len(self.coefficients) not in LENGTHS[self.model]:
            raise KeyProblem(("coefficients",), f"must be {' or '.join(map(str, LENGTHS[self.model]))} numbers")
        return self


class Lens(Section):
    alternatives: ClassVar[tuple[tuple[str, ...], ...]] = (
        ("fov", "intrinsics", "calibration"),
        ("distortion", "calibration"),
    )

    size: tuple[Side, Side] | None = None
    """Width and height: by default the calibration's, or else `[960, 540]`. It rescales a calibration's K"""
    fov: Annotated[Real, Field(ge=1, le=160)] = 64
    """Horizontal"""
    intrinsics: Intrinsics | None = None
    distortion: DistortionSpec | None = None
    calibration: Annotated[tuple[Path, ...], OneOrMany, Field(min_length=1, max_length=2)] | None = None
    """[A calibration file](cameras.md), or a stereo pair's two, in place of `fov`"""
    images: Annotated[Literal["rectified", "raw"], AnyCase] = "rectified"
    """Which of a calibration's two cameras to imitate: the `rectified` pinhole, or the `raw` one with its distortion"""

    @model_validator(mode="after")
    def _can_be_rendered(self) -> Self:
        key = ("calibration",) if self.calibration else ("intrinsics",)
        if self.intrinsics and not self.size:
            raise KeyProblem(key, "needs the `size` of the pictures that it belongs to; add it")
        try:
            lenses = [member.camera for member in self.own_cameras]
        except InputError as error:
            raise KeyProblem(key, str(error)) from None
        for lens in lenses:
            if lens.width * lens.height > MOST_PIXELS or max(lens.width, lens.height) > LONGEST_SIDE_PX:
                limit = f"{MOST_PIXELS // 10**6} million pixels, or {LONGEST_SIDE_PX} a side"
                raise KeyProblem(("size",), f"is more than {limit}; choose a smaller size")
            if not (0.05 < lens.fx / lens.width < 100 and 0.1 < lens.fx / lens.fy < 10):
                raise KeyProblem(key, "fx and fy are not a camera's focal lengths; give both in pixels")
            if not (-0.5 <= lens.cx / lens.width <= 1.5 and -0.5 <= lens.cy / lens.height <= 1.5):
                raise KeyProblem(key, "cx and cy lie far outside the image; give the `size` they belong to")
            few = lens.resized(64, 48)
            reached = few.reaches(few.unproject(few.pixel_grid())).mean()
            if lens.distortion and reached < _LEAST_REACHED[lens.distortion.model]:
                raise KeyProblem(
                    key if self.calibration else ("distortion",),
                    f"the distortion folds back, and gives no ray for {1 - reached:.0%} of the pixels; check the "
                    "order of its coefficients, or calibrate again with the board in the corners",
                )
        return self

    def _baseline_m(self) -> float | None:
        return None

    @cached_property
    def own_cameras(self) -> list[RigCamera]:
        """One, or the two of a stereo calibration."""
        if self.calibration:
            found = read_calibration(self.calibration, self.images == "raw", self.size, self._baseline_m())
            width, height = found[0].camera.width, found[0].camera.height
            if self.size and abs(self.size[0] * height / (self.size[1] * width) - 1) > 0.02:
                raise KeyProblem(
                    ("size",), f"is not the shape of the calibration's {width}x{height}; scale both sides alike"
                )
            return (
                [replace(member, camera=member.camera.resized(*self.size)) for member in found] if self.size else found
            )
        width, height = self.size or (960, 540)
        camera = (
            Camera(width, height, **self.intrinsics.model_dump())
            if self.intrinsics
            else Camera.from_fov(width, height, self.fov)
        )
        distortion = Distortion(self.distortion.model, self.distortion.coefficients) if self.distortion else None
        return [RigCamera("", replace(camera, distortion=distortion), rigid())]


def _camera_name(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9]{0,19}", name) or name in _TAKEN_NAMES or "rgb" in name or "gray" in name:
        raise ValueError(
            f"must be small letters and digits, such as cam2, and none of {', '.join(_TAKEN_NAMES)}, rgb, gray"
        )
    return name


class RigMember(Lens):
    """Further cameras that move with the first. Each has its lens, unless it has a lens's keys of its own"""

    name: Annotated[str, AfterValidator(_camera_name)]
    """Its files end in `_<name>`"""
    rig_from_camera: Pose
    """A 4x4 matrix whose columns are its right, down, forward and position, in the first camera's frame"""

    @model_validator(mode="after")
    def _is_one_camera(self) -> Self:
        if len(self.own_cameras) > 1:
            raise KeyProblem(("calibration",), "is a stereo pair's; give each camera of a rig its own")
        return self
