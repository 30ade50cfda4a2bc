"""From errors to recalls and areas."""

import numpy as np

AUC_LIMIT_M = 0.1
CURVE_M = np.linspace(0, AUC_LIMIT_M, 101)
CURVE_PX = np.arange(41)


def area_under_curve(errors_m: np.ndarray) -> float:
    """Of the accuracy over the threshold, up to 10 cm, as a share."""
    return float(np.maximum(1 - errors_m / AUC_LIMIT_M, 0).mean())


def toolbox_area(errors_m: np.ndarray) -> float:
    """As the YCB-Video toolbox has it, which credits each step of the curve with the accuracy at its right end."""
    return area_under_curve(errors_m) + errors_m.max(where=errors_m <= AUC_LIMIT_M, initial=0) / (
        len(errors_m) * AUC_LIMIT_M
    )
