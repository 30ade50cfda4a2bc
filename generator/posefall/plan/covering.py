"""Hides the objects in a photograph behind patches from elsewhere in it, so that it can serve as a background."""

import math
from collections.abc import Iterator

import numpy as np

from .scene import Photo

# Boxes are rounded outward to a grid of so many cells a side.
_CELLS = 64
_LEAST_FREE = 0.1

Region = tuple[slice, slice]


def can_be_covered(photo: Photo) -> bool:
    return 1 - _taken(photo).mean() >= _LEAST_FREE


def patches(photo: Photo, shape: tuple[int, ...], rng: np.random.Generator) -> Iterator[tuple[Region, Region]]:
    """Regions of a picture of this shape to paint over, each with a region of the same size that has no object."""
    if not photo.covered:
        return
    height, width = shape
    sums = np.pad(_taken(photo).cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
    pending = [
        (math.floor(left * width), math.floor(top * height), math.ceil(right * width), math.ceil(bottom * height))
        for left, top, right, bottom in photo.covered
    ]
    while pending:
        left, top, right, bottom = pending.pop()
        # The cells that hold so many whole pixels wherever they start.
        across = min(math.ceil((right - left + 1) * _CELLS / width), _CELLS + 1)
        down = min(math.ceil((bottom - top + 1) * _CELLS / height), _CELLS + 1)
        smallest = right - left <= 1 and bottom - top <= 1
        across, down = (1, 1) if smallest else (across, down)
        free = np.argwhere(
            sums[down:, across:] - sums[:-down, across:] - sums[down:, :-across] + sums[:-down, :-across] == 0
        )
        if len(free):
            row, column = free[rng.integers(len(free))].tolist()
            y, x = min(math.ceil(row * height / _CELLS), height - 1), min(math.ceil(column * width / _CELLS), width - 1)
            yield np.s_[top:bottom, left:right], np.s_[y : y + bottom - top, x : x + right - left]
        elif right - left > bottom - top:
            pending += [(left, top, (left + right) // 2, bottom), ((left + right) // 2, top, right, bottom)]
        else:
            pending += [(left, top, right, (top + bottom) // 2), (left, (top + bottom) // 2, right, bottom)]


def _taken(photo: Photo) -> np.ndarray:
    taken = np.zeros((_CELLS, _CELLS), int)
    for box in photo.covered:
        left, top, right, bottom = (share * _CELLS for share in box)
        taken[math.floor(top) : math.ceil(bottom), math.floor(left) : math.ceil(right)] = 1
    return taken
