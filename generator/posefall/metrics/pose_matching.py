"""Pairs one object's estimated poses in a frame with its true ones, anew for each error and threshold."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ..geometry.camera import Camera
from .pose_errors import BOP_STEPS, Gauge
from .pose_scores import AUC_LIMIT_M, CURVE_PX

_RECALL_DIAMETERS = 0.1


def matched_errors(
    error: Callable[[int, int], float | np.ndarray], bounds: np.ndarray, thresholds: np.ndarray
) -> np.ndarray:
    """Under each threshold each estimate, the surest first, takes the nearest truth that is free and under it.

    `error` is of an estimate and a truth, for all thresholds or for each. `bounds` are what it is at least, for each
    such pair, which in a full bin spares nearly all of them. The result is truths x thresholds, and infinite for a
    truth that none takes.
    """
    taken = np.full((bounds.shape[1], len(thresholds)), np.inf)
    for row, own in enumerate(bounds):
        best, chosen = thresholds.astype(float), np.full(len(thresholds), -1)
        for column in np.argsort(own, kind="stable").tolist():
            if not own[column] < best.max():
                break
            if (is_open := np.isinf(taken[column]) & (own[column] < best)).any():
                is_better = is_open & ((errors := error(row, column)) < best)
                best, chosen[is_better] = np.where(is_better, errors, best), column
        taken[chosen[chosen >= 0], chosen >= 0] = best[chosen >= 0]
    return taken


def taken_errors(
    gauge: Gauge,
    camera: Camera,
    depth_m: np.ndarray | None,
    estimates: Sequence[np.ndarray],
    truths: Sequence[np.ndarray],
) -> dict[str, np.ndarray]:
    """`matched_errors` for each kind of error. ADD and ADD-S have a tenth of the diameter, and then 10 cm."""
    middle_m = gauge.vertices_m.mean(axis=0)
    radius_m = np.linalg.norm(gauge.vertices_m - middle_m, axis=1).max()
    # How far a symmetry can move the middle.
    play_m = np.linalg.norm((gauge.motions @ np.append(middle_m, 1))[:, :3] - middle_m, axis=1).max()
    ours, theirs = ((np.reshape(poses, (-1, 4, 4)) @ np.append(middle_m, 1))[:, :3] for poses in (estimates, truths))
    apart_m = np.linalg.norm(ours[:, None] - theirs, axis=2)
    # Between the discs within which they show. Behind the camera, and far off its axis, anything may be anywhere.
    reaches_px = [
        1.5
        * max(camera.fx, camera.fy)
        * radius_m
        * np.linalg.norm(own, axis=1)
        / np.maximum(own[:, 2] - radius_m, 1e-9) ** 2
        for own in (ours, theirs)
    ]
    gaps_px = np.linalg.norm(camera.project_clamped(ours)[:, None] - camera.project_clamped(theirs), axis=2)
    gaps_px -= reaches_px[0][:, None] + reaches_px[1]

    def vsd(estimated: np.ndarray, true: np.ndarray) -> np.ndarray:
        assert depth_m is not None
        return gauge.vsd(camera, depth_m, estimated, true).repeat(len(BOP_STEPS))

    distances_m = np.array([_RECALL_DIAMETERS * gauge.diameter_m, AUC_LIMIT_M])
    may_overlap = (gaps_px < 0) & (apart_m < 2 * radius_m + gauge.diameter_m) & (depth_m is not None)
    kinds: dict[str, tuple[Callable, np.ndarray, np.ndarray]] = {
        "add": (gauge.add_m, apart_m * (1 - 1e-9), distances_m),
        # A mean of distances from a ball is no less than that of the points' mean.
        "adds": (gauge.adds_m, apart_m - 1.01 * radius_m, distances_m),
        "reprojection": (partial(gauge.reprojection_px, camera), gaps_px, CURVE_PX),
        "mssd": (gauge.mssd_m, apart_m - play_m - 1e-4 * radius_m, BOP_STEPS * gauge.diameter_m),
        "mspd": (partial(gauge.mspd_px, camera), gaps_px, BOP_STEPS * camera.width / 6.4),
        "vsd": (vsd, 1.0 - may_overlap, np.tile(BOP_STEPS, len(BOP_STEPS))),
    }
    return {
        name: matched_errors(lambda row, column, error=error: error(estimates[row], truths[column]), bounds, thresholds)  # type: ignore[misc]
        for name, (error, bounds, thresholds) in kinds.items()
    }
