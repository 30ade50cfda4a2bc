"""Open Image Denoise on arrays, so that pictures are clean whether or not this Blender was built with a denoiser."""

import threading
from functools import cache
from typing import Any

import numpy as np
import pyoidn

from ..errors import RunError

_QUALITIES = {
    "fast": pyoidn.OIDN_QUALITY_FAST,
    "balanced": pyoidn.OIDN_QUALITY_BALANCED,
    "high": pyoidn.OIDN_QUALITY_HIGH,
}
_MOST_MEMORY_MB = 400
# One call already uses every core.
_one_at_a_time = threading.Lock()


@cache
def _device() -> Any:
    device = pyoidn.Device(pyoidn.OIDN_DEVICE_TYPE_CPU)
    device.set_bool("setAffinity", False)
    device.commit()
    return device


@cache
def _filter(purpose: str) -> Any:
    return pyoidn.Filter(_device(), pyoidn.OIDN_FILTER_TYPE_RT)


def denoise(
    purpose: str, radiance: np.ndarray, albedo: np.ndarray, normal: np.ndarray, quality: str, clean_guides: bool = True
) -> np.ndarray:
    """All HxWx3. Each `purpose` keeps a filter of its own, because changing one's size or quality is slow."""
    images = {"color": radiance, "albedo": albedo, "normal": normal}
    images = {name: np.ascontiguousarray(image, np.float32) for name, image in images.items()}
    images["output"] = np.empty_like(images["color"])
    with _one_at_a_time:
        oidn = _filter(purpose)
        for name, image in images.items():
            oidn.set_image(name, image, pyoidn.OIDN_FORMAT_FLOAT3)
        oidn.set_bool("hdr", True)
        oidn.set_bool("cleanAux", clean_guides)
        oidn.set_int("maxMemoryMB", _MOST_MEMORY_MB)
        oidn.set_quality(_QUALITIES[quality])
        oidn.commit()
        oidn.execute()
        if message := _device().get_error():
            raise RunError(f"the denoiser failed: {message}")
    return images["output"]
