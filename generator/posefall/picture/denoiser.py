"""Open Image Denoise on arrays, so that pictures are clean whether or not this Blender was built with a denoiser."""

import sys
import threading
from functools import cache
from typing import Any

import numpy as np

from ..errors import RunError

# pyoidn loads PyTorch wherever it finds it, which would double a worker's start.
if _hides_torch := "torch" not in sys.modules:
    sys.modules["torch"] = None  # type: ignore[assignment]
try:
    import pyoidn
finally:
    if _hides_torch:
        del sys.modules["torch"]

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


def denoise(purpose: str, radiance: np.ndarray, albedo: np.ndarray, normal: np.ndarray, quality: str) -> np.ndarray:
    """All HxWx3, and the guides clean. Each `purpose` keeps a filter of its own, because changing one is slow."""
    return _filtered(purpose, quality, color=radiance, albedo=albedo, normal=normal)


def cleaned_guides(albedo: np.ndarray, normal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return _filtered("albedo", "fast", albedo=albedo), _filtered("normal", "fast", normal=normal)


def _filtered(purpose: str, quality: str, **images: np.ndarray) -> np.ndarray:
    images = {name: np.ascontiguousarray(image, np.float32) for name, image in images.items()}
    images["output"] = np.empty_like(next(iter(images.values())))
    with _one_at_a_time:
        oidn = _filter(purpose)
        for name, image in images.items():
            oidn.set_image(name, image, pyoidn.OIDN_FORMAT_FLOAT3)
        for setting in ("hdr", "cleanAux"):
            oidn.set_bool(setting, "color" in images)
        oidn.set_int("maxMemoryMB", _MOST_MEMORY_MB)
        oidn.set_quality(_QUALITIES[quality])
        oidn.commit()
        oidn.execute()
        if message := _device().get_error():
            raise RunError(f"the denoiser failed: {message}")
    return images["output"]
