"""The `objects` and `distractors` sections."""

from pathlib import Path
from typing import Annotated, Any, Literal

from PIL import ImageColor
from pydantic import BeforeValidator, Field

from ..geometry.poses import AXES
from .distributions import Between, Distribution, uniform
from .section import AnyCase, OneOrMany, Paths, Real, Section, Vector, Whole, suggestion

MOST_INSTANCES = 1000

Share = Annotated[Distribution, Between(0, 1)]
Count = Annotated[Distribution, Between(0, MOST_INSTANCES, whole=True)]
ObjectId = Annotated[Whole, Field(ge=1, le=999_999)]
Unit = Annotated[Literal["m", "cm", "mm", "in"], AnyCase]

NAMED_MATERIALS: dict[str, dict[str, Any]] = {
    "steel": {"color": {"grey": [0.68, 0.8]}, "metallic": 1, "roughness": [0.2, 0.45]},
    "aluminium": {"color": {"grey": [0.88, 0.95]}, "metallic": 1, "roughness": [0.3, 0.55]},
    "chrome": {"color": {"grey": [0.8, 0.88]}, "metallic": 1, "roughness": [0.03, 0.1]},
    "brass": {"color": [0.93, 0.82, 0.52], "metallic": 1, "roughness": [0.2, 0.4]},
    "copper": {"color": [0.96, 0.74, 0.62], "metallic": 1, "roughness": [0.2, 0.4]},
    "glass": {"color": {"grey": [0.97, 1]}, "transmission": 1, "roughness": [0, 0.05]},
    "plastic": {"color": "random", "roughness": [0.3, 0.6]},
    "black plastic": {"color": {"grey": [0.12, 0.2]}, "roughness": [0.3, 0.6]},
    "white plastic": {"color": {"grey": [0.85, 0.93]}, "roughness": [0.3, 0.6]},
    "rubber": {"color": {"grey": [0.12, 0.22]}, "roughness": [0.8, 0.95]},
}


class Color(Section):
    """In sRGB from 0 to 1: a fixed colour, a grey, or hue, saturation and value."""

    alternatives = tuple(("rgb", "grey", key) for key in ("hue", "saturation", "value"))

    rgb: tuple[Share, Share, Share] | None = None
    grey: Share | None = None
    hue: Annotated[Distribution, Between(-360, 360)] = uniform(0, 360)
    saturation: Share = uniform(0, 0.9)
    value: Share = uniform(0.2, 0.95)

    @classmethod
    def _expanded(cls, written: Any) -> Any:
        if isinstance(written, list):
            return {"rgb": written}
        if isinstance(written, str):
            return {} if written.lower() == "random" else {"rgb": [v / 255 for v in ImageColor.getrgb(written)[:3]]}
        return written


class MaterialSpec(Section):
    """Drawn anew for each instance. What is left out stays as the file has it."""

    color: Color | None = None
    roughness: Share | None = None
    metallic: Share | None = None
    transmission: Share | None = None
    specular: Share | None = None

    @classmethod
    def _expanded(cls, written: Any) -> Any:
        if not isinstance(written, str):
            return written
        name = written.lower().replace("_", " ").replace("aluminum", "aluminium")
        if name not in NAMED_MATERIALS:
            raise ValueError(f"there is no material `{written}`; {suggestion(name, NAMED_MATERIALS)}")
        return {"metallic": 0, "transmission": 0, **NAMED_MATERIALS[name]}


class Origin(Section):
    """x_model = rotate(x_file) + translate, turning about x, then y, then z."""

    translate: Vector = (0, 0, 0)
    rotate: Vector = (0, 0, 0)


def _axis(written: Any) -> Any:
    if isinstance(written, str):
        if written.lower() not in AXES:
            raise ValueError("must be x, y, z or a vector such as [1, 1, 0]")
        return AXES[written.lower()]
    if written == [0, 0, 0]:
        raise ValueError("must not be zero")
    return written


class SymmetryAxis(Section):
    """A rotation about an axis through the centre of the model's box."""

    axis: Annotated[tuple[Real, Real, Real], BeforeValidator(_axis)]
    order: Annotated[Annotated[Whole, Field(ge=2, le=360)] | Literal["continuous"], AnyCase]


class MeshFiles(Section):
    path: Paths = Field(min_length=1)
    unit: Unit | None = None
    up: Annotated[Literal["x", "y", "z", "-x", "-y", "-z"], AnyCase] | None = None
    material: MaterialSpec = MaterialSpec()


class ObjectEntry(MeshFiles):
    ids: Annotated[tuple[ObjectId, ...], OneOrMany, Field(min_length=1)] | None = None
    id: ObjectId | None = None
    name: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    count: Count | None = None
    origin: Annotated[Literal["center", "file"] | Origin, AnyCase] | None = None
    symmetry: Annotated[
        Literal["auto", "none"] | tuple[SymmetryAxis, ...],
        BeforeValidator(lambda written: [written] if isinstance(written, dict) else written),
        AnyCase,
    ] = "auto"

    @classmethod
    def _expanded(cls, written: Any) -> Any:
        return {"path": written} if isinstance(written, str | Path) else written


class Distractors(MeshFiles):
    """Unlabelled clutter: generated shapes, or the meshes at `path`."""

    path: Paths = ()
    count: Count = uniform(0, 6)
