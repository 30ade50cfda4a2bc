"""A ruined stone temple: a paved court between colonnades, with steps up to a roofed altar."""

import numpy as np

from posefall.geometry.poses import transform

from . import pictures
from .building import Finish, Part, Set
from .forms import box, foliage, pose, rod, stone, tuft, turned, waves

_HALF_WIDTH, _SOUTH, _NORTH, _AISLE = 5.2, -7.0, 7.0, 3.2
_FIRST_STEP, _TREAD, _RISE, _STEPS = 1.6, 0.6, 0.15, 3
_DAIS, _COLUMN = _RISE * _STEPS, 3.8


def build(site: Set) -> None:
    _Temple(site).build()


class _Temple:
    def __init__(self, site: Set) -> None:
        self.site, self.rng = site, np.random.default_rng(2)
        self.sandstone = Finish("sandstone", pictures.rock((0.8, 0.69, 0.52), (0.55, 0.47, 0.36), 1), 1.0, 0.85)
        self.paving = Finish("paving", pictures.rock((0.7, 0.64, 0.54), (0.44, 0.46, 0.33), 2), 0.9, 0.8)
        self.marble = Finish("marble", pictures.marble((0.82, 0.79, 0.72), (0.5, 0.42, 0.34), 3), 1.0, 0.45)
        self.plain = Finish("plain", roughness=0.85, crease_deg=50)

    def build(self) -> None:
        self._floor()
        self._walls()
        self._columns()
        self._altar()
        self._ruin()
        site = self.site
        site.sky((0.95, 0.9, 0.82), (0.5, 0.66, 0.92), 1.0)
        site.lamp("SUN", (0, 0, 12), (1, 0.88, 0.7), (0.55, 0.4, -0.75), energy=3.6, angle=0.015)
        site.location("court", (0, -2.2, 0))
        site.location("steps", (0.9, _FIRST_STEP + 0.3, _RISE), 15)
        site.location("altar", (0, 5.1, _DAIS + 0.85))
        site.location("colonnade", (-4.05, -0.75, 0), 80)
        site.location("ruin", (2.5, -4.3, 0), -70)

    def _shade(self) -> np.ndarray:
        return np.clip(self.rng.uniform(0.82, 1) + self.rng.normal(0, 0.012, 3), 0, 1)

    def _laid(self, start: float, end: float, length: float) -> list[tuple[float, float]]:
        """Stones of about this length that fill a row."""
        edges = np.cumsum([0, *self.rng.uniform(0.7, 1.3, max(round((end - start) / length), 1))])
        edges = start + edges / edges[-1] * (end - start)
        return list(zip((edges[:-1] + 0.005).tolist(), (edges[1:] - 0.005).tolist(), strict=True))

    def _floor(self) -> None:
        add = self.site.add
        add(box((-60, 60), (-60, 60), (-0.3, -0.012)), Finish("earth", pictures.soil(0, 4), 1.2, 0.95))
        for ys in self._laid(_SOUTH, _FIRST_STEP, 0.55):
            for xs in self._laid(-_HALF_WIDTH, _HALF_WIDTH, 0.75):
                # Slabs are missing near the fallen column.
                if np.hypot(xs[0] - 3, ys[0] + 5) > 1.8 or self.rng.random() < 0.7:
                    add(box(xs, ys, (-0.1, self.rng.uniform(-0.003, 0.001)), 0.008), self.paving, self._shade())
        add(
            turned([(0.95, -0.01), (0.95, 0.003), (0, 0.003)], (0.35, -1.7, 0), 48),
            Finish("mosaic", pictures.mosaic(5), 0.8, 0.55),
        )
        add(turned([(1.08, -0.01), (1.07, 0.005), (0.95, 0.005), (0.95, 0)], (0.35, -1.7, 0), 48), self.marble)
        for step in range(_STEPS):
            near = _FIRST_STEP + step * _TREAD
            for ys in [(near, near + _TREAD + 0.05)] if step < _STEPS - 1 else self._laid(near, _NORTH, 0.7):
                for xs in self._laid(-_HALF_WIDTH, _HALF_WIDTH, 1.1):
                    add(box(xs, ys, (-0.05, (step + 1) * _RISE), 0.014), self.sandstone, self._shade())

    def _walls(self) -> None:
        sides = [(pose((0, _NORTH, 0)), _HALF_WIDTH, 5.0), (pose((0, _SOUTH, 0), 180), _HALF_WIDTH, 2.6)]
        sides += [(pose((-_HALF_WIDTH, 0, 0), 90), _NORTH, 2.6), (pose((_HALF_WIDTH, 0, 0), -90), _NORTH, 3.2)]
        for number, (place, half, height) in enumerate(sides):
            for z in np.arange(-0.02, 5, 0.4):
                for xs in self._laid(-half - 0.4, half + 0.4, 0.85):
                    ragged = height + 0.7 * (number > 0) * waves(np.array([xs[0], number * 9.0]), 5, 1)
                    if z < ragged and not (number == 1 and abs(xs[0] + 0.4) < 1.2):
                        block = box(xs, (self.rng.uniform(-0.015, 0.015), 0.45), (z, z + 0.398), 0.018)
                        self.site.add(transform(place, block), self.sandstone, self._shade())
        for angle in np.arange(0, 6.28, 0.3):
            hill = stone(self.rng.uniform((9, 9, 3), (15, 15, 8)), int(angle * 10))
            self.site.add(hill + np.array([42 * np.cos(angle), 42 * np.sin(angle), 0]), self.plain, (0.66, 0.6, 0.5))

    def _drum(self, low: float, high: float) -> np.ndarray:
        """Of a fluted shaft."""
        heights = np.array([low, low + 0.008, high - 0.008, high])
        radii = (0.3 - 0.012 * heights - np.array([0.008, 0, 0, 0.008]))[:, None] * np.tile([1, 0.955, 0.94, 0.955], 18)
        return rod(np.outer(heights, (0, 0, 1)), radii, 72)

    def _columns(self) -> None:
        site = self.site
        foot = [box((-0.43, 0.43), (-0.43, 0.43), (0, 0.12), 0.012)]
        foot += [
            turned(
                [(0.38, 0.12), (0.41, 0.15), (0.41, 0.18), (0.35, 0.21), (0.34, 0.24), (0.36, 0.27), (0.3, 0.3)],
                sides=32,
            )
        ]
        drums = [self._drum(low, low + 0.8) for low in (0.3, 1.1, 1.9, 2.7)]
        head = [
            turned([(0.26, 3.5), (0.3, 3.54), (0.4, 3.66), (0, 3.66)], sides=32),
            box((-0.43, 0.43), (-0.43, 0.43), (3.66, _COLUMN), 0.01),
        ]
        whole = site.prop("column", *(Part(part, self.sandstone, self._shade()) for part in foot + drums + head))
        stump = site.prop("stump", *(Part(part, self.sandstone, self._shade()) for part in foot + drums[:1]))
        for x in (-_AISLE, _AISLE):
            for y in (-5.6, -3.6, -1.6, 0.4):
                site.put(stump if x > 0 and y < -3 else whole, pose((x, y, 0), 90 * self.rng.integers(4)))
                if y > -5 and (x < 0 or y > -1):
                    site.add(
                        box((x - 0.33, x + 0.33), (y - 2, y), (_COLUMN, _COLUMN + 0.5), 0.02),
                        self.sandstone,
                        self._shade(),
                    )
        for x in (-_AISLE, -1.3, 1.3, _AISLE):
            site.put(whole, pose((x, 3.5, _DAIS)))
        site.add(box((-_HALF_WIDTH, _HALF_WIDTH), (3.1, _NORTH), (_DAIS + _COLUMN, 4.8), 0.03), self.sandstone)

    def _altar(self) -> None:
        add = self.site.add
        for half_x, half_y, zs in ((0.95, 0.6, (0, 0.14)), (0.8, 0.46, (0.14, 0.72)), (0.98, 0.62, (0.72, 0.85))):
            add(box((-half_x, half_x), (5.1 - half_y, 5.1 + half_y), np.add(zs, _DAIS), 0.015), self.marble)
        for x in np.arange(-0.7, 0.71, 0.1):
            add(box((x - 0.028, x + 0.028), (4.625, 5.575), (_DAIS + 0.2, _DAIS + 0.66), 0.012), self.marble)
        cloth = Finish("cloth", pictures.weave((0.5, 0.1, 0.1), (0.75, 0.55, 0.2), 3, 6), 0.5, 0.95)
        add(box((0.25, 0.65), (4.474, 5.726), (_DAIS + 0.5, _DAIS + 0.853), 0.012), cloth)
        for x, y, height in ((-0.75, 5.5, 0.2), (-0.63, 5.56, 0.13), (-0.82, 5.38, 0.09), (0.82, 5.52, 0.17)):
            add(
                turned(
                    [(0.04, 0), (0.026, 0.012), (0.024, height), (0.003, height - 0.006), (0, height + 0.012)],
                    (x, y, _DAIS + 0.85),
                ),
                self.plain,
                (0.92, 0.86, 0.7),
            )
        brazier = [
            (0.24, 0),
            (0.22, 0.05),
            (0.06, 0.14),
            (0.045, 0.8),
            (0.1, 0.9),
            (0.3, 1.05),
            (0.32, 1.12),
            (0.28, 1.1),
            (0, 1.04),
        ]
        for x in (-1.7, 1.7):
            add(turned(brazier, (x, 5.4, _DAIS)), self.plain, (0.3, 0.33, 0.27))
            self.site.lamp("POINT", (x, 5.4, _DAIS + 1.45), (1, 0.55, 0.22), energy=60, shadow_soft_size=0.12)
        add(
            transform(
                pose((0, _NORTH, 2.6), 0, 1, 90),
                turned([(0.9, 0), (0.88, 0.1), (0.72, 0.1), (0.7, 0.05), (0, 0.16)], sides=40),
            ),
            self.marble,
            (1, 0.85, 0.5),
        )

    def _ruin(self) -> None:
        site, rng = self.site, self.rng
        for x, y, heading in ((3.35, -4.5, 20), (2.2, -5.3, 65), (1.2, -5.9, 80)):
            site.add(
                transform(pose((x, y, 0.28), heading, 1, 90), self._drum(-0.4, 0.4)), self.sandstone, self._shade()
            )
        urn = [
            (0, 0),
            (0.1, 0),
            (0.08, 0.04),
            (0.2, 0.25),
            (0.24, 0.45),
            (0.18, 0.6),
            (0.08, 0.67),
            (0.08, 0.75),
            (0.12, 0.78),
            (0.06, 0.77),
            (0.05, 0.6),
        ]
        clay = Finish("clay", pictures.rock((0.68, 0.42, 0.28), (0.75, 0.65, 0.52), 7), 0.8, 0.85, crease_deg=60)
        for x, y, z, scale in (
            (-4.8, -0.1, 0, 1),
            (-4.75, 0.4, 0, 0.75),
            (-4.85, -1.6, 0, 0.85),
            (1.8, 2.5, 2 * _RISE, 0.8),
            (-1.9, 2.5, 2 * _RISE, 0.8),
        ):
            site.add(turned(urn) * scale + (x, y, z), clay, self._shade())
        chips = [
            site.prop("chip", Part(stone(rng.uniform(0.5, 1, 3), seed, 1), self.sandstone, self._shade()))
            for seed in range(6)
        ]
        for centre, spread, count, largest in (
            ((3, -4.6), 0.8, 130, 0.07),
            ((-4.6, -1), 0.5, 50, 0.035),
            ((0, -2), 2.6, 260, 0.018),
            ((0.5, 1.4), 0.5, 30, 0.02),
        ):
            for x, y in rng.normal(centre, spread, (count, 2)):
                scale = largest * rng.uniform(0.4, 1) ** 3 + 0.004
                site.put(
                    chips[rng.integers(6)], pose((x, y, 0.3 * scale), rng.uniform(0, 360), scale), soft=scale < 0.02
                )
        tufts = []
        for _ in range(4):
            blades, tints = tuft(rng, 22, 0.13, 0.02, (0.4, 0.5, 0.22))
            tufts.append(site.prop("weed", Part(blades, self.plain, tints)))
        places = [rng.normal((3, -4.8), 0.8, (70, 2)), rng.uniform((-5, _FIRST_STEP - 0.05), (5, _FIRST_STEP), (50, 2))]
        places += [
            rng.uniform((x - 0.08, _SOUTH), (x + 0.08, 1.5), (70, 2)) for x in (0.08 - _HALF_WIDTH, _HALF_WIDTH - 0.08)
        ]
        for x, y in np.concatenate(places):
            site.put(
                tufts[rng.integers(4)], pose((x, y, -0.005), rng.uniform(0, 360), rng.uniform(0.4, 1.2)), soft=True
            )
        for x, y in ((-_HALF_WIDTH, -2.6), (-_HALF_WIDTH, 1.2), (_HALF_WIDTH, -4.5), (_HALF_WIDTH, -1)):
            leaves, tints = foliage(rng, 900, (0.14, 0.7, 1.5), 0.09, (0.25, 0.42, 0.18))
            site.add(leaves + np.array([x, y, 0.9]), self.plain, tints, soft=True)
