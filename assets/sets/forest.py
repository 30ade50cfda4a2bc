"""A forest floor: leaf litter, grass, ferns, boulders, a fallen trunk and a path, under broken sunlight."""

from typing import Any

import numpy as np

from posefall.geometry.poses import transform
from posefall.models.shapes import grid_triangles

from . import pictures
from .building import Finish, Part, Set
from .forms import foliage, leaf, pose, rod, stone, tuft, turned, waves

_PLACES = {"meadow": (-2.2, 1.6), "boulder": (2.3, 1.9), "log": (2.4, -1.9), "roots": (-2.3, -2.2), "path": (0, 0)}
_SUNLIGHT = np.array([-0.45, 0.35, -0.82])


def _height(points: np.ndarray) -> np.ndarray:
    """Nearly level where objects land, and rising all round to hide the horizon."""
    reach = np.linalg.norm(points, axis=-1)
    rolling = 0.25 * waves(points, 11, 1) * np.clip((reach - 3.5) / 6, 0, 1) + 0.009 * np.maximum(reach - 9, 0) ** 2
    return rolling + 0.014 * waves(points, 2.2, 2) + 0.0025 * waves(points, 0.45, 3) - 0.025 * _on_path(points)


def _on_path(points: np.ndarray) -> np.ndarray:
    aside = np.abs(points[..., 0] - 0.5 * np.sin(0.5 * points[..., 1])) + 0.06 * waves(points, 0.7, 4)
    return np.clip((0.65 - aside) / 0.25, 0, 1)


def _grounded(x: float, y: float, above: float = 0) -> tuple[float, float, float]:
    return x, y, float(_height(np.array([x, y]))) + above


def build(wood: Set) -> None:
    _Forest(wood).build()


class _Forest:
    def __init__(self, wood: Set) -> None:
        self.wood, self.rng = wood, np.random.default_rng(3)
        self.green = Finish("plants", roughness=0.65, crease_deg=180)
        self.bark = Finish("bark", pictures.bark(1), 0.7, 0.9, crease_deg=70)
        self.rock = Finish("rock", pictures.rock((0.55, 0.55, 0.52), (0.33, 0.42, 0.2), 2), 0.8, 0.85, crease_deg=45)

    def build(self) -> None:
        self._ground()
        self._trees()
        self._landmarks()
        self._undergrowth()
        self.wood.sky((0.8, 0.88, 0.85), (0.68, 0.8, 0.97), 1.7)
        self.wood.lamp("SUN", (0, 0, 20), (1, 0.93, 0.78), _SUNLIGHT.tolist(), energy=4, angle=0.012)
        for (name, place), heading in zip(_PLACES.items(), (40, -10, -150, 135, 0), strict=True):
            self.wood.location(name, _grounded(*place, 0.05), heading)

    def _ground(self) -> None:
        steps = np.linspace(-1, 1, 121)
        points = np.dstack(np.meshgrid(*[6 * steps + 22 * steps**7] * 2))
        triangles = grid_triangles(np.dstack([points, _height(points)]))
        flat = triangles[..., :2]
        grassy = np.clip(1.7 - np.linalg.norm(flat - _PLACES["meadow"], axis=-1) / 1.2, 0, 1)
        mossy = np.maximum(np.clip(waves(flat, 2.5, 5) - 0.3, 0, 0.8), grassy)[..., None]
        tints = (1 - mossy * np.array([0.35, 0, 0.35])) * (0.92 + 0.04 * waves(flat, 1.2, 6))[..., None]
        trodden = _on_path(flat.mean(axis=1)) > 0.5
        for part, finish in (
            (~trodden, Finish("litter", pictures.soil(1500, 3), 1.0, 0.9, crease_deg=180)),
            (trodden, Finish("trail", pictures.soil(90, 4), 1.0, 0.95, crease_deg=180)),
        ):
            self.wood.add(triangles[part], finish, tints[part])

    def _trunk(self, seed: int) -> np.ndarray:
        heights = np.array([-0.3, 0, 0.06, 0.14, 0.25, 0.45, 0.8, 1.5, 3, 5, 9])
        angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
        roots = np.maximum(np.cos(5 * angles + seed + np.sin(2 * angles)), 0) ** 2
        radii = (0.2 - 0.013 * heights)[:, None] + (0.07 + 0.22 * roots) * np.exp(-np.maximum(heights, -0.05) / 0.2)[
            :, None
        ]
        sway = 0.035 * heights[:, None] * np.sin(np.outer(heights, (0.4, 0.5)) + seed)
        return rod(np.column_stack([sway, heights]), radii, 24)

    def _trees(self) -> None:
        rng, wood = self.rng, self.wood
        trunks = [wood.prop("trunk", Part(self._trunk(seed), self.bark)) for seed in range(3)]
        crown = self._plant("crown", *foliage(rng, 170, (2.2, 2.2, 1.5), 0.62, (0.33, 0.5, 0.2)))
        places = [np.add(_PLACES["roots"], (-0.55, -0.55))]
        while len(places) < 85:
            place = rng.normal(0, 8.5, 2)
            clear = np.linalg.norm(place - np.array([*_PLACES.values(), *places]), axis=1).min() > 1.9
            if clear and not _on_path(place) and np.abs(place).max() < 24:
                places.append(place)
        for number, (x, y) in enumerate(places):
            scale = rng.uniform(0.6, 1.35) if number else 1.3
            wood.put(trunks[rng.integers(3)], pose(_grounded(x, y), rng.uniform(0, 360), scale))
            wood.put(crown, pose(_grounded(x, y, 7 * scale), rng.uniform(0, 360), scale), soft=True)

    def _plant(self, name: str, triangles: np.ndarray, tints: np.ndarray) -> Any:
        return self.wood.prop(name, Part(triangles, self.green, tints))

    def _landmarks(self) -> None:
        add, rng = self.wood.add, self.rng
        x, y = _PLACES["boulder"]
        for seed, (dx, dy, size) in enumerate(
            ((0.1, 0.85, (0.8, 0.55, 0.65)), (0.85, 0.2, (0.4, 0.35, 0.3)), (-0.7, 0.45, (0.25, 0.2, 0.16)))
        ):
            add(stone(size, seed, 4 if seed == 0 else 3) + _grounded(x + dx, y + dy, 0.2 * size[2]), self.rock)
        slab = stone((0.75, 0.65, 0.3), 9, 4)
        slab[..., 2] = np.minimum(slab[..., 2], 0.09 + 0.003 * waves(slab[..., :2], 0.3, 1))
        add(slab + _grounded(x, y, -0.06), self.rock)
        x, y = _PLACES["log"]
        along = np.linspace(-1.6, 1.6, 30)
        spine = np.column_stack([along, 0.58 + 0.05 * np.sin(along * 1.5), np.full(30, 0.15)])
        radii = 0.2 - 0.015 * along[:, None] + 0.008 * rng.normal(size=(30, 18))
        place = pose(_grounded(x, y), -150)
        log = transform(place, rod(spine, radii, 18))
        moss = np.clip((log[..., 2:] - 0.27) * 12 + 0.4 * waves(log, 0.6, 2)[..., None], 0, 1)
        lying = Finish("log", pictures.bark(1).transpose(1, 0, 2), 0.7, 0.9, crease_deg=70)
        add(log, lying, 1 - moss * np.array([0.3, 0, 0.45]))
        for spots, cap in (
            (transform(place, rng.normal((0.45, 0.3, 0), (0.12, 0.03, 0), (6, 3))), (0.75, 0.2, 0.1)),
            (rng.normal((-2.2, -2.75, 0), (0.1, 0.06, 0), (7, 3)), (0.72, 0.55, 0.35)),
        ):
            for spot in spots:
                at = pose(_grounded(spot[0], spot[1]), rng.uniform(0, 360), rng.uniform(0.5, 1.1), rng.uniform(0, 15))
                add(
                    transform(at, turned([(0.011, -0.01), (0.007, 0.06)], sides=8)),
                    self.green,
                    (0.88, 0.84, 0.72),
                    soft=True,
                )
                add(
                    transform(
                        at, turned([(0, 0.058), (0.036, 0.055), (0.03, 0.07), (0.016, 0.079), (0, 0.082)], sides=14)
                    ),
                    self.green,
                    cap,
                    soft=True,
                )

    def _fern(self) -> Any:
        parts, tints = [], []
        for heading in np.arange(0, 360, 45) + self.rng.normal(0, 12, 8):
            length, rise, shade = self.rng.uniform(0.35, 0.6), self.rng.uniform(0.7, 1.4), self.rng.uniform(0.8, 1.15)
            along = np.linspace(0.12, 1, 20)
            spine = length * np.column_stack([0 * along, along, rise * along * (1.25 - along)])
            widths = 0.2 * length * np.sin(np.pi * along[:-1] ** 0.7)
            for side in (-1, 1):
                tips = (spine[:-1] + spine[1:]) / 2 + widths[:, None] * np.array([side, 0.3, -0.2])
                parts.append(transform(pose((0, 0, 0), heading), np.stack([spine[:-1], tips, spine[1:]], axis=1)))
                tints.append(np.broadcast_to(np.array([0.3, 0.5, 0.2]) * shade, parts[-1].shape))
        return self._plant("fern", np.concatenate(parts), np.concatenate(tints))

    def _scatter(
        self,
        props: list[Any],
        places: np.ndarray,
        scales: tuple[float, float],
        free_m: float = 0,
        above: float = 0,
        tilt_deg: float = 0,
    ) -> None:
        """Nothing comes within `free_m` of a location, and then nothing grows on the path either."""
        for place in places:
            if not free_m or (
                np.linalg.norm(place - np.array([*_PLACES.values()]), axis=1).min() > free_m and not _on_path(place)
            ):
                at = pose(
                    _grounded(place[0], place[1], above),
                    self.rng.uniform(0, 360),
                    self.rng.uniform(*scales),
                    self.rng.normal(0, tilt_deg),
                )
                self.wood.put(props[self.rng.integers(len(props))], at, soft=True)

    def _undergrowth(self) -> None:
        rng = self.rng

        def around(count: int, spread: float, *names: str) -> np.ndarray:
            return np.concatenate([rng.normal(_PLACES[name], spread, (count, 2)) for name in names or _PLACES])

        short = [self._plant("grass", *tuft(rng, 60, 0.06, 0.06, (0.36, 0.53, 0.2))) for _ in range(3)]
        tall = [self._plant("sedge", *tuft(rng, 26, 0.24, 0.025, (0.38, 0.52, 0.22))) for _ in range(3)]
        self._scatter(short, around(430, 0.62, "meadow"), (0.7, 1.3))
        self._scatter(tall, np.vstack([around(55, 1.1), rng.normal(0, 5, (200, 2))]), (0.5, 1.3), free_m=0.5)
        self._scatter(
            [self._fern() for _ in range(3)],
            np.vstack([around(9, 1.2), rng.normal(0, 5.5, (110, 2))]),
            (0.7, 1.5),
            free_m=0.95,
        )
        bushes = [
            self._plant("bush", *foliage(rng, 260, (0.9, 0.9, 0.8), 0.2, color))
            for color in ((0.27, 0.44, 0.18), (0.36, 0.5, 0.2))
        ]
        self._scatter(bushes, rng.normal(0, 7.5, (110, 2)), (0.8, 2), free_m=3.6, above=0.5)
        colors = ((0.6, 0.4, 0.18), (0.48, 0.3, 0.16), (0.72, 0.56, 0.22), (0.55, 0.28, 0.14))
        heaps = []
        for _ in range(4):
            poses = [
                pose(
                    (*rng.normal(0, 0.09, 2), rng.uniform(0.003, 0.012)),
                    rng.uniform(0, 360),
                    rng.uniform(0.7, 1.2),
                    rng.normal(0, 10),
                )
                for _ in range(8)
            ]
            parts = [
                Part(transform(one, leaf(0.065, 0.04, rng.uniform(-0.1, 0.3))), self.green, colors[rng.integers(4)])
                for one in poses
            ]
            heaps.append(self.wood.prop("leaves", *parts))
        self._scatter(
            heaps, np.vstack([around(170, 0.9, "log", "roots", "boulder"), around(110, 1.3, "path")]), (0.9, 1.1)
        )
        pebbles = [
            self.wood.prop("pebble", Part(stone(rng.uniform(0.5, 1, 3), seed, 1), self.rock)) for seed in range(4)
        ]
        self._scatter(pebbles, rng.normal(0, (0.35, 1.3), (130, 2)), (0.008, 0.028))
        self._scatter(pebbles, rng.normal(0, 5, (50, 2)), (0.1, 0.4), free_m=1.9)
        sticks = np.column_stack([np.linspace(-0.15, 0.15, 5), np.zeros((5, 2))]) + rng.normal(
            0, (0.01, 0.012, 0.003), (3, 5, 3)
        )
        twigs = [
            self.wood.prop("twig", Part(rod(stick, np.linspace(0.006, 0.003, 5), 5), self.bark)) for stick in sticks
        ]
        self._scatter(twigs, around(30, 1), (0.5, 1.5), above=0.008)
