"""The viewpoint paper's accuracies: the share of instances whose angles are all within a tolerance."""

from typing import Any

import numpy as np

ANGLES = ("azimuth", "elevation", "inplane")
TOLERANCES_DEG = (5, 15, 25)
CURVE_DEG = np.arange(0, 46)


def angle_errors_deg(estimated_deg: np.ndarray, alike_deg: np.ndarray) -> np.ndarray:
    """2x3: against the true viewpoint, which is the first of those that look alike, and against the nearest of them."""
    errors = np.abs((alike_deg - estimated_deg + 180) % 360 - 180)
    return errors[[0, errors.max(axis=1).argmin()]]


def accuracies(errors_deg: np.ndarray) -> dict[str, Any]:
    """Of Nx2x3 errors. A single angle's accuracy has a tolerance of 5 degrees."""
    scores: dict[str, Any] = {}
    for suffix, errors in (("", errors_deg[:, 0]), ("_symmetric", errors_deg[:, 1])):
        curve = (errors.max(axis=1) <= CURVE_DEG[:, None]).mean(axis=1)
        scores |= {f"accuracy_{tolerance}{suffix}": float(curve[tolerance]) for tolerance in TOLERANCES_DEG}
        scores |= {f"{name}_accuracy{suffix}": float((errors[:, k] <= 5).mean()) for k, name in enumerate(ANGLES)}
        scores[f"accuracy_curve{suffix}"] = curve.round(4).tolist()
    return scores
