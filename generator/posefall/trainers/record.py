"""run.json: what a run was asked for, what its network is made of, and how the training went."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from ..geometry.camera import Camera
from ..recipe.labels import ViewpointSpec

FORMAT, FORMAT_VERSION = "posefall-run", 1
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Settings(Part):
    """A run is continued only with the same settings."""

    model: Literal["detector", "viewpoint", "posecnn"]
    preset: Literal["fast", "paper"] = "fast"
    head: Literal["centres", "coordinates"] | None = None  # these two are PoseCNN's
    loss: Literal["pose", "shape"] | None = None
    objects: list[int] | None = None
    split: str = "train"
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    backbone: str | None = None
    minutes: Positive | None = None
    images: Annotated[int, Field(gt=0)] | None = None


class BackboneSpec(Part):
    architecture: str  # one of timm's
    mean: tuple[float, float, float]
    std: tuple[Positive, Positive, Positive]
    started_from: str  # in words


class Inputs(Part):
    """What a network is shown."""

    size_px: Annotated[int, Field(ge=32, le=2048)]  # of a crop, or of a training window
    camera: Camera | None = None  # of the pictures that it trained on, if they were whole
    zoom: Positive = 1  # at which it saw them
    bins: ViewpointSpec = ViewpointSpec()


class Progress(Part):
    share: float = 0
    images: int = 0
    seconds: float = 0
    stepping_seconds: float = 0  # without start-up, validation and checkpoints
    loading_seconds: float = 0  # of those, waiting for a batch
    device: str = ""
    validation: dict[str, Any] = {}


class Record(Part):
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    posefall: str
    settings: Settings
    dataset: str  # a digest
    objects: Annotated[list[int], Field(min_length=1)]
    backbone: BackboneSpec
    inputs: Inputs
    progress: Progress = Progress()
