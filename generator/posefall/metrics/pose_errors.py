"""How far an estimated pose is from a true one, as BOP defines it. Poses are `camera_from_model`, in metres."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ..geometry.camera import Camera
from ..geometry.poses import transform
from ..geometry.symmetry import Symmetries
from ..labels.masks import draw_silhouette

# Of a diameter, or of the picture's width over 6.4 in pixels, or of the pixels seen.
BOP_STEPS = np.arange(1, 11) * 0.05
_CONTINUOUS_STEPS, _HIDDEN_FROM_M, _PROBES = 315, 0.015, 32


@dataclass(frozen=True, eq=False)
class Gauge:
    """An object's mesh for evaluation. The errors are means or maxima over its vertices."""

    vertices_m: np.ndarray
    faces: np.ndarray
    diameter_m: float
    symmetries: Symmetries

    @cached_property
    def motions(self) -> np.ndarray:
        return self.symmetries.motions(_CONTINUOUS_STEPS)

    def add_m(self, estimated: np.ndarray, true: np.ndarray) -> float:
        return np.linalg.norm(transform(estimated - true, self.vertices_m), axis=1).mean()

    def adds_m(self, estimated: np.ndarray, true: np.ndarray) -> float:
        """From each true point to the nearest estimated one."""
        tree = cKDTree(transform(estimated, self.vertices_m), leafsize=64, balanced_tree=False, compact_nodes=False)
        return tree.query(transform(true, self.vertices_m))[0].mean()

    def reprojection_px(self, camera: Camera, estimated: np.ndarray, true: np.ndarray) -> float:
        ours, theirs = (camera.project(transform(pose, self.vertices_m)) for pose in (estimated, true))
        return np.linalg.norm(ours - theirs, axis=1).mean()

    def mssd_m(self, estimated: np.ndarray, true: np.ndarray) -> float:
        return self._least_maximum(estimated, true, lambda points: points)

    def mspd_px(self, camera: Camera, estimated: np.ndarray, true: np.ndarray) -> float:
        return self._least_maximum(estimated, true, camera.project)

    def _least_maximum(
        self, estimated: np.ndarray, true: np.ndarray, seen: Callable[[np.ndarray], np.ndarray]
    ) -> float:
        """A few vertices rule out most of the symmetries."""
        alike, wanted = true @ self.motions, seen(transform(estimated, self.vertices_m))
        some = slice(None, None, max(len(wanted) // _PROBES, 1))
        probes = seen(self.vertices_m[some] @ alike[:, :3, :3].transpose(0, 2, 1) + alike[:, None, :3, 3])
        bounds, least = np.linalg.norm(probes - wanted[some], axis=2).max(axis=1), np.inf
        for k in np.argsort(bounds):
            if not bounds[k] < least:
                break
            least = min(least, np.linalg.norm(seen(transform(alike[k], self.vertices_m)) - wanted, axis=1).max())
        return least

    def vsd(self, camera: Camera, depth_m: np.ndarray, estimated: np.ndarray, true: np.ndarray) -> np.ndarray:
        """For each of BOP's tolerances, the share of what is seen of either pose in which the two differ."""
        # BOP's renderers draw half a pixel up and to the left of K, and published figures are made with them.
        shifted = replace(camera, cx=camera.cx - 0.5, cy=camera.cy - 0.5)
        drawn = [draw_silhouette(shifted, self.vertices_m, self.faces, pose) for pose in (estimated, true)]
        window = drawn[0].window.joined(drawn[1].window)
        nearness = np.zeros((2, *window.shape))
        for layer, silhouette in zip(nearness, drawn, strict=True):
            layer[silhouette.window.within(window)] = silhouette.nearness
        covered = nearness.any(axis=0)
        pixels = np.argwhere(covered)[:, ::-1] + (window.left, window.top)
        lengths, nearness = np.linalg.norm(camera.unproject(pixels), axis=1), nearness[:, covered]
        distances_m, measured_m = lengths / np.maximum(nearness, 1e-9), lengths * depth_m[pixels[:, 1], pixels[:, 0]]
        ours, theirs = (nearness > 0) & ((distances_m - measured_m <= _HIDDEN_FROM_M) | (measured_m == 0))
        ours |= theirs & (nearness[0] > 0)
        gaps = np.abs(distances_m[0] - distances_m[1])[ours & theirs] / self.diameter_m
        return 1 - (gaps < BOP_STEPS[:, None]).sum(axis=1) / max(np.count_nonzero(ours | theirs), 1)
