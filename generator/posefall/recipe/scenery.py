"""The `layout`, `background` and `lights` sections."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from .. import bundle
from .distributions import Between, Distribution, uniform
from .objects import MOST_INSTANCES, Container, Share
from .section import LIST, TEXT, AnyCase, KeyProblem, Names, Numbers, Paths, Real, Section, Whole

Strength = Annotated[Distribution, Between(0, 1000)]
Length = Annotated[Distribution, Between(0.001, 100)]
Turn = Annotated[Distribution, Between(-360, 360)]


class Spawn(Section):
    """The cylinder in which objects' centres start. Where they do not fit it grows upward, or outward for
    `upright`"""

    radius: Annotated[Distribution, Between(0, 100)] | None = None
    """By default fitted to the objects, or to the container"""
    height: Annotated[Distribution, Between(0, 100)] | None = None
    """By default fitted"""


class Falling(Section):
    rate: Annotated[Real, Field(ge=0.1, le=1000)] = 10
    """Views a second"""
    seconds: Annotated[Real, Field(gt=0, le=60)] = 2
    """From the start of the fall"""

    @property
    def views(self) -> int:
        return max(round(self.rate * self.seconds), 1)


class Capture(Section):
    """`settled`, or `falling`, which sets `views` and gives each view its own moment"""

    short_forms = ({"enum": ["settled", "falling"]},)

    falling: Falling | None = None
    """Pictures of the fall"""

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
        **dict.fromkeys(("capture", "container"), ("drop",)),
        "per_object": ("single",),
        **dict.fromkeys(("dataset", "split", "scenes", "images"), ("replay",)),
    }

    kind: Annotated[Literal["drop", "upright", "scatter", "single", "replay"], AnyCase] = "drop"
    """`drop`: physics. `upright`: standing, turned at random. `scatter`: in mid-air. `single`:
    [crops](formats.md#crops) of one object. `replay`: [a real dataset's poses](papers.md#the-viewpoint-paper)"""
    count: Annotated[Distribution | Literal["all"], Between(0, MOST_INSTANCES, whole=True, word="all")] = uniform(2, 10)
    """Objects drawn with replacement; `all` places each once"""
    mix: Annotated[Literal["any", "same"], AnyCase] = "any"
    """`same` gives each scene one kind of object, in turn"""
    spawn: Spawn = Spawn()
    capture: Capture = Capture()
    container: Container | None = None
    per_object: Annotated[Whole, Field(ge=1, le=100_000_000)] = 10_000
    """Crops of each object, all splits together"""
    dataset: Path | None = None
    """A dataset in BOP's or YCB-Video's layout"""
    split: str | None = None
    """By default `test`, or else the first. It may be named with its type, as in `test_primesense`"""
    scenes: Numbers | None = None
    """Scene ids; by default all"""
    images: Numbers | None = None
    """Image ids; by default all"""

    @model_validator(mode="after")
    def _has_source(self) -> Self:
        if self.kind == "replay" and self.dataset is None:
            raise KeyProblem(("dataset",), "is required for replay; name the folder of a BOP dataset with poses")
        return self

    @property
    def staged(self) -> bool:
        """Whether the recipe's own scenes, views, cameras and distractors make up the pictures."""
        return self.kind not in ("single", "replay")


class Background(Section):
    short_forms = ({"enum": ["room", "ground", "photo", "blend"]},)
    alternatives = (("path", "dataset"),)
    only_for: ClassVar = {
        "path": ("photo", "blend"),
        **dict.fromkeys(("dataset", "split", "scenes"), ("photo",)),
        **dict.fromkeys(("locations", "light"), ("blend",)),
        **dict.fromkeys(("size", "height"), ("room",)),
        **dict.fromkeys(("textures", "tile", "roughness"), ("room", "ground")),
    }

    kind: Annotated[Literal["room", "ground", "photo", "blend"], AnyCase] = "room"
    """`room`: a floor and four walls, open above. `ground`: a floor to the horizon. `photo`: a photograph behind
    the objects, another in each view, with no floor and a depth of 0. `blend`: [a scene made in
    Blender](environments.md)"""
    path: Paths = ()
    """Photographs or .blend files; by default the bundled ones"""
    dataset: Path | None = None
    """In place of `path`, an annotated dataset's pictures, [with its objects
    covered](papers.md#the-viewpoint-paper)"""
    split: str | None = None
    """Of that dataset, as for `layout.split`"""
    scenes: Numbers | None = None
    """Of that dataset; by default all"""
    locations: Names | None = None
    """Which of its Empties to use; by default all"""
    light: Annotated[Distribution, Between(0.001, 1000)] = uniform(0.4, 0.8)
    """The strength of the file's own light at the location"""
    textures: Paths = ()
    """Pictures for floor and walls, in place of generated ones. Colour, normal and roughness maps are grouped by
    Poly Haven's and ambientCG's names"""
    tile: Length | None = None
    """The width that one texture covers; by default fitted"""
    roughness: Share | None = None
    """By default the texture's"""
    size: Length | None = None
    """The room's width; by default fitted. It grows if it must, so that no camera or object is outside it"""
    height: Length | None = None
    """Likewise"""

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
    """An environment map. `null` turns it off"""

    short_forms = (TEXT, LIST)

    path: Paths = ()
    """.hdr or .exr files, in place of Blender's eight. Each is scaled to the same brightness and loses half its
    colour cast"""
    strength: Strength = uniform(0.25, 0.7)
    """On a level floor"""
    rotation: Turn = uniform(0, 360)
    """About the vertical"""

    @classmethod
    def _expanded(cls, written: Any) -> Any:
        return {"path": written} if isinstance(written, str | Path | list) else written


class Lamps(Section):
    """Round lamps. `null` turns them off"""

    count: Annotated[Distribution, Between(0, 32, whole=True)] = uniform(1, 3)
    """In each scene"""
    kelvin: Annotated[Distribution, Between(1700, 25000)] = uniform(3000, 7500)
    """6500 is white"""
    strength: Strength = uniform(0.4, 1.0)
    """Shared among the lamps"""
    azimuth: Turn = uniform(0, 360)
    """About the origin"""
    elevation: Annotated[Distribution, Between(1, 90)] = uniform(25, 80)
    """Above the floor"""
    distance: Length | None = None
    """By default fitted. A lamp stays inside the room"""
    angle: Annotated[Distribution, Between(0, 60)] = uniform(2, 20)
    """How wide a lamp looks from the origin; 0 gives hard shadows"""


class Ceiling(Section):
    """A square white panel that shines down on the scene."""

    strength: Strength = uniform(0.2, 0.6)
    """On the floor under it"""
    size: Length = uniform(2)
    """Its side"""
    height: Length = uniform(3)
    """Above the floor"""


class Lights(Section):
    hdri: Hdri | None = Hdri()
    lamps: Lamps | None = Lamps()
    ceiling: Ceiling | None = None
    ambient: Strength = uniform(0)
    """Even light from all directions"""
    exposure: Annotated[Distribution, Between(-20, 20)] = uniform(-0.5, 0.5)
    """Stops, for each view"""
