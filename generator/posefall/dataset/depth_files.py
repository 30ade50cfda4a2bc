"""Depth images that lie in a folder of their own, as a camera's recorder leaves them."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from ..errors import InputError
from ..models.files import find_files
from .storage import read_pixels, reading

PICTURES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
_DEPTHS = (".png", ".tif", ".tiff", ".pgm", ".npy")
# No depth camera's median reading is further, and none in millimetres is nearer.
_FURTHEST_M = 50


@dataclass(frozen=True)
class DepthFile:
    path: Path
    scale_mm: float

    def depth_m(self, shape: tuple[int, ...]) -> np.ndarray:
        """`shape` is the picture's."""
        with reading(self.path):
            levels = np.load(self.path) if self.path.suffix.lower() == ".npy" else read_pixels(self.path)
        if levels.dtype.itemsize == 1 or levels.dtype.kind not in "uif":
            raise InputError(f"{self.path} has 8 bits or is no image of numbers; save the camera's 16-bit depth")
        try:
            return cleaned_depth_m(levels * (self.scale_mm / 1000), shape)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error


def cleaned_depth_m(depth_m: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Drivers mark a missing reading with 0, NaN or infinity, and here it is 0."""
    if depth_m.shape not in (shape[:2], (*shape[:2], 1)):
        raise InputError(f"the depth is {depth_m.shape} and the picture {shape[:2]}; align the depth to the picture")
    depth_m = np.where(np.isfinite(depth_m) & (depth_m > 0), depth_m, 0).reshape(shape[:2])
    if 2 * np.count_nonzero(depth_m > _FURTHEST_M) > np.count_nonzero(depth_m):
        raise InputError(f"most of the depth is beyond {_FURTHEST_M} m; check its unit or scale")
    return depth_m


def numbers_in(path: Path) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", path.stem)))


def colour_pictures(place: Path, depth: Path) -> list[Path]:
    """Without what lies in the depth's folder within `place`. Where they share one, it is those that have colour."""
    found, folder = find_files([place], PICTURES), depth.resolve()
    apart = [path for path in found if not path.parent.resolve().is_relative_to(folder)]
    if not (pictures := apart or [path for path in found if _mode(path) in ("RGB", "RGBA")]):
        raise InputError(f"{place} holds no colour pictures; give those and the depth images a folder each")
    return pictures


def _mode(path: Path) -> str:
    with reading(path), Image.open(path) as image:
        return image.mode


def depth_files(pictures: list[Path], place: Path, scale_mm: float | None) -> list[DepthFile]:
    """Each picture's: the one with its name, or else the one with its numbers, as depth_07.png is for color_07.jpg."""
    if scale_mm is None or not 0 < scale_mm < math.inf:
        raise InputError(
            "give --depth-scale, the millimetres that one step of the depth images stands for; most have 1"
        )
    found = find_files([place], _DEPTHS)
    if len(found) == len(pictures) == 1:
        return [DepthFile(found[0], scale_mm)]
    own = {one.resolve() for one in pictures}
    if any(one.resolve() in own for one in found):
        # Beside them may lie other pictures, and label images.
        found = [one for one in found if one.suffix.lower() == ".npy" or _mode(one)[0] in "IF"]
    keys: tuple[Callable[[Path], Hashable], ...] = (lambda path: path.stem, numbers_in)
    tables: list[dict[Hashable, list[Path]]] = [defaultdict(list) for _ in keys]
    for key, table in zip(keys, tables, strict=True):
        for path in found:
            table[key(path)].append(path)
    taken: dict[Path, Path] = {}
    for picture in pictures:
        fitting = next(
            (table[key(picture)] for key, table in zip(keys, tables, strict=True) if key(picture) in table), []
        )
        if len(fitting) != 1:
            some = " and ".join(map(str, fitting[:2])) or "none"
            raise InputError(f"{picture} needs one depth image of its name or number in {place}, which has {some}")
        if taken.setdefault(fitting[0], picture) != picture:
            raise InputError(f"{fitting[0]} could be the depth of {taken[fitting[0]]} or of {picture}; rename them")
    return [DepthFile(path, scale_mm) for path in taken]
