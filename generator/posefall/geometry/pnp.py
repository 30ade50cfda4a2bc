"""A pose from points of a model and the rays on which they are seen, when many of the pairs are wrong."""

import numpy as np
from scipy.spatial.transform import Rotation

from .poses import rigid, rotation_onto_z

_TRIPLES, _MOST_PAIRS = 128, 400
# How many hypotheses are left in each round of refinement, and its tolerance as a multiple of the final one.
_ROUNDS = ((12, 3), (12, 2), (6, 1.5), (6, 1), (3, 1), (3, 1), (1, 1), (1, 1))


def ransac_pose(points_model: np.ndarray, rays: np.ndarray, tolerance_rad: float) -> tuple[np.ndarray, float]:
    """`camera_from_model`, and how well it explains the pairs, from 0 to 1. The same pairs give the same pose."""
    rng = np.random.default_rng(0)
    kept = rng.permutation(len(rays))[:_MOST_PAIRS]
    # Straight ahead, a small object is seen almost without perspective.
    turned_from_camera = rotation_onto_z(rays.mean(axis=0))
    points, turned = points_model[kept].astype(float), rays[kept] @ turned_from_camera.T
    seen = turned[:, :2] / turned[:, 2:]
    triples = rng.random((_TRIPLES, len(kept))).argpartition(2, axis=1)[:, :3]
    rotations, shifts = _from_triples(points[triples], seen[triples])
    for count, slack in _ROUNDS:
        arms = points @ rotations.transpose(0, 2, 1)
        placed = arms + shifts[:, None]
        nearness = 1 / np.maximum(placed[..., 2:], 1e-6)
        misses = seen - placed[..., :2] * nearness
        weights = 1 / np.square(1 + np.square(misses / (slack * tolerance_rad)).sum(axis=2))
        best = np.argsort(-weights.sum(axis=1), kind="stable")[:count]
        steps = _gauss_newton(*(one[best] for one in (arms, placed, nearness, misses, weights)))
        rotations, shifts = (
            Rotation.from_rotvec(steps[:, :3]).as_matrix() @ rotations[best],
            shifts[best] + steps[:, 3:],
        )
    return rigid(turned_from_camera.T) @ rigid(rotations[0], shifts[0]), float(np.sqrt(weights[best[0]]).mean())


def _from_triples(points: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Without perspective a triangle's picture fixes its pose, but for which way it leans. Both ways are returned."""
    middles, seen_middles = points.mean(axis=1), seen.mean(axis=1)
    linear = (np.linalg.pinv(points - middles[:, None], 1e-4) @ (seen - seen_middles[:, None])).transpose(0, 2, 1)
    left, scales, right = np.linalg.svd(linear)
    scales = np.maximum(scales, 1e-9)
    cosine = scales[:, 1:] / scales[:, :1]
    leanings = [cosine * right[:, 1] + sign * np.sqrt(1 - cosine**2) * right[:, 2] for sign in (1, -1)]
    rows = np.concatenate([left @ np.stack([right[:, 0], leaning], axis=1) for leaning in leanings])
    rotations = np.concatenate([rows, np.cross(rows[:, 0], rows[:, 1])[:, None]], axis=1)
    centres = np.tile(np.c_[seen_middles, np.ones(len(seen))] / scales[:, :1], (2, 1))
    return rotations, centres - np.einsum("hij,hj->hi", rotations, np.tile(middles, (2, 1)))


def _gauss_newton(
    arms: np.ndarray, placed: np.ndarray, nearness: np.ndarray, misses: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """For each hypothesis, a turn about the model's origin and a shift."""
    by_shift = (np.eye(3)[:2] - (placed[..., :2] * nearness)[..., None] * (0, 0, 1)) * nearness[..., None]
    slopes = np.concatenate([np.cross(arms[:, :, None], by_shift), by_shift], axis=3).reshape(len(arms), -1, 6)
    weighted = (slopes * weights.repeat(2, axis=1)[..., None]).transpose(0, 2, 1)
    normal = weighted @ slopes
    damped = normal + np.eye(6) * (1e-5 * normal + 1e-18)
    return np.linalg.solve(damped, weighted @ misses.reshape(len(arms), -1, 1))[..., 0]
