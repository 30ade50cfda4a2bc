"""Least squares on a small rigid motion: a turn about a centre, then a shift. A system is 6x7, its right side last."""

import math

import numpy as np

from ..compiled import borrowing, kernel

Vector = tuple[float, float, float]


@borrowing
def add_row(system: np.ndarray, arm: Vector, normal: Vector, way: float, weight: float) -> None:
    """The point at `arm` from the centre should move by `way` along `normal`."""
    (x, y, z), (nx, ny, nz) = arm, normal
    row = (y * nz - z * ny, z * nx - x * nz, x * ny - y * nx, nx, ny, nz, way)
    for i in range(6):
        for j in range(7):
            system[i, j] += weight * row[i] * row[j]


@kernel
def motion(step: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """As a 4x4 matrix."""
    x, y, z = step[0], step[1], step[2]
    angle = max(math.sqrt(x * x + y * y + z * z), 1e-6)
    cross, moved = np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]]), np.eye(4)
    turn = math.sin(angle) / angle * cross + (1 - math.cos(angle)) / angle**2 * (cross @ cross)
    for i in range(3):
        moved[i, 3] = step[3 + i]
        for j in range(3):
            moved[i, j] += turn[i, j]
            moved[i, 3] -= turn[i, j] * centre[j]
    return moved


@kernel
def plane_system(arms: np.ndarray, normals: np.ndarray, ways: np.ndarray, weights: np.ndarray) -> np.ndarray:
    system = np.zeros((6, 7))
    for k in np.flatnonzero(weights):
        arm, normal = (arms[k, 0], arms[k, 1], arms[k, 2]), (normals[k, 0], normals[k, 1], normals[k, 2])
        add_row(system, arm, normal, ways[k], weights[k])
    return system
