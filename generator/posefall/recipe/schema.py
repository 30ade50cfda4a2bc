"""The recipe as a whole. Lengths are metres and angles are degrees."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PrivateAttr, model_validator

from ..errors import InputError
from ..geometry.camera import is_rectified
from .cameras import CameraSpec
from .document import Node
from .labels import Labels
from .objects import Distractors, ObjectEntry
from .scenery import Background, Layout, Lights
from .section import AnyCase, Key, KeyProblem, OneOrMany, Real, Section, Whole
from .sensor import Sensor
from .splits import Fraction, Splits

MOST_VIEWS = 10_000

Quality = Literal["draft", "standard", "reference"]
Format = Annotated[Literal["bop", "coco", "yolo", "webdataset", "fat", "ycbv", "crops"], AnyCase]

# Crops have no floor, so their cameras may be anywhere.
_DEFAULTS_FOR_SINGLE = {
    "background": "photo",
    "camera": {"sphere": {"elevation": [-90, 90], "roll": [-180, 180]}},
    "output": {"formats": ["crops"]},
}


class Renderer(Section):
    alternatives = (("quality", "samples"),)

    engine: Annotated[Literal["cycles", "eevee"], AnyCase] = "cycles"
    """`cycles`, or `eevee` for low realism"""
    quality: Annotated[Quality, AnyCase] = "standard"
    """`draft`, `standard` or `reference`; see [speed](speed.md)"""
    samples: Annotated[Whole, Field(ge=1, le=65536)] | None = None
    """In place of `quality`: plain rendering with so many samples, denoised under Cycles"""
    device: Annotated[Literal["auto", "cpu", "gpu"], AnyCase] = "auto"
    """For Cycles: `auto` takes a GPU where there is one; `cpu`; `gpu`"""


class Crop(Section):
    """For `layout.kind: single`"""

    size: Annotated[Whole, Field(ge=16, le=512)] = 128
    """A crop's side in pixels"""
    padding: Annotated[Real, Field(ge=0, le=2)] = 0.1
    """Its margin on each side, as a share of the object's longer side"""


class Output(Section):
    formats: Annotated[tuple[Format, ...], OneOrMany] = ("bop", "coco")
    """The BOP tree is always written; `coco` adds one file per split, and [the others](formats.md) a folder each.
    With `layout.kind: single` it is `[crops]`"""
    image: Annotated[Literal["jpg", "png"], AnyCase] = "jpg"
    """`jpg`, at quality 95 without chroma subsampling, or `png`"""
    boxes: Annotated[Literal["visible", "whole"], AnyCase] = "visible"
    """What `bbox` bounds in `coco/`, and a box in `yolo/`: the `visible` or the `whole` mask"""
    min_visibility: Fraction = 0.1
    """Below it an instance is `iscrowd` in `coco/`, and left out of `yolo/`"""
    masks: Annotated[Literal["rle", "polygons", "both"], AnyCase] = "rle"
    """In `coco/`: `rle`; `polygons`, for readers that take nothing else; `both` adds the whole masks to `rle`"""
    task: Annotated[Literal["detect", "segment", "pose"], AnyCase] = "detect"
    """What `yolo/` is for: `detect`, `segment` or `pose`"""
    crop: Crop = Crop()


def _with_defaults(written: Any, defaults: Any) -> Any:
    if not isinstance(written, dict) or not isinstance(defaults, dict) or written.get("pose"):
        return written
    return defaults | {key: _with_defaults(value, defaults.get(key)) for key, value in written.items()}


class Recipe(Section):
    seed: Annotated[Whole, Field(ge=0, lt=2**63)] = 0
    """A scene follows from the seed, its split and its number. More scenes, or another renderer, change none"""
    scenes: Annotated[Whole, Field(ge=1, le=1_000_000)] = 40
    """Arrangements of objects, all splits together"""
    views: Annotated[Whole, Field(ge=1, le=MOST_VIEWS)] = 25
    """Camera positions per scene; a stereo pair is one view"""
    splits: Splits = Splits(train=0.9, val=0.1)
    objects: Annotated[tuple[ObjectEntry, ...], OneOrMany, Field(min_length=1)]
    """The labelled objects, and the only key that is required. An entry may be only its path"""
    distractors: Distractors | None = Distractors()
    layout: Layout = Layout()
    """How the objects are arranged"""
    background: Annotated[tuple[Background, ...], OneOrMany, Field(min_length=1)] = (Background(),)
    """Scenes take the entries, and the locations of a `blend`, in turn"""
    lights: Lights = Lights()
    """A `strength` of 1 makes a white surface at the origin come out white, whatever the size of the scene"""
    camera: CameraSpec = CameraSpec()
    """The lens, and where it is"""
    sensor: Sensor = Sensor()
    renderer: Renderer = Renderer()
    """What draws the pictures. Labels do not depend on it"""
    labels: Labels = Labels()
    """What is written beside poses, depth, masks and boxes"""
    output: Output = Output()
    """The files"""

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
        for key in ("stereo", "pose", "rig"):
            if getattr(self.camera, key):
                raise KeyProblem(("camera", key), "does not go with `layout.kind: single`; remove it")
        for key in ("normals", "coordinates", "disparity", "keypoints"):
            if getattr(self.labels, key):
                raise KeyProblem(("labels", key), "is not written for crops; remove it")
        if self.sensor.depth:
            raise KeyProblem(("sensor", "depth"), "is not written for crops; remove it")
        return self

    @model_validator(mode="after")
    def _suits_the_cameras(self) -> Self:
        members, pair = (self.camera.members, self.camera.stereo_pair) if self.layout.staged else ([], [])
        if any(member.camera.distortion for member in members) and (named := {"fat", "ycbv"} & {*self.output.formats}):
            raise KeyProblem(("output", "formats"), f"`{min(named)}` has no place for a lens's distortion; remove one")
        if self.labels.disparity and not (pair and is_rectified(*pair)):
            raise KeyProblem(
                ("labels", "disparity"), "needs a rectified stereo pair; add `camera.stereo`, or remove it"
            )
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
    def has_keypoints(self) -> bool:
        return self.layout.kind != "single" and bool(
            self.labels.keypoints or any(one.keypoints for one in self.objects)
        )

    @property
    def camera_names(self) -> list[str]:
        return [member.name for member in self.camera.members] if self.layout.staged else [""]

    def mistake(self, key: Key, message: str) -> InputError:
        """An error that names the file and line where `key` was written."""
        return self._document.mistake(key, message)


@contextmanager
def blamed_on(recipe: Recipe, *key: str | int) -> Iterator[None]:
    """Adds the recipe's file, line and key to what goes wrong with a file that it names."""
    try:
        yield
    except InputError as error:
        raise recipe.mistake(key, str(error)) from error
