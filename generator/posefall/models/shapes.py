"""Generated shapes: the distractors that need no files, and the builders that they are made with."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..cache import digest_of
from .mesh import Mesh
from .model import Model

SHAPE_COUNT = 48


def lathe(profile: np.ndarray, sides: int) -> np.ndarray:
    """Triangles of the surface swept by (radius, z) points about the z axis; rising outside faces outward."""
    angles = 2 * np.pi * (np.arange(sides + 1) % sides) / sides
    radius, z = np.asarray(profile, float).T[..., None]
    rings = np.stack(np.broadcast_arrays(radius * np.cos(angles), radius * np.sin(angles), z), axis=-1)
    return grid_triangles(rings + 0.0)


def grid_triangles(grid: np.ndarray) -> np.ndarray:
    """Two triangles for each cell of a rows x columns x 3 grid of points, less those without area."""
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    triangles = np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, 3)
    return triangles[(triangles != np.roll(triangles, 1, axis=1)).any(axis=2).all(axis=1)]


def level_square(half_side: float) -> np.ndarray:
    """Two triangles about the origin at z = 0, facing up."""
    ends = (-half_side, half_side)
    return grid_triangles(np.array([[(x, y, 0.0) for x in ends] for y in ends]))


def box_mapped_uvs(triangles: np.ndarray, tile: float) -> np.ndarray:
    """Each triangle is projected along the axis that it faces most, so that one texture covers `tile` squared."""
    facing = np.abs(np.cross(*np.diff(triangles, axis=1).transpose(1, 0, 2))).argmax(axis=1)
    kept_axes = np.array([[1, 2], [0, 2], [0, 1]])[facing]
    return np.take_along_axis(triangles, kept_axes[:, None, :], axis=2) / tile


@dataclass(frozen=True)
class Shape:
    """A prism, pyramid, cone, ball or barrel whose box has a diagonal of 1. The number decides which."""

    number: int

    @property
    def digest(self) -> str:
        return digest_of("shape", self.number)

    @property
    def mesh(self) -> Mesh:
        rng = np.random.default_rng(self.number)
        sides = int(rng.choice([3, 4, 4, 4, 5, 6, 32, 32]))
        if self.number % 3 == 0:
            # Rounded ends, from nearly flat to a ball's.
            turn = np.linspace(-np.pi / 2, np.pi / 2, 17)
            power = rng.uniform(0.4, 1)
            radius = np.cos(turn).round(12) ** power
            profile, sides = np.column_stack([radius, np.sign(turn) * np.abs(np.sin(turn)) ** power]), 32
        else:
            top = 1 if self.number % 3 == 1 else rng.choice([0, rng.uniform(0.3, 0.8)])
            profile = np.array([[0, -1], [1, -1], [top, 1], [0, 1]])
        cosine, sine = np.cos(np.pi / sides), np.sin(np.pi / sides)
        triangles = lathe(profile, sides) @ np.array([[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]])
        triangles *= (1, rng.uniform(0.5, 1), rng.uniform(0.35, 1.6))
        low, high = triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))
        triangles = (triangles - (low + high) / 2) / np.linalg.norm(high - low)
        return Mesh.from_triangles(triangles, box_mapped_uvs(triangles, tile=1.5))


@lru_cache(maxsize=256)
def shape_model(number: int, typical_size_m: float) -> Model:
    shape = Shape(number)
    diagonal_m = typical_size_m * np.random.default_rng([number, 1]).uniform(0.45, 1.1)
    return Model(f"shape {number}", shape, np.diag([diagonal_m] * 3 + [1.0]), shape.mesh.bounds * diagonal_m)
