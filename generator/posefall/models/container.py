"""Bins: a generated one, and where the inside of any is."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy

from .. import cache
from .mesh import Mesh
from .model import Model
from .shapes import box_mapped_uvs, grid_triangles

_WALL = 0.015  # of the bin's longest side
_CELLS = 40


@dataclass(frozen=True)
class Bin:
    """An open box of this inner size, which stands on z = 0."""

    size_m: tuple[float, float, float]

    @property
    def digest(self) -> str:
        return cache.digest_of("bin", self.size_m)

    @property
    def triangles(self) -> np.ndarray:
        (x, y, height), wall = self.size_m, _WALL * max(self.size_m)
        inner, outer = np.array([x, y]) / 2, np.array([x, y]) / 2 + wall
        # Under the base, up the outside, round a lip, and down the inside.
        rings = [(0 * inner, 0), (outer, 0), (outer, height), (outer + wall, height), (outer + wall, height + wall)]
        rings += [(inner, height + wall), (inner, wall), (0 * inner, wall)]
        signs = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)])
        return grid_triangles(np.array([np.column_stack([signs * half, np.full(5, z)]) for half, z in rings]) + 0.0)

    @property
    def mesh(self) -> Mesh:
        return Mesh.from_triangles(self.triangles, box_mapped_uvs(self.triangles, max(self.size_m)))


def bin_model(size_m: tuple[float, float, float]) -> Model:
    corners = Bin(size_m).triangles.reshape(-1, 3)
    return Model("container", Bin(size_m), np.eye(4), np.array([corners.min(axis=0), corners.max(axis=0)]))


@dataclass(frozen=True, eq=False)
class Hollow:
    """A container from above, as it stands in the world: the cells of a grid that are inside it."""

    centres: np.ndarray  # Nx2
    floors_m: np.ndarray  # the height of its bottom at each
    margins_m: np.ndarray  # how far each is from a wall
    cell_m: float
    rim_m: float

    def holds(self, point: np.ndarray) -> bool:
        nearest = np.linalg.norm(self.centres - point[:2], axis=1).argmin()
        return bool(
            np.linalg.norm(self.centres[nearest] - point[:2]) < 2 * self.cell_m and point[2] > self.floors_m.min()
        )

    def spot(self, radius_m: float, rng: np.random.Generator) -> tuple[np.ndarray, float]:
        """A place for a body that is clear of the walls, if there is such a one, and the bottom's height there."""
        cell = rng.choice(np.flatnonzero(self.margins_m >= min(radius_m, self.margins_m.max())))
        return self.centres[cell] + rng.uniform(-0.5, 0.5, 2) * self.cell_m, float(self.floors_m[cell])


@lru_cache(maxsize=4)
def hollow_of(container: Model) -> Hollow | None:
    """None if no part of it is lower than two thirds of its height. The model must stand as it does in the world."""
    cell_m, rim_m = float(container.size_m[:2].max()) / _CELLS, float(container.bounds_m[1, 2])
    cells = cache.cached("hollow", container.key, lambda: _inner_cells(container, cell_m))
    return Hollow(**cells, cell_m=cell_m, rim_m=rim_m) if len(cells["centres"]) else None


def _inner_cells(container: Model, cell_m: float) -> cache.Arrays:
    from ..geometry.triangles import first_hit  # loads numba

    triangles, (low, high) = container.mesh.vertices[container.mesh.faces], container.bounds_m
    xs, ys = (np.arange(low[k] - cell_m / 2, high[k] + cell_m, cell_m) for k in (0, 1))
    grid = np.dstack(np.meshgrid(xs, ys))
    shares = [
        [first_hit(triangles, np.array([*spot, 2 * high[2]]), np.array([*spot, -high[2]])) for spot in row]
        for row in grid
    ]
    heights_m = high[2] * (2 - 3 * np.array(shares))
    # A wall may be thinner than a cell, and a lip or a foot outside it is no part of the inside.
    inside = (heights_m > -np.inf) & (heights_m < 2 / 3 * high[2])
    margins_m = (scipy.ndimage.distance_transform_edt(inside) - 1) * cell_m
    return {"centres": grid[inside], "floors_m": heights_m[inside], "margins_m": margins_m[inside]}
