"""How a lone object would look if nothing shaded it: a function of the surface's normal alone.

It holds the sharp part of a crop's light, its creases and highlights. What Cycles adds, the shadows and the bounced
light, is a smooth factor that can be traced coarsely and shared among crops.
"""

from dataclasses import dataclass

import numpy as np

from ..compiled import kernel
from ..geometry.color import LUMINANCE
from ..models.material import Material
from .surfaces import NORMAL_ONE, SKY

_TABLE_SIDE = 36
# Normals that face the camera, laid out over a square by their x and y.
_X, _Y = np.meshgrid(*[np.linspace(-1, 1, _TABLE_SIDE)] * 2)
_NORMALS = np.stack([_X, _Y, -np.sqrt(np.maximum(1 - _X**2 - _Y**2, 0.01))]).reshape(3, -1)
_NORMALS = (_NORMALS / np.linalg.norm(_NORMALS, axis=0)).astype(np.float32)
_GRAZING = (1 + _NORMALS[2, :, None]) ** 5
# Of all the light. It keeps the factor finite on surfaces that only bounced light reaches.
_FLOOR = 0.04


@dataclass(frozen=True, eq=False)
class OpenLight:
    """Lamps and sky as a few distant lights, in the world's frame."""

    directions: np.ndarray  # Kx3
    colors: np.ndarray  # Kx3: how bright each makes a white surface that faces it
    spreads: np.ndarray  # K: each one's mean squared angle from its direction
    ambient: float

    @property
    def floor(self) -> float:
        return _FLOOR * float(self.colors.sum(axis=0) @ LUMINANCE) + 1e-6

    def diffuse(self, normals: np.ndarray, frame_from_world: np.ndarray) -> np.ndarray:
        """Nx3 for Nx3 normals, with the floor added."""
        cosines = normals @ (frame_from_world @ self.directions.T).astype(np.float32)
        # A wide light sets gradually.
        cosines = 0.5 * (cosines + np.sqrt(cosines * cosines + (0.3 * self.spreads).astype(np.float32)))
        return cosines @ self.colors.astype(np.float32) + np.float32(self.ambient + self.floor)

    def table(self, material: Material, camera_from_world: np.ndarray) -> np.ndarray:
        """By normal, as `shade` looks it up: what multiplies the albedo, and the sheen."""
        roughness = material.roughness or 0
        head_on = 0.08 * material.specular * (1 - material.metallic) + 0.5 * material.metallic
        taken = head_on + max(1 - roughness - head_on, 0) * min(head_on * 25, 1) * _GRAZING
        diffuse = self.diffuse(_NORMALS.T, camera_from_world) * (1 - taken) * (1 - material.metallic)
        directions = self.directions @ camera_from_world.T
        halfway = directions - (0, 0, 1)
        halfway /= np.linalg.norm(halfway, axis=1, keepdims=True) + 1e-9
        fresnel = head_on + min(head_on * 25, 1) * (1 - head_on) * (1 + halfway[:, 2]) ** 5
        # A light's width widens its highlight, and the more so towards grazing.
        widths = roughness**4 + self.spreads / (4 * np.maximum(halfway[:, 2] ** 2, 0.1)) + 1e-3
        lobes = _lobes(_NORMALS, *(np.asarray(one, np.float32) for one in (directions, halfway, widths)))
        sheen = lobes.T @ (self.colors * fresnel[:, None]).astype(np.float32) + self.ambient * taken
        return np.hstack([diffuse, sheen]).astype(np.float32).reshape(_TABLE_SIDE, _TABLE_SIDE, 6)


def as_distant_lights(radiance: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Directions, colours and spreads for an equirectangular map, bottom row first, by cutting it into equal lights."""
    height, width, _ = radiance.shape
    around, upward = np.meshgrid(
        (0.5 - (np.arange(width) + 0.5) / width) * 2 * np.pi, ((np.arange(height) + 0.5) / height - 0.5) * np.pi
    )
    points = np.dstack([np.cos(upward) * np.cos(around), np.cos(upward) * np.sin(around), np.sin(upward)]).reshape(
        -1, 3
    )
    colors = (np.maximum(radiance, 1e-9) * np.cos(upward)[..., None] * 2 * np.pi / (width * height)).reshape(-1, 3)
    weights = colors @ LUMINANCE

    def offsets(part: np.ndarray) -> np.ndarray:
        return points[part] - np.average(points[part], axis=0, weights=weights[part])

    def scatter(part: np.ndarray) -> np.ndarray:
        return weights[part] @ offsets(part) ** 2

    # The part whose light is most spread out is halved, until there are enough.
    parts = [np.arange(len(points))]
    scatters = [scatter(parts[0])]
    while len(parts) < count:
        worst = int(np.sum(scatters, axis=1).argmax())
        side = offsets(parts[worst])[:, scatters[worst].argmax()] > 0
        parts[worst : worst + 1] = halves = [parts[worst][side], parts[worst][~side]]
        scatters[worst : worst + 1] = map(scatter, halves)
    directions = np.array([weights[part] @ points[part] for part in parts])
    spreads = np.sum(scatters, axis=1) / [weights[part].sum() for part in parts]
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return directions, np.array([colors[part].sum(axis=0) for part in parts]), spreads


@kernel
def _lobes(normals: np.ndarray, directions: np.ndarray, halfway: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """GGX for each light and normal, seen along z, without its Fresnel term. `widths` is its alpha squared."""
    lobes, one = np.empty((len(widths), normals.shape[1]), np.float32), np.float32(1)
    for light in range(len(widths)):
        (lx, ly, lz), (hx, hy, hz), width = directions[light], halfway[light], widths[light]
        for k in range(normals.shape[1]):
            x, y, z = normals[0, k], normals[1, k], normals[2, k]
            lit, aligned = max(x * lx + y * ly + z * lz, np.float32(1e-6)), x * hx + y * hy + z * hz
            peak = aligned * aligned * (width - one) + one
            masking = lit * np.sqrt(z * z * (one - width) + width) - z * np.sqrt(lit * lit * (one - width) + width)
            lobes[light, k] = np.float32(0.5) * width * lit / (peak * peak * masking)
    return lobes


@kernel
def shade(bodies: np.ndarray, normal: np.ndarray, table: np.ndarray, lens: tuple, light: np.ndarray, top: int) -> None:
    """Multiplies the `light` of some rows of surface samples by the table's entries for their normals."""
    fx, fy, cx, cy = lens
    half, zero, one = np.float32((_TABLE_SIDE - 1) / 2), np.float32(0), np.float32(1)
    scale, last, entries = half / np.float32(NORMAL_ONE), np.float32(_TABLE_SIDE - 1.001), table.reshape(-1, 6)
    # The table is for rays along the axis; a ray that leans is like a normal that leans half as far.
    lean_x = (half * (1 + 0.5 * (np.arange(light.shape[1]) - cx) / fx)).astype(np.float32)
    for row in range(top, top + len(light)):
        lean_y, sides, normals, line = (
            np.float32(half * (1 + 0.5 * (row - cy) / fy)),
            bodies[row],
            normal[row],
            light[row - top],
        )
        for column in range(len(line)):
            if sides[column] == SKY:
                continue
            u = min(max(np.float32(normals[column, 0]) * scale + lean_x[column], zero), last)
            v = min(max(np.float32(normals[column, 1]) * scale + lean_y, zero), last)
            down, across = v - np.floor(v), u - np.floor(u)
            first = np.int32(v) * _TABLE_SIDE + np.int32(u)
            a, b, c, d = (
                np.uint64(first),
                np.uint64(first + 1),
                np.uint64(first + _TABLE_SIDE),
                np.uint64(first + _TABLE_SIDE + 1),
            )
            wa, wb, wc, wd = (one - across) * (one - down), across * (one - down), (one - across) * down, across * down
            for k in range(6):
                line[column, k] *= wa * entries[a, k] + wb * entries[b, k] + wc * entries[c, k] + wd * entries[d, k]
