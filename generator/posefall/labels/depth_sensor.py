"""Depth as a structured-light or stereo sensor would report it."""

import math

import numpy as np
from scipy.ndimage import binary_dilation, gaussian_filter

from ..recipe.sensor import DepthSensor

# Neighbours whose depths differ by this share, beyond what their slope explains, are on two surfaces.
_STEP = 0.015
# Such sensors match small windows, so neighbours' errors are alike.
_NOISE_WIDTH_PX = 1.0


def sensed_depth_m(
    depth_m: np.ndarray, facing: np.ndarray, is_glass: np.ndarray, spec: DepthSensor, rng: np.random.Generator
) -> np.ndarray:
    """`facing` is the cosine between each pixel's ray and its surface's normal. Holes are 0."""
    noise_m, step_m, edges_px, grazing_deg = (
        one.draw(rng) for one in (spec.noise, spec.quantization, spec.edges, spec.grazing)
    )
    errors, raggedness = (
        gaussian_filter(rng.standard_normal(depth_m.shape, np.float32), _NOISE_WIDTH_PX) for _ in "ab"
    )
    errors, raggedness = errors / errors.std(), raggedness / raggedness.std()
    # These sensors measure disparity, in which noise and steps are even. In depth they grow with its square.
    nearness = np.divide(1, depth_m, out=np.zeros_like(depth_m), where=depth_m > 0)
    measured = nearness + noise_m * errors
    measured = np.rint(measured / step_m) * step_m if step_m else measured
    holes = (depth_m < spec.range[0]) | (depth_m > spec.range[1]) | (depth_m == 0) | (measured <= 0)
    holes |= is_glass & spec.glass
    if grazing_deg < 90:
        holes |= facing < math.cos(math.radians(grazing_deg)) * (1 + 0.15 * raggedness)
    if edges_px:
        # On any plane, 1 / z changes evenly from pixel to pixel.
        padded = np.pad(nearness, 1, mode="reflect", reflect_type="odd")
        bends = np.maximum(np.abs(np.diff(padded, 2, axis=0))[:, 1:-1], np.abs(np.diff(padded, 2, axis=1))[1:-1])
        rim = bends > _STEP * nearness
        for width in range(1, math.ceil(edges_px) + 1):
            holes |= rim & (width <= edges_px + 0.5 + 0.5 * raggedness)
            rim = binary_dilation(rim)
    return np.divide(1, measured, out=np.zeros_like(depth_m), where=~holes)
