"""Generated materials for floors, walls and clutter. All of them tile."""

import colorsys
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import fft

from ..geometry.color import to_bytes
from .material import Material

_SIZE = 768
_V, _U = (np.mgrid[:_SIZE, :_SIZE].astype(np.float32) + 0.5) / _SIZE

# An sRGB picture from 0 to 1, and a roughness.
Pattern = tuple[np.ndarray, float]


@lru_cache(maxsize=16)
def generated_material(seed: int) -> Material:
    rng = np.random.default_rng(seed)
    picture, roughness = _PATTERNS[seed % len(_PATTERNS)](rng)
    return Material(color=(1, 1, 1), color_map=to_bytes(np.clip(picture, 0.03, 0.92)), roughness=roughness)


def fractal_noise(rng: np.random.Generator, cycles_u: float, cycles_v: float, falloff: float = 1.3) -> np.ndarray:
    """Fractal noise of unit deviation, whose largest features repeat about so many times across the tile."""
    u, v = fft.rfftfreq(_SIZE, 1 / _SIZE) / cycles_u, fft.fftfreq(_SIZE, 1 / _SIZE)[:, None] / cycles_v
    amplitude = (1 + (u * u + v * v).astype(np.float32)) ** (-falloff / 2)
    amplitude[0, 0] = 0
    phases = rng.standard_normal((*amplitude.shape, 2), np.float32).view(np.complex64)[..., 0]
    field = fft.irfft2(amplitude * phases)
    return field / field.std()


def _tint(rng: np.random.Generator, saturation: float, value: tuple[float, float]) -> np.ndarray:
    return np.array(colorsys.hsv_to_rgb(rng.random(), rng.uniform(0, saturation), rng.uniform(*value)), np.float32)


def mixed(a: np.ndarray, b: np.ndarray, share_of_b: np.ndarray) -> np.ndarray:
    return a + (b - a) * np.clip(share_of_b, 0, 1)[..., None]


def courses(rng: np.random.Generator, rows: int, columns: int, shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For rows of shifted blocks: a normal random number per block, and the distance to a joint in pixels."""
    row = (_V * rows).astype(int)
    along = (_U + shifts.astype(np.float32)[row]) % 1 * columns
    draws = rng.standard_normal((rows, columns + 1), np.float32)[row, along.astype(int)]
    to_joint = np.minimum((0.5 - abs(_V * rows % 1 - 0.5)) / rows, (0.5 - abs(along % 1 - 0.5)) / columns)
    return draws, to_joint * _SIZE


def _planks(rng: np.random.Generator) -> Pattern:
    rows = int(rng.integers(5, 11))
    draws, to_joint = courses(rng, rows, 1, rng.random(rows))
    wood = np.array(colorsys.hsv_to_rgb(rng.uniform(0.06, 0.1), rng.uniform(0.3, 0.6), rng.uniform(0.4, 0.85)), "f4")
    rings = abs(np.sin(2.2 * fractal_noise(rng, 1, 6, 3) + 5 * draws + 40 * np.pi * _V)) ** 4
    shade = 1 + 0.07 * draws + 0.045 * fractal_noise(rng, 3, 120) - 0.1 * rings + 0.03 * fractal_noise(rng, 2, 6)
    return mixed(wood * 0.35, wood * shade[..., None], to_joint - 0.3), rng.uniform(0.35, 0.6)


def _tiles(rng: np.random.Generator) -> Pattern:
    count = 2 * int(rng.integers(2, 6))
    brick = rng.random() < 0.4
    draws, to_joint = courses(rng, count * (1 + brick), count, np.arange(2 * count) % 2 * brick / (2 * count))
    face = _tint(rng, 0.45, (0.4, 0.9))
    if not brick and rng.random() < 0.4:
        face = mixed(face, _tint(rng, 0.5, (0.2, 0.9)), ((_U * count).astype(int) + (_V * count).astype(int)) % 2)
    shade = 1 + rng.uniform(0.01, 0.07) * draws + 0.03 * fractal_noise(rng, 8, 8)
    return mixed(_tint(rng, 0.1, (0.2, 0.8)), face * shade[..., None], to_joint - 1.2), rng.uniform(0.3, 0.6)


def _concrete(rng: np.random.Generator) -> Pattern:
    shade = 1 + 0.07 * fractal_noise(rng, 3, 3, 1.1) - 0.2 * np.clip(fractal_noise(rng, 90, 90, 2) - 2.3, 0, 1)
    return _tint(rng, 0.15, (0.35, 0.75)) * shade[..., None], rng.uniform(0.6, 0.9)


def _marble(rng: np.random.Generator) -> Pattern:
    veins = np.exp(-abs(fractal_noise(rng, 2, 3, 2.1)) * 14) + 0.5 * np.exp(-abs(fractal_noise(rng, 5, 3, 2)) * 20)
    stone = _tint(rng, 0.15, (0.25, 0.9)) * (1 + 0.04 * fractal_noise(rng, 3, 3))[..., None]
    return mixed(stone, _tint(rng, 0.3, (0.2, 0.8)), 0.7 * veins), rng.uniform(0.28, 0.45)


def _terrazzo(rng: np.random.Generator) -> Pattern:
    picture = _tint(rng, 0.15, (0.5, 0.88))
    for cycles in rng.uniform(15, 70, 3):
        picture = mixed(picture, _tint(rng, 0.6, (0.2, 0.9)), (fractal_noise(rng, cycles, cycles, 4) - 1.3) * 6)
    return picture, rng.uniform(0.35, 0.6)


def _cloth(rng: np.random.Generator) -> Pattern:
    count, width = int(rng.integers(4, 16)), rng.uniform(0.15, 0.5)
    stripes = 0.5 * (_U * count % 1 < width) + 0.5 * (_V * count % 1 < width) * rng.integers(2)
    weave = 1 + 0.04 * (fractal_noise(rng, 200, 12) + fractal_noise(rng, 12, 200))
    return mixed(_tint(rng, 0.5, (0.4, 0.9)), _tint(rng, 0.8, (0.2, 0.8)), stripes) * weave[..., None], 0.9


def _worn_paint(rng: np.random.Generator) -> Pattern:
    paint = _tint(rng, 0.6, (0.3, 0.8)) * (1 + 0.03 * fractal_noise(rng, 6, 6))[..., None]
    return mixed(paint, _tint(rng, 0.3, (0.25, 0.7)), (fractal_noise(rng, 4, 4) - 1.2) * 3), rng.uniform(0.4, 0.8)


_PATTERNS: tuple[Callable[[np.random.Generator], Pattern], ...] = (
    _planks,
    _planks,
    _tiles,
    _concrete,
    _marble,
    _terrazzo,
    _cloth,
    _worn_paint,
)
