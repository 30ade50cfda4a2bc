"""The recipe as a whole. Lengths are metres and angles are degrees."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PrivateAttr, model_validator

from ..errors import InputError
from .cameras import CameraSpec
from .document import Node
from .objects import Distractors, ObjectEntry
from .scenery import Background, Layout, Lights
from .section import AnyCase, Key, KeyProblem, OneOrMany, Real, Section, Whole
from .splits import Fraction, Splits

MOST_VIEWS = 10_000

Quality = Literal["draft", "standard", "reference"]
Format = Annotated[Literal["bop", "coco", "fat", "ycbv", "crops"], AnyCase]

# Crops have no floor, so their cameras may be anywhere.
_DEFAULTS_FOR_SINGLE = {
    "background": "photo",
    "camera": {"sphere": {"elevation": [-90, 90], "roll": [-180, 180]}},
    "output": {"formats": ["crops"]},
}


class Renderer(Section):
    alternatives = (("quality", "samples"),)

    engine: Annotated[Literal["cycles", "eevee"], AnyCase] = "cycles"
    quality: Annotated[Quality, AnyCase] = "standard"
    samples: Annotated[Whole, Field(ge=1, le=65536)] | None = None
    device: Annotated[Literal["auto", "cpu", "gpu"], AnyCase] = "auto"


def _divides_half_turn(bin_deg: float) -> float:
    if abs(180 / bin_deg - round(180 / bin_deg)) > 1e-9:
        raise ValueError("must divide 180 evenly, as 5, 10 or 15 do")
    return bin_deg


class ViewpointSpec(Section):
    bin: Annotated[Real, Field(ge=1, le=180), AfterValidator(_divides_half_turn)] = 10
    sigma: Annotated[Real, Field(ge=0.001, le=180)] = 7
    symmetry: bool = True


class Labels(Section):
    viewpoint: ViewpointSpec = ViewpointSpec()


class Crop(Section):
    size: Annotated[Whole, Field(ge=16, le=512)] = 128
    padding: Annotated[Real, Field(ge=0, le=2)] = 0.1


class Output(Section):
    formats: Annotated[tuple[Format, ...], OneOrMany] = ("bop", "coco")
    image: Annotated[Literal["jpg", "png"], AnyCase] = "jpg"
    boxes: Annotated[Literal["visible", "whole"], AnyCase] = "visible"
    min_visibility: Fraction = 0.1
    crop: Crop = Crop()


def _with_defaults(written: Any, defaults: Any) -> Any:
    if not isinstance(written, dict) or not isinstance(defaults, dict) or written.get("pose"):
        return written
    return defaults | {key: _with_defaults(value, defaults.get(key)) for key, value in written.items()}


class Recipe(Section):
    seed: Annotated[Whole, Field(ge=0, lt=2**63)] = 0
    scenes: Annotated[Whole, Field(ge=1, le=1_000_000)] = 40
    views: Annotated[Whole, Field(ge=1, le=MOST_VIEWS)] = 25
    splits: Splits = Splits(train=0.9, val=0.1)
    objects: Annotated[tuple[ObjectEntry, ...], OneOrMany, Field(min_length=1)]
    distractors: Distractors | None = Distractors()
    layout: Layout = Layout()
    background: Annotated[tuple[Background, ...], OneOrMany, Field(min_length=1)] = (Background(),)
    lights: Lights = Lights()
    camera: CameraSpec = CameraSpec()
    renderer: Renderer = Renderer()
    labels: Labels = Labels()
    output: Output = Output()

    _document: Node = PrivateAttr(default_factory=lambda: Node({}, "recipe", None, Path()))

    @classmethod
    def _expanded(cls, written: Any) -> Any:
        layout = written.get("layout") if isinstance(written, dict) else None
        kind = str(layout.get("kind")).lower() if isinstance(layout, dict) else None
        if kind == "replay" and layout and layout.get("dataset"):
            return {"objects": layout["dataset"]} | written
        return _with_defaults(written, _DEFAULTS_FOR_SINGLE) if kind == "single" else written

    @model_validator(mode="after")
    def _crops_go_together(self) -> Self:
        if self.layout.kind != "single":
            if "crops" in self.output.formats:
                raise KeyProblem(("output", "formats"), "`crops` needs `layout.kind: single`; set that, or remove it")
            return self
        if set(self.output.formats) != {"crops"}:
            raise KeyProblem(("output", "formats"), "must be [crops] with `layout.kind: single`")
        if any(background.kind != "photo" for background in self.background):
            raise KeyProblem(("background",), "must be of kind photo with `layout.kind: single`")
        for key in ("stereo", "pose"):
            if getattr(self.camera, key):
                raise KeyProblem(("camera", key), "does not go with `layout.kind: single`; set it to null")
        return self

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        blended = self.layout.staged and any(background.kind == "blend" for background in self.background)
        for split in () if blended else self.splits.held_out:
            raise KeyProblem(("splits", split), "holds out locations, which only a blend background has; give a share")
        if self.view_count > MOST_VIEWS:
            raise KeyProblem(("layout", "capture"), f"gives more than {MOST_VIEWS} views; lower the rate")
        if self.layout.staged and any(background.kind != "photo" for background in self.background):
            if self.camera.pose is None and self.camera.sphere.elevation.low < 0:
                message = "reaches below the floor; start at 0, or use a photo background, which has no floor"
                raise KeyProblem(("camera", "sphere", "elevation"), message)
            if self.camera.pose is not None and self.camera.pose.world_from_camera[2][3] <= 0:
                message = "puts the camera under the floor; z is up and the floor is at z = 0"
                raise KeyProblem(("camera", "pose", "world_from_camera"), message)
        return self

    @property
    def name(self) -> str:
        return Path(self._document.file).stem

    @property
    def view_count(self) -> int:
        """Views in each scene: `views`, unless the layout sets them."""
        falling = self.layout.capture.falling
        return falling.views if falling else self.views if self.layout.staged else 1

    @property
    def camera_names(self) -> list[str]:
        return [member.name for member in self.camera.rig] if self.layout.staged else [""]

    def mistake(self, key: Key, message: str) -> InputError:
        """An error that names the file and line where `key` was written."""
        return self._document.mistake(key, message)
