"""The `layout`, `background` and `lights` sections."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from .distributions import Between, Distribution, uniform
from .objects import MOST_INSTANCES, Share
from .section import AnyCase, KeyProblem, Paths, Real, Section

Strength = Annotated[Distribution, Between(0, 1000)]
Length = Annotated[Distribution, Between(0.001, 100)]
Turn = Annotated[Distribution, Between(-360, 360)]


class Spawn(Section):
    """The cylinder in which objects' centres start. What is left out is fitted to the objects."""

    radius: Annotated[Distribution, Between(0, 100)] | None = None
    height: Annotated[Distribution, Between(0, 100)] | None = None


class Falling(Section):
    rate: Annotated[Real, Field(ge=0.1, le=1000)] = 10
    seconds: Annotated[Real, Field(gt=0, le=60)] = 2

    @property
    def views(self) -> int:
        return max(round(self.rate * self.seconds), 1)


class Capture(Section):
    falling: Falling | None = None

    @classmethod
    def _expanded(cls, written: Any) -> Any:
        if not isinstance(written, str):
            return written
        if written.lower() not in ("settled", "falling"):
            raise ValueError("must be settled, falling or {falling: {rate, seconds}}")
        return {"falling": {}} if written.lower() == "falling" else {}


class Layout(Section):
    only_for: ClassVar = {"capture": ("drop",)}

    kind: Annotated[Literal["drop", "upright", "scatter"], AnyCase] = "drop"
    count: Annotated[Distribution | Literal["all"], Between(0, MOST_INSTANCES, whole=True, word="all")] = uniform(2, 10)
    mix: Annotated[Literal["any", "same"], AnyCase] = "any"
    spawn: Spawn = Spawn()
    capture: Capture = Capture()


class Background(Section):
    only_for: ClassVar = {
        "path": ("photo",),
        "size": ("room",),
        "height": ("room",),
        "textures": ("room", "ground"),
        "tile": ("room", "ground"),
        "roughness": ("room", "ground"),
    }

    kind: Annotated[Literal["room", "ground", "photo"], AnyCase] = "room"
    path: Paths = ()
    textures: Paths = ()
    tile: Length | None = None
    roughness: Share | None = None
    size: Length | None = None
    height: Length | None = None

    @classmethod
    def _expanded(cls, written: Any) -> Any:
        return {"kind": written} if isinstance(written, str) else written

    @model_validator(mode="after")
    def _has_photos(self) -> Self:
        if self.kind == "photo" and not self.path:
            raise KeyProblem(("kind",), "a photo background needs `path`, a folder of photographs")
        return self


class Hdri(Section):
    path: Paths = ()
    strength: Strength = uniform(0.25, 0.7)
    rotation: Turn = uniform(0, 360)

    @classmethod
    def _expanded(cls, written: Any) -> Any:
        return {"path": written} if isinstance(written, Path | list) else written


class Lamps(Section):
    count: Annotated[Distribution, Between(0, 32, whole=True)] = uniform(1, 3)
    kelvin: Annotated[Distribution, Between(1700, 25000)] = uniform(3000, 7500)
    strength: Strength = uniform(0.4, 1.0)
    azimuth: Turn = uniform(0, 360)
    elevation: Annotated[Distribution, Between(1, 90)] = uniform(25, 80)
    distance: Length | None = None
    angle: Annotated[Distribution, Between(0, 60)] = uniform(2, 20)


class Ceiling(Section):
    """A square white panel that shines down on the scene."""

    strength: Strength = uniform(0.2, 0.6)
    size: Length = uniform(2)
    height: Length = uniform(3)


class Lights(Section):
    hdri: Hdri | None = Hdri()
    lamps: Lamps | None = Lamps()
    ceiling: Ceiling | None = None
    ambient: Strength = uniform(0)
    exposure: Annotated[Distribution, Between(-20, 20)] = uniform(-0.5, 0.5)
