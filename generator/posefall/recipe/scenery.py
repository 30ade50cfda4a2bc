"""The `layout`, `background` and `lights` sections."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from .. import bundle
from .distributions import Between, Distribution, uniform
from .objects import MOST_INSTANCES, Share
from .section import AnyCase, KeyProblem, Names, Numbers, Paths, Real, Section, Whole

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
    only_for: ClassVar = {
        **dict.fromkeys(("count", "mix", "spawn"), ("drop", "upright", "scatter")),
        "capture": ("drop",),
        "per_object": ("single",),
        **dict.fromkeys(("dataset", "split", "scenes", "images"), ("replay",)),
    }

    kind: Annotated[Literal["drop", "upright", "scatter", "single", "replay"], AnyCase] = "drop"
    count: Annotated[Distribution | Literal["all"], Between(0, MOST_INSTANCES, whole=True, word="all")] = uniform(2, 10)
    mix: Annotated[Literal["any", "same"], AnyCase] = "any"
    spawn: Spawn = Spawn()
    capture: Capture = Capture()
    per_object: Annotated[Whole, Field(ge=1, le=100_000_000)] = 10_000
    dataset: Path | None = None
    split: str | None = None
    scenes: Numbers | None = None
    images: Numbers | None = None

    @model_validator(mode="after")
    def _has_source(self) -> Self:
        if self.kind == "replay" and self.dataset is None:
            raise KeyProblem(("kind",), "replay needs `dataset`, the folder of a BOP dataset with poses")
        return self

    @property
    def staged(self) -> bool:
        """Whether the recipe's own scenes, views, cameras and distractors make up the pictures."""
        return self.kind not in ("single", "replay")


class Background(Section):
    alternatives = (("path", "dataset"),)
    only_for: ClassVar = {
        "path": ("photo", "blend"),
        **dict.fromkeys(("dataset", "split", "scenes"), ("photo",)),
        **dict.fromkeys(("locations", "light"), ("blend",)),
        **dict.fromkeys(("size", "height"), ("room",)),
        **dict.fromkeys(("textures", "tile", "roughness"), ("room", "ground")),
    }

    kind: Annotated[Literal["room", "ground", "photo", "blend"], AnyCase] = "room"
    path: Paths = ()
    dataset: Path | None = None
    split: str | None = None
    scenes: Numbers | None = None
    locations: Names | None = None
    light: Annotated[Distribution, Between(0.001, 1000)] = uniform(0.4, 0.8)
    textures: Paths = ()
    tile: Length | None = None
    roughness: Share | None = None
    size: Length | None = None
    height: Length | None = None

    @classmethod
    def _expanded(cls, written: Any) -> Any:
        return {"kind": written} if isinstance(written, str) else written

    @model_validator(mode="after")
    def _has_source(self) -> Self:
        for key in ("split", "scenes"):
            if getattr(self, key) is not None and self.dataset is None:
                raise KeyProblem((key,), "picks from a `dataset`; add one, or remove this")
        return self

    @property
    def files(self) -> tuple[Path, ...]:
        """`path`, or the bundled pictures or environments where the recipe names none."""
        bundled = {"photo": (bundle.BACKGROUNDS,), "blend": (bundle.ENVIRONMENTS,)}
        return self.path if self.path or self.dataset else bundled.get(self.kind, ())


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
