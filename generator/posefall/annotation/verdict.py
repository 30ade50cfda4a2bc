"""Whether a depth image bears poses out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..dataset.reader import StoredModel
from ..fitting.scan import Scan
from ..geometry.camera import Camera
from ..geometry.framing import box_of, clipped
from ..geometry.poses import transform
from ..geometry.reprojection import looked_up
from ..labels.masks import label_view
from .constraints import noise_gate_m

_CHECKED_FOCAL_PX, _FINENESS = 600, 80
# A pose is wrong if the camera saw through more of the model than this, for each pixel that bears it out.
_MOST_SEEN_THROUGH, LEAST_PIXELS = 0.15, 30


class Verdict(NamedTuple):
    """For each object, counts of the pixels in which it would show."""

    borne_out: np.ndarray
    seen_through: np.ndarray
    hidden: np.ndarray

    @property
    def merit(self) -> np.ndarray:
        return self.borne_out - 2 * self.seen_through

    @property
    def is_refuted(self) -> np.ndarray:
        return self.seen_through > _MOST_SEEN_THROUGH * self.borne_out + LEAST_PIXELS / 3

    @property
    def is_seen(self) -> np.ndarray:
        return self.borne_out >= LEAST_PIXELS

    @property
    def is_plain(self) -> np.ndarray:
        """Whether it fits beyond doubt."""
        return self.is_seen & (self.seen_through < 0.02 * self.borne_out) & (self.hidden < 0.3 * self.borne_out)

    @property
    def is_confirmed(self) -> bool:
        """Whether the camera has an object to hold on to. One that lies behind nearly all that is seen is none."""
        return bool((self.is_seen & ~self.is_refuted & (self.hidden < 10 * self.borne_out)).any())

    @property
    def is_silent(self) -> bool:
        """Whether the objects are out of sight."""
        return bool(self.borne_out.sum() + self.seen_through.sum() < LEAST_PIXELS)


def judged(scan: Scan, models: Sequence[StoredModel], camera_from_models: Sequence[np.ndarray]) -> Verdict:
    view, pairs = scan.camera.pinhole, list(zip(models, camera_from_models, strict=True))
    boxes = clipped(
        np.array([box_of(view, transform(pose, one.hull_corners)) for one, pose in pairs]), view.width, view.height
    )
    left, top, right, bottom = np.append(boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0) + 1).astype(int).tolist()
    step = max(round(view.fx / _CHECKED_FOCAL_PX), 1)
    size = (right - left) // step + 1, (bottom - top) // step + 1
    grid = Camera(*size, view.fx / step, view.fy / step, (view.cx - left) / step, (view.cy - top) / step)
    meshes = [(*model.simplified(_FINENESS), pose) for model, pose in pairs]
    drawn = label_view(grid, meshes, len(meshes))
    # On the outline the least error would look like a miss.
    padded = np.pad(drawn.owners, 1, mode="edge")
    neighbours = (padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:])
    inner = (drawn.owners >= 0) & (np.array(neighbours) == drawn.owners).all(axis=0)
    seen_m = looked_up(scan.depth_m, scan.camera, grid.unproject(np.argwhere(inner)[:, ::-1]), 0)
    owners, drawn_m = drawn.owners[inner][seen_m > 0], drawn.depth_m[inner][seen_m > 0]
    gaps = (seen_m[seen_m > 0] - drawn_m) / noise_gate_m(drawn_m)
    return Verdict(
        *(np.bincount(owners[own], minlength=len(models)) for own in (np.abs(gaps) <= 1, gaps > 1, gaps < -1))
    )
