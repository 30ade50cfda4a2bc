"""Builders for closed meshes, in millimetres. Each returns triangles as Fx3x3."""

import numpy as np
from scipy.spatial import Delaunay

from posefall.models.shapes import grid_triangles


def circle(radius: float, centre: tuple[float, float] = (0, 0), sides: int = 48) -> np.ndarray:
    angles = 2 * np.pi * np.arange(sides) / sides
    return np.column_stack([np.cos(angles), np.sin(angles)]) * radius + centre


def rounded_rectangle(width: float, depth: float, radius: float, steps: int = 6) -> np.ndarray:
    """Anticlockwise, from the front edge's left end."""
    corners = []
    for quarter, (x, y) in enumerate([(1, -1), (1, 1), (-1, 1), (-1, -1)]):
        angles = (quarter - 1 + np.linspace(0, 1, steps + 1)) * np.pi / 2
        centre = (x * (width / 2 - radius), y * (depth / 2 - radius))
        corners.append(np.column_stack([np.cos(angles), np.sin(angles)]) * radius + centre)
    return np.roll(np.concatenate(corners), 1, axis=0)


def lofted(rings: list[tuple[np.ndarray, float]]) -> np.ndarray:
    """The skin over (outline, z) pairs. Rising anticlockwise outlines face outward."""
    grid = np.array([np.column_stack([outline, np.full(len(outline), z)]) for outline, z in rings])
    return grid_triangles(np.concatenate([grid, grid[:, :1]], axis=1) + 0.0)


def extruded(outline: np.ndarray, holes: list[np.ndarray], bottom: float, top: float) -> np.ndarray:
    """A plate with holes. All outlines run anticlockwise."""
    loops = [outline, *(hole[::-1] for hole in holes)]
    while True:
        points = np.concatenate(loops)
        faces = Delaunay(points).simplices
        edges = {frozenset(pair) for face in faces.tolist() for pair in zip(face, face[1:] + face[:1], strict=True)}
        # Halving each boundary edge that the triangulation lacks makes it conform in the end.
        finer, start = [], 0
        for loop in loops:
            lacking = [k for k in range(len(loop)) if {start + k, start + (k + 1) % len(loop)} not in edges]
            middles = (loop + np.roll(loop, -1, axis=0))[lacking] / 2
            finer.append(np.insert(loop, np.array(lacking, int) + 1, middles, axis=0))
            start += len(loop)
        if sum(map(len, finer)) == len(points):
            break
        loops = finer
    flat = points[faces]
    flat = flat[_inside(flat.mean(axis=1), loops) & (np.linalg.det(flat[:, 1:] - flat[:, :1]) > 1e-9)]
    lids = [
        np.dstack([corners, np.full(corners.shape[:2], z)]) for corners, z in ((flat, top), (flat[:, ::-1], bottom))
    ]
    return np.concatenate([*lids, *(lofted([(loop, bottom), (loop, top)]) for loop in loops)])


def _inside(points: np.ndarray, loops: list[np.ndarray]) -> np.ndarray:
    """By the winding number."""
    turns = np.zeros(len(points))
    for loop in loops:
        rays = (loop - points[:, None]) @ (1, 1j)
        turns += np.angle(np.roll(rays, -1, axis=1) / rays).sum(axis=1)
    return turns > np.pi


def tube(path_xz: np.ndarray, thickness: float, width: float) -> np.ndarray:
    """An oval section swept along a path in the xz plane. Its ends are open, and meant to lie inside something."""
    along = np.gradient(path_xz, axis=0)
    across = along[:, ::-1] * (1, -1) / np.linalg.norm(along, axis=1, keepdims=True)
    section = np.concatenate([circle(0.5, sides=16), circle(0.5, sides=16)[:1]])
    x, z = (path_xz[:, None] + across[:, None] * section[:, :1] * thickness).transpose(2, 0, 1)
    return grid_triangles(np.dstack([x, np.broadcast_to(section[:, 1] * width, x.shape), z]))
