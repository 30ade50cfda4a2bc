"""Do the picture's edges lie on the masks' edges?"""

import numpy as np

# Contrast across the masks' outlines is compared with contrast this many pixels to either side.
_ASIDE_PX = (-3, -2, 2, 3)
# A step of this many grey levels, summed over the channels, counts as half an edge.
_HALF_EDGE = 24
_FEWEST_CROSSINGS = 150
LEAST_EDGE_RATIO = 1.15


def edge_ratio(rgb: np.ndarray, owners: np.ndarray) -> float | None:
    """How much stronger the picture's edges are on the outlines of `owners` than beside them.

    Another view's picture, or one shifted by two pixels, gives about 1 or less. None if there is too little to go by.
    """
    reach = max(_ASIDE_PX) + 1
    strengths = []
    for picture, ids in ((rgb, owners), (rgb.transpose(1, 0, 2), owners.T)):
        outline = ids[:, 1:] != ids[:, :-1]
        rows, columns = np.nonzero(outline[:, reach:-reach])
        columns = columns + reach + np.array([0, *_ASIDE_PX])[:, None]
        # Beside a thin part lies its other outline, which is no fair comparison.
        alone = ~outline[rows, columns[1:]].any(axis=0)
        rows, columns = rows[alone], columns[:, alone]
        steps = np.abs(picture[rows, columns + 1].astype(np.int16) - picture[rows, columns]).sum(axis=2)
        strengths.append(steps / (steps + _HALF_EDGE))
    strength = np.concatenate(strengths, axis=1)
    if strength.shape[1] < _FEWEST_CROSSINGS:
        return None
    on, *beside = strength.mean(axis=1)
    return float(on / max(*beside, 1e-3))
