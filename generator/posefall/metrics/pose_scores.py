"""From errors to recalls and areas."""

import numpy as np

AUC_LIMIT_M = 0.1
CURVE_M = np.linspace(0, AUC_LIMIT_M, 101)


def matched_errors(errors: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """`errors` are estimates x truths x cases, the surest estimate first, and each case has a threshold.

    In each case each estimate takes the nearest truth that is free and under the threshold. The result is truths x
    cases, and infinite for a truth that none takes.
    """
    taken, cases = np.full((errors.shape[1], len(thresholds)), np.inf), np.arange(len(thresholds))
    for own in errors:
        free = np.where(np.isinf(taken) & (own < thresholds), own, np.inf)
        nearest = free.argmin(axis=0)
        taken[nearest, cases] = np.minimum(taken[nearest, cases], free[nearest, cases])
    return taken


def area_under_curve(errors_m: np.ndarray) -> float:
    """Of the accuracy over the threshold, up to 10 cm, as a share."""
    return float(np.maximum(1 - errors_m / AUC_LIMIT_M, 0).mean())


def toolbox_area(errors_m: np.ndarray) -> float:
    """As the YCB-Video toolbox has it, which credits each step of the curve with the accuracy at its right end."""
    return area_under_curve(errors_m) + errors_m.max(where=errors_m <= AUC_LIMIT_M, initial=0) / (
        len(errors_m) * AUC_LIMIT_M
    )
