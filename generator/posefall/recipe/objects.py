"""The `objects` and `distractors` sections."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from PIL import ImageColor
from pydantic import BeforeValidator, Field, model_validator

from ..geometry.poses import AXES
from .distributions import Between, Distribution, uniform
from .labels import MOST_KEYPOINTS
from .section import LIST, TEXT, AnyCase, OneOrMany, Paths, Real, Section, Vector, Whole, suggestion

MOST_INSTANCES = 1000

Share = Annotated[Distribution, Between(0, 1)]
Count = Annotated[Distribution, Between(0, MOST_INSTANCES, whole=True)]
ObjectId = Annotated[Whole, Field(ge=1, le=999_999)]
Side = Annotated[Real, Field(ge=0.002, le=8)]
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
    """Replaces the file's colours and textures. In sRGB from 0 to 1; also `[r, g, b]`, `"#c03020"` or `random`"""

    short_forms = (TEXT, LIST)
    alternatives = tuple(("rgb", "grey", key) for key in ("hue", "saturation", "value"))

    rgb: tuple[Share, Share, Share] | None = None
    """Red, green and blue"""
    grey: Share | None = None
    """In place of `rgb`"""
    hue: Annotated[Distribution, Between(-360, 360)] = uniform(0, 360)
    """In degrees. With `saturation` and `value`, in place of `rgb`"""
    saturation: Share = uniform(0, 0.9)
    """From 0 to 1"""
    value: Share = uniform(0.2, 0.95)
    """From 0 to 1"""

    @classmethod
    def _expanded(cls, written: Any) -> Any:
        if isinstance(written, list):
            return {"rgb": written}
        if isinstance(written, str):
            return {} if written.lower() == "random" else {"rgb": [v / 255 for v in ImageColor.getrgb(written)[:3]]}
        return written


class MaterialSpec(Section):
    """Drawn for each instance; what is left out stays as the file has it. Or one of `steel`, `aluminium`,
    `chrome`, `brass`, `copper`, `glass`, `plastic`, `black plastic`, `white plastic` and `rubber`"""

    short_forms = ({"enum": list(NAMED_MATERIALS)},)

    color: Color | None = None
    roughness: Share | None = None
    """By default the file's, or else `[0.35, 0.7]`"""
    metallic: Share | None = None
    """From 0 to 1"""
    transmission: Share | None = None
    """1 is glass"""
    specular: Share | None = None
    """The sheen of a non-metal; 0.5, as most have"""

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
    """Metres, after turning"""
    rotate: Vector = (0, 0, 0)
    """About x, then y, then z"""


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

    axis: Annotated[tuple[Real, Real, Real], BeforeValidator(_axis, Vector | Literal["x", "y", "z"])]
    """`x`, `y`, `z` or a vector"""
    order: Annotated[Annotated[Whole, Field(ge=2, le=360)] | Literal["continuous"], AnyCase]
    """How many times it fits in a turn, or `continuous`"""


class MeshFiles(Section):
    path: Paths = Field(min_length=1)
    """OBJ, PLY, STL, glTF, STEP, FBX, USD or .blend; see [parts](parts.md). One file is one object"""
    unit: Unit | None = None
    """`m`, `cm`, `mm` or `in`. By default the format's, or else inferred from the size"""
    up: Annotated[Literal["x", "y", "z", "-x", "-y", "-z"], AnyCase] | None = None
    """The axis that is up, for `upright` and for viewpoints: `x`, `y`, `z`, `-x`, `-y` or `-z`. By default the
    format's, or else `z`"""
    material: MaterialSpec = MaterialSpec()
    simplify: bool = True
    """Whether a mesh of over 300,000 triangles is reduced to 150,000"""


class ObjectEntry(MeshFiles):
    short_forms = (TEXT,)

    ids: Annotated[tuple[ObjectId, ...], OneOrMany, Field(min_length=1)] | None = None
    """Which objects of a BOP models folder to take"""
    id: ObjectId | None = None
    """By default from 1, in the order of entries and then of sorted paths, skipping ids that are taken"""
    name: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    """By default the file's stem, or its folder's name where stems collide"""
    count: Count | None = None
    """Instances of each of this entry's objects in a scene, in place of a share of `layout.count`"""
    origin: Annotated[Literal["center", "file"] | Origin, AnyCase] | None = None
    """`center` of the bounding box, by default; `file`, the default for a BOP folder; or a frame of your own"""
    symmetry: Annotated[
        Literal["auto", "none"] | tuple[SymmetryAxis, ...],
        BeforeValidator(lambda written: [written] if isinstance(written, dict) else written),
        AnyCase,
    ] = "auto"
    """`auto` takes a BOP folder's, and otherwise [searches](parts.md#symmetries); `none`; or a list of axes
    through the centre of the box"""
    keypoints: Annotated[tuple[Vector, ...], Field(min_length=1, max_length=MOST_KEYPOINTS)] | None = None
    """Points in the file's own coordinates and unit. They turn `labels.keypoints` on"""

    @classmethod
    def _expanded(cls, written: Any) -> Any:
        return {"path": written} if isinstance(written, str | Path) else written


class Container(MeshFiles):
    """A bin at the origin, which objects are dropped into. It is not labelled"""

    short_forms = (TEXT, LIST)
    alternatives = (("size", "path"),)

    path: Paths = ()
    """A mesh, which is stood upright"""
    size: tuple[Side, Side, Side] | None = None
    """The inner size of a plain bin, in place of `path`"""

    @classmethod
    def _expanded(cls, written: Any) -> Any:
        if isinstance(written, list):
            return {"size": written}
        return {"path": written} if isinstance(written, str | Path) else written

    @model_validator(mode="after")
    def _is_something(self) -> Self:
        if not self.path and not self.size:
            raise ValueError("needs a `size` or a `path`; add one")
        return self


class Distractors(MeshFiles):
    """Unlabelled clutter, which hides labelled objects. `null` turns it off"""

    path: Paths = ()
    """Meshes, in place of generated shapes. Any that is also a labelled object is left out"""
    count: Count = uniform(0, 6)
    """In each scene"""
