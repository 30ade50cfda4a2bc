"""The recipe as a whole. Lengths are metres and angles are degrees."""

import math
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PrivateAttr, model_validator

from ..errors import InputError
from .cameras import CameraSpec
from .document import Node
from .objects import Distractors, ObjectEntry
from .scenery import Background, Layout, Lights
from .section import AnyCase, Key, KeyProblem, OneOrMany, Real, Section, Whole

MOST_VIEWS = 10_000

Fraction = Annotated[Real, Field(ge=0, le=1)]
Quality = Literal["draft", "standard", "reference"]


class Splits(Section):
    """Shares of the scenes. `train` takes what the others leave."""

    train: Fraction | None = None
    val: Fraction = 0
    test: Fraction = 0

    @model_validator(mode="after")
    def _add_up(self) -> Self:
        total = (self.train or 0) + self.val + self.test
        if total > 1 + 1e-6 or (self.train is not None and total < 1 - 1e-6):
            raise ValueError(f"the shares add up to {total:g}; make them add up to 1")
        return self

    def counts(self, scenes: int) -> dict[str, int]:
        # The nudge keeps 100 x 0.29 from rounding down to 28.
        val, test = (math.floor(scenes * share + 1e-9) for share in (self.val, self.test))
        counts = {"train": scenes - val - test, "val": val, "test": test}
        return {split: count for split, count in counts.items() if count}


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


class Output(Section):
    formats: Annotated[tuple[Annotated[Literal["bop", "coco"], AnyCase], ...], OneOrMany] = ("bop", "coco")
    image: Annotated[Literal["jpg", "png"], AnyCase] = "jpg"
    boxes: Annotated[Literal["visible", "whole"], AnyCase] = "visible"
    min_visibility: Fraction = 0.1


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

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.view_count > MOST_VIEWS:
            raise KeyProblem(("layout", "capture"), f"gives more than {MOST_VIEWS} views; lower the rate")
        if any(background.kind != "photo" for background in self.background):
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
        """Views in each scene: `views`, unless falling capture sets them."""
        falling = self.layout.capture.falling
        return falling.views if falling else self.views

    def mistake(self, key: Key, message: str) -> InputError:
        """An error that names the file and line where `key` was written."""
        return self._document.mistake(key, message)
