"""The sets' textures: sRGB from 0 to 1, and all of them tile."""

import numpy as np
from PIL import Image, ImageDraw

from posefall.models.patterns import courses, fractal_noise, mixed

from .building import Rgb


def _shaded(color: Rgb, shade: np.ndarray) -> np.ndarray:
    return np.array(color, np.float32) * shade[..., None]


def wood(color: Rgb, boards: int, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    draws, to_joint = courses(rng, boards, 1, rng.random(boards))
    rows = np.linspace(0, 1, len(draws), endpoint=False)[:, None]
    rings = abs(np.sin(1.6 * fractal_noise(rng, 1, 5, 3) + 5 * draws + 46 * np.pi * rows)) ** 5
    shade = 1 + 0.05 * draws + 0.045 * fractal_noise(rng, 3, 140) - 0.1 * rings
    return _shaded(color, shade * (0.7 + 0.3 * np.clip(to_joint, 0, 1)))


def tiles(color: Rgb, other: Rgb, joint: Rgb, rows: int, columns: int, seed: int) -> np.ndarray:
    """Chequered where they are square, and laid like bricks where they are not."""
    rng = np.random.default_rng(seed)
    draws, to_joint = courses(rng, rows, columns, np.arange(rows) % 2 * (rows != columns) / (2 * columns))
    steps = np.arange(len(draws)) * rows // len(draws)
    face = mixed(np.array(color), np.array(other), np.add.outer(steps, steps) % 2)
    shade = 1 + 0.025 * draws + 0.025 * fractal_noise(rng, 6, 6)
    return mixed(np.array(joint), face * shade[..., None], to_joint - 1.3)


def granite(color: Rgb, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    picture = _shaded(color, 1 + 0.12 * fractal_noise(rng, 40, 40, 1.6))
    for fleck, cycles in (((0.1, 0.1, 0.11), 70), ((0.8, 0.76, 0.7), 90)):
        picture = mixed(picture, np.array(fleck), (fractal_noise(rng, cycles, cycles, 3) - 1.2) * 2)
    return picture


def marble(color: Rgb, vein: Rgb, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    veins = np.exp(-abs(fractal_noise(rng, 2, 3, 2.1)) * 16) + 0.4 * np.exp(-abs(fractal_noise(rng, 5, 3, 2)) * 22)
    return mixed(_shaded(color, 1 + 0.025 * fractal_noise(rng, 3, 3)), np.array(vein), 0.6 * veins)


def weave(color: Rgb, stripe: Rgb, stripes: int, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    threads = 1 + 0.06 * (fractal_noise(rng, 220, 14) + fractal_noise(rng, 14, 220))
    along = np.linspace(0, stripes, len(threads), endpoint=False) % 1
    bands = np.add.outer(0.6 * (along < 0.3), 0.4 * (abs(along - 0.6) < 0.06))
    return mixed(np.array(color), np.array(stripe), bands) * threads[..., None]


def rock(color: Rgb, stain: Rgb, seed: int) -> np.ndarray:
    """Pitted, cracked and stained."""
    rng = np.random.default_rng(seed)
    relief = fractal_noise(rng, 7, 7, 1.7)
    slope = np.roll(relief, 1, axis=0) - relief
    shade = 1 + 0.055 * fractal_noise(rng, 3, 4, 1.1) + 0.04 * slope / slope.std()
    shade -= 0.3 * np.clip(fractal_noise(rng, 70, 70, 2.5) - 2.2, 0, 1)
    shade -= 0.4 * np.exp(-abs(fractal_noise(rng, 2, 2, 2.3)) * 60) * (fractal_noise(rng, 2, 2, 3) > 0.4)
    return mixed(
        _shaded(color, shade), _shaded(stain, shade), np.clip((fractal_noise(rng, 4, 4, 1.25) - 0.7) * 1.2, 0, 0.75)
    )


def mosaic(seed: int) -> np.ndarray:
    """Small stones in rings of diamonds."""
    rng = np.random.default_rng(seed)
    draws, to_joint = courses(rng, 48, 48, np.zeros(48))
    offsets = abs(np.arange(len(draws)) * 48 // len(draws) - 23.5)
    palette = np.array([(0.8, 0.74, 0.6), (0.56, 0.24, 0.17), (0.8, 0.74, 0.6), (0.2, 0.3, 0.38), (0.72, 0.55, 0.25)])
    face = palette[(np.add.outer(offsets, offsets) // 3).astype(int) % len(palette)]
    shade = 1 + 0.07 * draws + 0.06 * fractal_noise(rng, 4, 4, 1.1)
    return mixed(
        np.array([0.36, 0.32, 0.27]), face * shade[..., None], to_joint - 0.8 + 0.4 * fractal_noise(rng, 60, 60)
    )


def bark(seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    ridges = np.clip(abs(fractal_noise(rng, 16, 3, 2.4)) * 1.6, 0, 1) ** 0.6
    picture = _shaded((0.42, 0.35, 0.28), 0.4 + 0.6 * ridges + 0.08 * fractal_noise(rng, 30, 30, 1.1))
    return mixed(picture, np.array([0.42, 0.47, 0.33]), np.clip(fractal_noise(rng, 5, 3) - 0.9, 0, 0.6) * ridges)


def soil(leaves: int, seed: int) -> np.ndarray:
    """Earth with grit, needles and so many fallen leaves on it."""
    rng = np.random.default_rng(seed)
    earth = _shaded((0.4, 0.32, 0.23), 1 + 0.13 * fractal_noise(rng, 6, 6, 1.0))
    earth = mixed(earth, np.array([0.58, 0.54, 0.47]), (fractal_noise(rng, 80, 80, 3.5) - 2) * 3)
    side = 2 * len(earth)
    picture = Image.fromarray((np.clip(earth, 0, 1) * 255).astype(np.uint8)).resize((side, side))
    pen, along = ImageDraw.Draw(picture, "RGBA"), np.linspace(0, 1, 9)
    half = along - 0.5 + 0.3j * np.sin(np.pi * along**0.8)
    palette = np.array([(140, 98, 52), (112, 74, 42), (164, 126, 66), (92, 66, 42), (128, 70, 38), (112, 108, 56)])
    for number in range(leaves + 500):
        centre, turn = complex(*rng.random(2)) * side, np.exp(2j * np.pi * rng.random()) * rng.uniform(45, 95)
        color = tuple((palette[rng.integers(len(palette))] * rng.uniform(0.7, 1.1)).astype(int).tolist())
        outline = np.concatenate([half, half[::-1].conj()]) * turn + centre
        for wrap in (x * side + y * side * 1j for x in (-1, 0, 1) for y in (-1, 0, 1)):
            points, shadow = ([(p.real, p.imag) for p in outline + wrap + shift] for shift in (0, 3 + 4j))
            if number * leaves // (leaves + 500) != (number + 1) * leaves // (leaves + 500):
                pen.polygon(shadow, fill=(20, 12, 5, 110))
                pen.polygon(points, fill=color)
                pen.line([points[0], points[8]], fill=(60, 40, 20, 130), width=2)
            else:
                pen.line([points[0], points[8]], fill=color, width=3)
    grain = 1 + 0.07 * fractal_noise(rng, 40, 40, 1.0)
    return np.asarray(picture.reduce(2)) / 255 * grain[..., None]
