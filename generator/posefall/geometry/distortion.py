"""Lens distortion as OpenCV defines it, on points at z = 1."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

# Pictures are warped from a pinhole's, which cannot see much further off its axis.
WIDEST_DEG = 78
# Where the image stretches less than this, the model is about to fold back on itself.
_LEAST_SLOPE = 0.02
LENGTHS = {"opencv": (4, 5, 8, 12), "fisheye": (4,)}


@dataclass(frozen=True)
class Distortion:
    """`opencv` has k1, k2, p1, p2, then k3, then k4 to k6, then s1 to s4. `fisheye` has its own k1 to k4.

    Beyond `reach` the model means nothing, and is continued in a way that keeps points in their order.
    """

    model: Literal["opencv", "fisheye"]
    coefficients: tuple[float, ...]

    def _gain(self, radius: np.ndarray) -> np.ndarray:
        if self.model == "fisheye":
            angle = np.arctan(radius := np.maximum(radius, 1e-12))
            return angle / radius * np.polyval([*self.coefficients[::-1], 1], angle * angle)
        k1, k2, _, _, k3, k4, k5, k6, *_ = *self.coefficients, *[0.0] * 8
        return np.polyval([k3, k2, k1, 1], radius * radius) / np.polyval([k6, k5, k4, 1], radius * radius)

    def _offset(self, points: np.ndarray, radius: np.ndarray) -> np.ndarray | float:
        """The part that is not radial."""
        if self.model == "fisheye":
            return 0.0
        _, _, p1, p2, _, _, _, _, s1, s2, s3, s4, *_ = *self.coefficients, *[0.0] * 8
        held = points * (self.reach / np.maximum(radius, self.reach))[..., None]
        x, y = held[..., 0], held[..., 1]
        q = x * x + y * y
        across = 2 * p1 * x * y + p2 * (q + 2 * x * x) + (s1 + s2 * q) * q
        return np.stack([across, p1 * (q + 2 * y * y) + 2 * p2 * x * y + (s3 + s4 * q) * q], axis=-1)

    @cached_property
    def _table(self) -> tuple[np.ndarray, np.ndarray]:
        """Ideal radii and their distorted ones, for as far as those keep growing."""
        ideal = np.tan(np.linspace(0, math.radians(WIDEST_DEG), 20_000))
        with np.errstate(all="ignore"):
            bent = ideal * self._gain(ideal)
            slopes = np.diff(bent) / np.diff(np.arctan(ideal))
        count = max(int(np.argmin([*((slopes > _LEAST_SLOPE) & (slopes < 1000)), False])), 1) + 1
        return ideal[:count], bent[:count]

    @property
    def reach(self) -> float:
        return float(self._table[0][-1])

    def apply(self, points: np.ndarray) -> np.ndarray:
        radius = np.hypot(points[..., 0], points[..., 1])
        return points * self._gain(np.minimum(radius, self.reach))[..., None] + self._offset(points, radius)

    def remove(self, bent: np.ndarray) -> np.ndarray:
        """The radial part is looked up, and the rest, which is small, is settled by going round."""
        ideal_radii, bent_radii = self._table
        gains = np.append(1, ideal_radii[1:] / bent_radii[1:])
        offset: np.ndarray | float = 0.0
        for _ in range(30):
            radial = bent - offset
            points = radial * np.interp(np.hypot(radial[..., 0], radial[..., 1]), bent_radii, gains)[..., None]
            offset, before = self._offset(points, np.hypot(points[..., 0], points[..., 1])), offset
            if np.abs(offset - before).max(initial=0) < 1e-9:
                break
        return points
