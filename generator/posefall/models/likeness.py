"""How like itself a surface is after a rigid motion."""

from enum import IntEnum

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ..geometry.color import srgb_from_linear
from ..geometry.poses import rigid, transform
from .mesh import Mesh
from .model import diameter

_SAMPLES, _PROBES = 40_000, 2500
# Gaps are in shares of the diameter. Each pair is a gap, and the share of the surface that may be further off.
_EXACT = ((0.004, 0.004),)
_CLOSE = ((0.01, 0.3), (0.02, 0.14))
# Of a flat thing, the thickness counts for so many diameters, lest both its faces be one surface.
_THICKNESS_FACTOR = 7
# No part may be further off than BOP's bound, a tenth of the diameter or 15 mm; nor on a small object than the last.
_WIDEST_GAP, _WIDEST_GAP_M, _WIDEST_GAP_ON_SMALL = 0.1, 0.015, 0.17
# Likewise a difference in sRGB, and the share that may differ by more. Scans have shadows baked in.
_OTHER_COLOR = 0.2
_SAME_COLORS = ((_OTHER_COLOR, 0.03), (0.35, 0.006))


class Match(IntEnum):
    NONE = 0
    CLOSE = 1  # but for small details
    EXACT = 2


class Likeness:
    """Of a mesh in metres. Motions are in its own frame here: about its centroid, in units of its diameter."""

    def __init__(self, mesh: Mesh, with_colors: bool) -> None:
        triangles = mesh.vertices[mesh.faces]
        normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        areas = np.linalg.norm(normals, axis=1)
        self.centroid_m, self.diameter_m = (
            np.average(triangles.mean(axis=1), axis=0, weights=areas),
            diameter(mesh.vertices),
        )
        triangles = (triangles - self.centroid_m) / self.diameter_m
        # The surface's exact second moments, whose axes are those of any exact symmetry.
        corners = np.concatenate([triangles, triangles.sum(axis=1, keepdims=True)], axis=1)
        variances, axes = np.linalg.eigh(
            np.einsum("f,fki,fkj->ij", areas / areas.sum() / 12, corners, corners, optimize=True)
        )
        self.spreads, self.axes = np.sqrt(np.maximum(variances, 0)), axes.T

        rng = np.random.default_rng(0)
        faces, weights = rng.choice(len(areas), _SAMPLES, p=areas / areas.sum()), rng.dirichlet(np.ones(3), _SAMPLES)
        self._points = np.einsum("nk,nki->ni", weights, triangles[faces])
        self._normals, self._tree = normals[faces] / areas[faces, None], KDTree(self._points)
        self._spacing = 1.5 * np.sqrt(areas.sum() / 2 / _SAMPLES) / self.diameter_m
        thickness = np.ptp(self._points @ self.axes[0])
        self._unit = min(max(_THICKNESS_FACTOR * thickness, 0.1), 1)
        self._widest = min(max(_WIDEST_GAP, _WIDEST_GAP_M / self.diameter_m), _WIDEST_GAP_ON_SMALL)
        # What makes up half of a plate's thickness is no small detail.
        self._widest = min(self._widest, max(thickness / 2, 0.005))
        self._colors = None
        if (
            with_colors
            and np.ptp(colors := srgb_from_linear(mesh.colors_at(faces, weights)), axis=0).max() > _OTHER_COLOR
        ):
            # Blurred a little, so that neighbouring samples of one pattern agree.
            self._colors = colors[self._tree.query(self._points, 8)[1]].mean(axis=1)

    def _gaps(self, points: np.ndarray, bound: float) -> tuple[np.ndarray, np.ndarray]:
        """Distances to the surface, or `bound` where further; and the nearest samples."""
        spans, nearest = self._tree.query(points, 3, distance_upper_bound=bound + self._spacing)
        nearest = np.minimum(nearest, _SAMPLES - 1)
        off_plane = np.abs(((points[..., None, :] - self._points[nearest]) * self._normals[nearest]).sum(axis=-1))
        return np.minimum(np.maximum(off_plane, spans - self._spacing).min(axis=-1), bound), nearest[..., 0]

    def misfits(self, rotations: np.ndarray, probes: int = 200) -> np.ndarray:
        """A quick figure from 0 to 1 for each of many rotations about the centroid."""
        bound = 0.03 * self._unit
        gaps, nearest = self._gaps(self._points[:probes] @ rotations.transpose(0, 2, 1), bound)
        return np.maximum(gaps / bound, self._color_gaps(nearest) > _OTHER_COLOR).mean(axis=1)

    def _color_gaps(self, nearest: np.ndarray) -> np.ndarray:
        if self._colors is None:
            return np.zeros(nearest.shape)
        return np.abs(self._colors[nearest] - self._colors[: nearest.shape[-1]]).max(axis=-1)

    def match(self, motion: np.ndarray) -> Match:
        gaps, nearest = self._gaps(transform(motion, self._points[:_PROBES]), self._widest)
        if gaps.max() >= self._widest or any(
            np.mean(self._color_gaps(nearest) > gap) > share for gap, share in _SAME_COLORS
        ):
            return Match.NONE
        for level, limits in ((Match.EXACT, _EXACT), (Match.CLOSE, _CLOSE)):
            if all(np.mean(gaps > gap * self._unit) <= share for gap, share in limits):
                return level
        return Match.NONE

    def refined(self, motion: np.ndarray) -> np.ndarray:
        """A nearby motion that lays most of the surface on itself, heedless of what does not fit."""
        for width in np.geomspace(0.03, 0.003, 10) * self._unit:
            moved = transform(motion, self._points[: _PROBES // 2])
            spans, nearest = self._tree.query(moved, distance_upper_bound=4 * width + self._spacing)
            moved, nearest = moved[np.isfinite(spans)], nearest[np.isfinite(spans)]
            normals = self._normals[nearest]
            errors = ((self._points[nearest] - moved) * normals).sum(axis=1)
            rows = np.hstack([np.cross(moved, normals), normals]) / (1 + (errors / width) ** 2)[:, None]
            # Damped, because a round thing can be turned at no cost.
            step = np.linalg.solve(rows.T @ rows + 0.05 * np.eye(6), rows.T @ (errors / (1 + (errors / width) ** 2)))
            motion = rigid(Rotation.from_rotvec(step[:3]).as_matrix(), step[3:]) @ motion
        return motion
