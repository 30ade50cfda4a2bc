"""Renders, and hands back the passes as arrays."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
import OpenEXR

from .versions import pass_name


def render_passes(scene: Any, scratch: Path) -> dict[str, np.ndarray]:
    """HxWxC floats by pass name, top row first."""
    # An uncompressed file is the fastest way out of Blender; the compositor takes several times as long.
    path = scratch / "passes.exr"
    scene.render.filepath = str(path)
    bpy.ops.render.render(write_still=True, scene=scene.name)
    planes: dict[str, dict[str, np.ndarray]] = {}
    for part in OpenEXR.File(str(path), separate_channels=True).parts:
        for name, channel in part.channels.items():
            _, layer, letter = name.rsplit(".", 2)
            planes.setdefault(pass_name(layer), {})[letter] = channel.pixels
    path.unlink()
    passes = {name: np.dstack([found[k] for k in "RGBAXYZ" if k in found]) for name, found in planes.items()}
    # A single NaN would spread through the denoiser.
    return {name: array if np.isfinite(array.sum()) else np.nan_to_num(array) for name, array in passes.items()}
