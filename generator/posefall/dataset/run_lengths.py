"""COCO's run-length masks."""

from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from ..labels.masks import bounding_window
from ..labels.window import Window


def run_lengths(mask: np.ndarray, window: Window, height: int, width: int) -> dict[str, Any]:
    """The list form, for a mask that covers `window` of the image. It costs by the mask's box, not by the image."""
    if box := bounding_window(mask, window):
        mask, window = mask[box.within(window)], box
    columns, rows = np.nonzero(np.diff(mask.T, axis=1, prepend=False, append=False))
    changes, repeats = np.unique((columns + window.left) * height + rows + window.top, return_counts=True)
    # A run that ends at a column's foot and one that starts at the next one's head are the same run.
    changes = changes[(repeats == 1) & (changes < height * width)]
    return {"size": [height, width], "counts": np.diff(changes, prepend=0, append=height * width).tolist()}


def compressed(runs: dict[str, Any]) -> dict[str, Any]:
    """The string form, given the list form."""
    return {"size": runs["size"], "counts": coco_mask.frPyObjects(runs, *runs["size"])["counts"].decode()}


def tight_box(runs: dict[str, Any]) -> list[int]:
    """COCO's left, top, width and height, given the list form."""
    return [int(value) for value in coco_mask.toBbox(compressed(runs))]


def mask_box(mask: np.ndarray, window: Window) -> list[int]:
    """As `tight_box`, for a mask that covers `window`."""
    box = bounding_window(mask, window)
    return [box.left, box.top, *box.shape[::-1]] if box else [0, 0, 0, 0]


def cut_out(runs: dict[str, Any]) -> tuple[np.ndarray, Window]:
    """The mask within its box, and that box, given the list form."""
    (left, top, width, height), rows = tight_box(runs), runs["size"][0]
    ends = np.clip(np.cumsum(runs["counts"]) - left * rows, 0, width * rows)
    columns = (np.arange(len(ends)) % 2 == 1).repeat(np.diff(ends, prepend=0)).reshape(width, rows)
    return columns.T[top : top + height], Window(left, top, left + width, top + height)
