"""What a real colour camera does to a picture."""

import io

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from ..geometry.color import LINEAR_FROM_BYTE, LUMINANCE, srgb_from_linear, to_bytes
from ..plan.randomness import SceneSeed
from ..recipe.sensor import Sensor

_MID_GREY = 0.2
# Of the noise's variance at mid grey, the part that is there in the dark too.
_READ_NOISE = 0.1


def as_sensed(rgb: np.ndarray, sensor: Sensor, seed: SceneSeed, view_index: int, camera_name: str) -> np.ndarray:
    """The settings are a view's, and so the same for all its cameras. The noise is each one's own."""
    if not sensor.model_fields_set - {"depth"}:
        return rgb
    rng = seed.generator(f"sensor {view_index}")
    warmth, vignetting, blur_px, noise = (
        one.draw(rng) for one in (sensor.white_balance, sensor.vignetting, sensor.blur, sensor.noise)
    )
    if warmth or vignetting or blur_px or noise:
        gains = 2 ** (warmth * np.array([0.5, 0, -0.5]))
        light = LINEAR_FROM_BYTE[rgb] * (gains / (gains @ LUMINANCE)).astype(np.float32)
        y, x = (np.arange(side, dtype=np.float32) - (side - 1) / 2 for side in rgb.shape[:2])
        light *= (1 - vignetting * np.add.outer(y * y, x * x) / (y[0] ** 2 + x[0] ** 2))[..., None]
        light = gaussian_filter(light, (blur_px, blur_px, 0), mode="nearest")
        grain = seed.generator(f"noise {view_index} {camera_name}").standard_normal(light.shape, np.float32)
        light += grain * noise * _MID_GREY * np.sqrt(_READ_NOISE + (1 - _READ_NOISE) * np.maximum(light, 0) / _MID_GREY)
        rgb = to_bytes(srgb_from_linear(light))
    if sensor.compression:
        file = io.BytesIO()
        Image.fromarray(rgb).save(file, "JPEG", quality=round(sensor.compression.draw(rng)))
        rgb = np.asarray(Image.open(file))
    return rgb
