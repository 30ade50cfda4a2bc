"""A frame as layers that the page can switch: picture, depth, stereo, masks, cuboids and names."""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from PIL import Image
from scipy.ndimage import grey_erosion

from ..dataset.coverage import owners_of
from ..dataset.reader import Dataset, Frame
from ..errors import InputError
from ..geometry.camera import NEAR_M
from ..geometry.poses import transform
from .charts import data_uri, ramp
from .overlay import object_color

_LONGEST_PX = 720
# Corner k of a box is at its upper end along each axis whose bit k has set.
_CORNERS = np.array([[k >> axis & 1 for axis in range(3)] for k in range(8)])
_EDGES = [(k, k | 1 << axis) for k in range(8) for axis in range(3) if not k >> axis & 1]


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
        depth_m = frame.depth_m()
        near_m, far_m = np.quantile(depth_m[depth_m > 0], (0.01, 0.95)) if depth_m.any() else (0, 1)
        shown = ramp((far_m - depth_m) / max(far_m - near_m, 1e-3), depth_m > 0)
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
    """Tinted, with solid outlines."""
    owners = np.asarray(Image.fromarray(owners.astype(np.int32)).resize(size, Image.Resampling.NEAREST))
    colors = np.array([(*object_color(one.obj_id), 90) for one in frame.instances] + [(0, 0, 0, 0)], np.uint8)
    pixels = colors[owners]
    pixels[owners != grey_erosion(owners, 3), 3] = 255
    return Image.fromarray(pixels)


def _marks(dataset: Dataset, frame: Frame) -> list[Mark]:
    marks = []
    for instance in frame.instances:
        model = dataset.models.get(instance.obj_id)
        if model is None or (instance.info or {}).get("visib_fract") == 0:
            continue
        bounds_m = model.bounds_m if model.has_bounds else np.zeros((2, 3))
        corners = transform(instance.camera_from_model, bounds_m[0] + _CORNERS * np.ptp(bounds_m, axis=0))
        if corners[:, 2].min() > NEAR_M:
            pixels = frame.camera.project(corners) + 0.5
            path = "".join("M{:.1f} {:.1f}L{:.1f} {:.1f}".format(*pixels[[a, b]].ravel()) for a, b in _EDGES)
            color = "#{:02x}{:02x}{:02x}".format(*object_color(instance.obj_id))
            marks.append(Mark(model.name, color, path, *pixels.mean(axis=0).round(1).tolist()))
    return marks
