"""From an object's rough pose to the one that the depth bears out."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation

from ..dataset.reader import StoredModel
from ..fitting.icp import refined
from ..fitting.scan import Scan
from ..geometry.poses import invert, rigid, transform
from .verdict import LEAST_PIXELS, Verdict, judged

# A frame, with its `camera_from_world`.
Look = tuple[Scan, np.ndarray]
# How far off a rough pose may be. What fits further away is something else, such as the table.
ROUGHNESS_M, ROUGHNESS_DEG = 0.04, 30
# So much of a radius to the side ICP makes up for by itself.
_ICP_REACH = 0.3
_WORSE = 0.85


def overall_verdict(model: StoredModel, looks: Sequence[Look], world_from_model: np.ndarray) -> Verdict:
    return Verdict(*np.sum([judged(scan, [model], [own @ world_from_model]) for scan, own in looks], axis=0))


def placed(
    model: StoredModel, looks: Sequence[Look], rough: np.ndarray, so_far: np.ndarray | None = None
) -> np.ndarray:
    """The best of ICP's fits from all about there, unless `so_far` is as good. Poses are `world_from_model`."""
    count = min(round(ROUGHNESS_M / (3 * _ICP_REACH * model.radius_m)), 2)
    steps_m = np.arange(-count, count + 1) * ROUGHNESS_M / (count + 1.5)
    options: list[np.ndarray] = []
    for (scan, own), way_m in product(looks, product(steps_m, repeat=2)):
        start = rigid(None, (*way_m, 0)) @ own @ rough
        doubt = ROUGHNESS_M / max(transform(start, model.pivot_m)[2], ROUGHNESS_M)
        fit = invert(own) @ refined(model, scan.camera, scan.depth_m, start, doubt=doubt).camera_from_model
        if max(_departure(model, rough, fit)) < 1 and all(max(_departure(model, one, fit)) > 0.03 for one in options):
            options.append(fit)
    options.insert(0, rough if so_far is None else so_far)
    merits = np.array([overall_verdict(model, looks, one).merit[0] for one in options], float)
    # Where depth cannot tell, as about a can's axis, the rough pose decides.
    merits -= 0.15 * np.abs(merits) * [np.square(_departure(model, rough, one)).sum() for one in options]
    merits[0] += LEAST_PIXELS / 3
    return options[int(merits.argmax())]


def _departure(model: StoredModel, rough: np.ndarray, pose: np.ndarray) -> tuple[float, float]:
    """The shift and the turn, as shares of what is allowed."""
    way_m = np.linalg.norm(transform(pose - rough, model.pivot_m))
    turn_deg = np.degrees(Rotation.from_matrix(pose[:3, :3] @ rough[:3, :3].T).magnitude())
    return float(way_m) / ROUGHNESS_M, turn_deg / ROUGHNESS_DEG


def is_held(model: StoredModel, looks: Sequence[Look], world_from_model: np.ndarray) -> bool:
    """Whether it would fit clearly worse a little way off, in any direction. A sheet fits anywhere on its table."""
    merit = overall_verdict(model, looks, world_from_model).merit[0]
    return all(
        overall_verdict(model, looks, world_from_model @ rigid(None, way_m)).merit[0] < _WORSE * merit
        for way_m in np.vstack([np.eye(3), -np.eye(3)]) * model.radius_m / 2
    )
