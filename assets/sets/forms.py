"""Shapes for furniture, masonry and plants, as Fx3x3 triangles in metres."""

from collections.abc import Sequence

import numpy as np
import trimesh
from scipy.spatial import ConvexHull

from posefall.geometry.poses import AXES, rigid, rotation_about, transform
from posefall.models.shapes import grid_triangles, lathe

from .building import Rgb

Numbers = Sequence[float] | np.ndarray


def pose(position: Numbers, heading_deg: float = 0, scale: float = 1, tilt_deg: float = 0) -> np.ndarray:
    return rigid(scale * rotation_about(AXES["z"], heading_deg) @ rotation_about(AXES["x"], tilt_deg), position)


def box(xs: Numbers, ys: Numbers, zs: Numbers, bevel: float = 0.003) -> np.ndarray:
    """With chamfered edges, which catch the light as real ones do."""
    low, high = np.sort([xs, ys, zs], axis=1).T
    signs = np.array(np.meshgrid(*[(-1, 1)] * 3)).reshape(3, -1).T
    insets = min(bevel, (high - low).min() / 3) * (1 - np.eye(3))
    hull = ConvexHull(((low + high) / 2 + signs[:, None] * ((high - low) / 2 - insets)).reshape(-1, 3))
    triangles = hull.points[hull.simplices]
    inward = np.einsum("ij,ij->i", np.cross(*np.diff(triangles, axis=1).transpose(1, 0, 2)), hull.equations[:, :3]) < 0
    triangles[inward] = triangles[inward, ::-1]
    return triangles


def turned(profile: Sequence[tuple[float, float]], at: Numbers = (0, 0, 0), sides: int = 24) -> np.ndarray:
    """(radius, height) points swept about the vertical through `at`."""
    return lathe(np.array(profile), sides) + at


def rod(path: np.ndarray, radii: float | np.ndarray, sides: int = 10) -> np.ndarray:
    """Closed at both ends. `radii` may vary along the path, and around it."""
    path = np.asarray(path, float)
    along = np.gradient(path, axis=0)
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    one = np.cross(along, np.eye(3)[np.abs(along).max(axis=0).argmin()])
    one /= np.linalg.norm(one, axis=1, keepdims=True)
    angles = 2 * np.pi * np.arange(sides)[:, None] / sides
    reach = np.broadcast_to(
        np.reshape(radii, (-1, np.shape(radii)[1] if np.ndim(radii) == 2 else 1)), (len(path), sides)
    )
    rings = path[:, None] + reach[..., None] * (
        np.cos(angles) * one[:, None] + np.sin(angles) * np.cross(along, one)[:, None]
    )
    rings = np.concatenate([np.broadcast_to(path[0], (1, sides, 3)), rings, np.broadcast_to(path[-1], (1, sides, 3))])
    return grid_triangles(np.concatenate([rings, rings[:, :1]], axis=1))


def waves(points: np.ndarray, wavelength: float, seed: int) -> np.ndarray:
    """Smooth noise of about unit deviation, at points of two or three dimensions."""
    rng = np.random.default_rng(seed)
    directions = rng.normal(size=(10, points.shape[-1])) * 2 * np.pi / wavelength / 1.5
    return np.sin(points @ directions.T + rng.uniform(0, 7, 10)).sum(axis=-1) / 2.2


def stone(size: Numbers, seed: int, detail: int = 2) -> np.ndarray:
    """A ball with faces broken off it, about the origin."""
    ball, rng = trimesh.creation.icosphere(detail), np.random.default_rng(seed)
    points = np.array(ball.vertices)
    for normal in rng.normal(size=(14, 3)):
        normal /= np.linalg.norm(normal)
        points -= np.maximum(points @ normal - rng.uniform(0.6, 0.9), 0)[:, None] * normal
    points *= 1 + 0.03 * waves(points, 0.9, seed)[:, None] + 0.012 * waves(points, 0.3, seed)[:, None]
    return (points * size)[ball.faces]


def leaf(length: float, width: float, curl: float = 0.15) -> np.ndarray:
    """From the origin along y, folded along its rib."""
    base, tip = (0, 0, 0), (0, length, 0)
    sides = [[(side * width * w, length * y, curl * width) for w, y in ((0.5, 0.3), (0.4, 0.68))] for side in (1, -1)]
    (a, b), (c, d) = sides
    return np.array([(base, a, b), (base, b, tip), (base, d, c), (base, tip, d)])


def tuft(
    rng: np.random.Generator, blades: int, height: float, spread: float, color: Rgb
) -> tuple[np.ndarray, np.ndarray]:
    """Grass, and its corners' colours."""
    triangles, tints = [], []
    for _ in range(blades):
        top, lean, width = height * rng.uniform(0.5, 1), rng.uniform(0.1, 0.9), rng.uniform(0.0015, 0.003)
        spine = [(0, 0), (0.25 * lean * top, 0.6 * top), (lean * top, top * (1 - 0.3 * lean))]
        grid = np.array(
            [[(side * w, y, z) for side in (-1, 1)] for (y, z), w in zip(spine, (width, width, 0), strict=True)]
        )
        blade = grid_triangles(grid + 0.0)
        dry = np.array(color) + rng.random() ** 4 * np.array([0.3, 0.12, 0.12])
        tints.append(dry * rng.uniform(0.85, 1.1) * (0.7 + 0.35 * blade[..., 2:] / top))
        triangles.append(transform(pose((*rng.normal(0, spread, 2), -0.005), rng.uniform(0, 360)), blade))
    return np.concatenate(triangles), np.concatenate(tints)


def foliage(
    rng: np.random.Generator, count: int, size: Numbers, leaf_m: float, color: Rgb
) -> tuple[np.ndarray, np.ndarray]:
    """Leaves in a hollow ball, and their corners' colours."""
    places = rng.normal(size=(count, 3))
    places *= rng.uniform(0.35, 1, (count, 1)) ** 0.5 / np.linalg.norm(places, axis=1, keepdims=True) * size
    blade = np.array([[(0, 0, 0), (0.32, 0.45, 0.05), (0, 1, 0)], [(0, 0, 0), (0, 1, 0), (-0.32, 0.45, 0.05)]]) * leaf_m
    leaves = [
        transform(pose(place, rng.uniform(0, 360), rng.uniform(0.7, 1.2), rng.normal(-15, 35)), blade)
        for place in places
    ]
    tints = np.array(color) * rng.uniform(0.7, 1.2, (count, 1)) + rng.normal(0, 0.015, (count, 3))
    return np.concatenate(leaves), np.repeat(tints, 2, axis=0)[:, None]
