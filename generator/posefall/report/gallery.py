"""A frame as layers that the page can switch: picture, depth, stereo, masks, cuboids and names."""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from ..dataset.coverage import owners_of
from ..dataset.reader import Dataset, Frame
from ..errors import InputError
from ..geometry.camera import NEAR_M
from ..geometry.poses import transform
from ..models.model import cuboid_edges
from .charts import data_uri, depth_picture
from .overlay import object_color, tinted_masks

_LONGEST_PX = 720


@dataclass(frozen=True)
class Mark:
    name: str
    color: str
    cuboid: str  # an SVG path, in the frame's pixels
    x: float
    y: float


@dataclass
class Card:
    caption: str
    width: int
    height: int
    layers: dict[str, str] = field(default_factory=dict)  # data URIs; only `picture` is always there
    marks: list[Mark] = field(default_factory=list)


def make_card(dataset: Dataset, frame: Frame) -> Card:
    camera = frame.camera
    zoom = min(_LONGEST_PX / max(camera.width, camera.height), 1)
    size = (max(round(camera.width * zoom), 1), max(round(camera.height * zoom), 1))
    picture = Image.fromarray(frame.rgb()).resize(size, Image.Resampling.LANCZOS)
    card = Card(
        frame.rgb_path.relative_to(dataset.root).as_posix(), camera.width, camera.height, marks=_marks(dataset, frame)
    )
    card.layers["picture"] = data_uri(picture, "jpeg")
    # Real datasets lack this or that, and then the layer is left out.
    with suppress(InputError):
        card.layers["masks"] = data_uri(_masks(frame, owners_of(frame, dataset.models), size), "png")
    with suppress(InputError):
        shown = depth_picture(frame.depth_m())
        card.layers["depth"] = data_uri(shown.resize(size, Image.Resampling.NEAREST), "jpeg")
    with suppress(InputError):
        others = (
            dataset.read_chunk(frame.split, frame.files.chunk, dataset.cameras[1], False) if dataset.cameras[1:] else []
        )
        for other in (other for other in others if other.image_id == frame.image_id):
            right = Image.fromarray(other.rgb()).resize(size, Image.Resampling.LANCZOS).convert("L")
            card.layers["stereo"] = data_uri(Image.merge("RGB", (picture.convert("L"), right, right)), "jpeg")
    return card


def _masks(frame: Frame, owners: np.ndarray, size: tuple[int, int]) -> Image.Image:
    owners = np.asarray(Image.fromarray(owners.astype(np.int32)).resize(size, Image.Resampling.NEAREST))
    return tinted_masks(owners, [one.obj_id for one in frame.instances])


def _marks(dataset: Dataset, frame: Frame) -> list[Mark]:
    marks = []
    for instance in frame.instances:
        model = dataset.models.get(instance.obj_id)
        if model is None or (instance.info or {}).get("visib_fract") == 0:
            continue
        bounds_m = model.bounds_m if model.has_bounds else np.zeros((2, 3))
        corners = transform(instance.camera_from_model, cuboid_edges(bounds_m).reshape(-1, 3))
        if corners[:, 2].min() > NEAR_M:
            pixels = frame.camera.project(corners) + 0.5
            path = "".join("M{:.1f} {:.1f}L{:.1f} {:.1f}".format(*ends) for ends in pixels.reshape(-1, 4))
            color = "#{:02x}{:02x}{:02x}".format(*object_color(instance.obj_id))
            marks.append(Mark(model.name, color, path, *pixels.mean(axis=0).round(1).tolist()))
    return marks
