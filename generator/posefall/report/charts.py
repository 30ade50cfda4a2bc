"""Numbers as what the page draws: outlines for SVG, and small pictures as data URIs."""

import base64
import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

_RAMP = np.array([(253, 231, 37), (94, 201, 98), (33, 145, 140), (59, 82, 139), (68, 1, 84)])[::-1]
_NOTHING = (200, 200, 200)


@dataclass(frozen=True)
class Histogram:
    title: str
    outline: str  # an SVG path in a square of 100
    ticks: list[str]
    note: str


@dataclass(frozen=True)
class HeatMap:
    title: str
    uri: str
    ticks: list[str]
    note: str


def data_uri(image: Image.Image, kind: str) -> str:
    """`kind` is jpeg or png."""
    file = io.BytesIO()
    image.save(file, kind, quality=82)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def ramp(shares: np.ndarray, known: np.ndarray) -> Image.Image:
    """From dark blue at 0 to yellow at 1, and grey where nothing is known."""
    colors = np.dstack([np.interp(shares, np.linspace(0, 1, len(_RAMP)), channel) for channel in _RAMP.T])
    return Image.fromarray(np.where(known[..., None], colors, _NOTHING).astype(np.uint8))


def depth_picture(depth_m: np.ndarray) -> Image.Image:
    """Yellow is near."""
    near_m, far_m = np.quantile(depth_m[depth_m > 0], (0.01, 0.95)) if depth_m.any() else (0, 1)
    return ramp((far_m - depth_m) / max(far_m - near_m, 1e-3), depth_m > 0)


def histogram(title: str, values: np.ndarray, low: float, high: float, bins: int = 36, unit: str = "") -> Histogram:
    values = values[np.isfinite(values)]
    counts, _ = np.histogram(np.clip(values, low, high), bins, (low, high))
    tops = 100 - 100 * counts / max(counts.max(), 1)
    outline = "M0 100" + "".join(f"V{top:.1f}H{100 * (k + 1) / bins:.2f}" for k, top in enumerate(tops)) + "V100Z"
    note = f"median {np.median(values):.3g}{unit}, peak {counts.max():,}" if len(values) else "not in the dataset"
    return Histogram(title, outline, [f"{tick:.3g}{unit}" for tick in (low, (low + high) / 2, high)], note)


def heat_map(title: str, counts: np.ndarray, ticks: list[str], note: str) -> HeatMap:
    """The first row is at the top, and empty cells are grey."""
    return HeatMap(title, data_uri(ramp(counts / max(counts.max(), 1), counts > 0), "png"), ticks, note)
