"""A kitchen: a counter under a window, a stove, an island, a table, and a tiled floor."""

import numpy as np

from posefall.geometry.poses import transform

from . import pictures
from .building import Finish, Rgb, Set
from .forms import box, foliage, pose, rod, stone, turned

_WEST, _EAST, _SOUTH, _NORTH, _CEILING = -2.9, 2.9, -3.4, 2.2, 2.8
_TOP, _FRONT = 0.9, 1.5  # of the counter
_WINDOW = (-1.5, -0.1, 1.08, 2.25)  # from and to, along the wall and upward
_SINK = (-1.15, -0.45, 1.62, 2.02)
_SAGE, _NAVY, _CREAM, _BLACK = (0.56, 0.64, 0.56), (0.2, 0.27, 0.37), (0.9, 0.88, 0.83), (0.13, 0.13, 0.14)


def build(room: Set) -> None:
    _Kitchen(room).build()


class _Kitchen:
    def __init__(self, room: Set) -> None:
        self.room, self.rng = room, np.random.default_rng(1)
        self.paint, self.matt = Finish("paint", roughness=0.45), Finish("matt", roughness=0.9)
        self.glaze = Finish("glaze", roughness=0.25, crease_deg=40)
        self.oak = Finish("oak", pictures.wood((0.7, 0.52, 0.32), 8, 1), 0.9, 0.45)
        self.cloth = Finish("cloth", pictures.weave((0.84, 0.8, 0.72), (0.65, 0.17, 0.15), 8, 2), 0.5, 0.9)

    def build(self) -> None:
        self._shell()
        self._counter()
        self._stove(1.75)
        self._island()
        self._table((1.55, -2.0))
        self._clutter()
        room = self.room
        room.sky((0.9, 0.93, 0.97), (0.55, 0.7, 0.95), 2.5)
        room.lamp("SUN", (0, 5, 5), (1, 0.93, 0.82), (0.4, -0.75, -0.6), energy=5, angle=0.03)
        room.lamp("AREA", (-0.8, _NORTH - 0.03, 1.7), (0.9, 0.95, 1), (0, -1, -0.3), energy=22, size=1.0)
        for x, y in ((1.0, 0.7), (-0.8, -0.9), (1.4, -2.0)):
            room.lamp("AREA", (x, y, _CEILING - 0.06), (1, 0.9, 0.76), energy=17, size=0.45)
            room.add(turned([(0, -0.04), (0.24, -0.04), (0.26, 0)], (x, y, _CEILING)), self.matt)
        room.location("counter", (0.45, 1.83, _TOP))
        room.location("stove", (1.75, 1.8, _TOP))
        room.location("island", (-0.85, -0.35, _TOP), 90)
        room.location("table", (1.55, -2.0, 0.75), 200)
        room.location("floor", (1.3, 0.55, 0), -20)

    def _shell(self) -> None:
        add, wall = self.room.add, (0.88, 0.85, 0.78)
        floor = pictures.tiles((0.8, 0.76, 0.68), (0.6, 0.38, 0.28), (0.45, 0.42, 0.38), 4, 4, 3)
        add(box((_WEST, _EAST), (_SOUTH, _NORTH), (-0.1, 0)), Finish("floor", floor, 1.0, 0.4))
        add(box((_WEST, _EAST), (_SOUTH, _NORTH), (_CEILING, _CEILING + 0.1)), self.matt, _CREAM)
        tall, (left, right, sill, head), north = (-0.1, _CEILING + 0.1), _WINDOW, (_NORTH, _NORTH + 0.2)
        for xs, ys, zs in (
            ((_WEST - 0.1, _WEST + 0.01), (_SOUTH, _NORTH), tall),
            ((_EAST - 0.01, _EAST + 0.1), (_SOUTH, _NORTH), tall),
            ((_WEST, _EAST), (_SOUTH - 0.1, _SOUTH + 0.01), tall),
            ((_WEST - 0.1, left), north, tall),
            ((right, _EAST + 0.1), north, tall),
            ((left, right), north, (-0.1, sill)),
            ((left, right), north, (head, tall[1])),
        ):
            add(box(xs, ys, zs, 1e-4), self.matt, wall)
        for xs, ys in (
            ((_WEST, _WEST + 0.03), (_SOUTH, _NORTH)),
            ((_EAST - 0.03, _EAST), (_SOUTH, _NORTH)),
            ((_WEST, _EAST), (_SOUTH, _SOUTH + 0.03)),
        ):
            add(box(xs, ys, (0, 0.1)), self.paint, _CREAM)
        frame = (_NORTH + 0.1, _NORTH + 0.15)
        for x in np.linspace(left + 0.025, right - 0.025, 3):
            add(box((x - 0.03, x + 0.03), frame, (sill, head)), self.paint, _CREAM)
        for z in (sill + 0.025, 1.85, head - 0.025):
            add(box((left, right), (frame[0] + 0.004, frame[1]), (z - 0.025, z + 0.025)), self.paint, _CREAM)
        add(
            box((left - 0.04, right + 0.04), (_NORTH - 0.05, frame[0]), (sill - 0.03, sill + 0.005)), self.paint, _CREAM
        )
        splash = Finish(
            "splash", pictures.tiles((0.9, 0.9, 0.87), (0.9, 0.9, 0.87), (0.55, 0.54, 0.5), 8, 4, 4), 0.6, 0.25
        )
        for xs, top in (
            ((-2.1, left - 0.04), 1.5),
            ((left - 0.04, right + 0.04), sill - 0.03),
            ((right + 0.04, _EAST), 1.5),
        ):
            add(box(xs, (_NORTH - 0.01, _NORTH), (_TOP, top), 0.001), splash)
        add(box((-12, 12), (_NORTH + 0.2, 14), (-0.3, -0.1)), self.matt, (0.35, 0.5, 0.22))
        for x in np.arange(-7, 6, 1.4):
            leaves, tints = foliage(self.rng, 260, (1.1, 0.8, self.rng.uniform(1, 1.7)), 0.4, (0.36, 0.52, 0.24))
            add(leaves + np.array([x, 7, 0.9]), self.matt, tints, soft=True)
        # A door, and pictures.
        self._fronts(pose((-1.6, _SOUTH + 0.012, 0), 180), (-0.45, 0.45), [(0.01, 2.05)], 1, _CREAM)
        for y, color in ((-2.3, (0.75, 0.45, 0.3)), (-1.6, (0.3, 0.48, 0.6))):
            add(box((_EAST - 0.04, _EAST), (y - 0.25, y + 0.25), (1.25, 1.9)), self.oak)
            add(box((_EAST - 0.043, _EAST), (y - 0.22, y + 0.22), (1.28, 1.87)), self.matt, _CREAM)
            add(box((_EAST - 0.045, _EAST), (y - 0.15, y + 0.15), (1.38, 1.79)), self.matt, color)

    def _fronts(
        self, place: np.ndarray, span: tuple[float, float], rows: list[tuple[float, float]], columns: int, color: Rgb
    ) -> None:
        """Framed doors and drawers with handles, which face -y in the frame `place`."""
        edges = np.linspace(*span, columns + 1)
        for left, right in zip(edges[:-1] + 0.003, edges[1:] - 0.003, strict=True):
            for low, high in rows:
                rim = 0.055 if high - low > 0.25 else 0.025
                parts = [box((left, right), (-0.012, 0), (low, high))]
                parts += [box(xs, (-0.02, 0), (low, high)) for xs in ((left, left + rim), (right - rim, right))]
                parts += [
                    box((left + rim, right - rim), (-0.02, 0), zs) for zs in ((low, low + rim), (high - rim, high))
                ]
                self.room.add(transform(place, np.concatenate(parts)), self.paint, color)
                x, z = (
                    (left + right) / 2,
                    low + 0.03 if low > 1 else min(high - min((high - low) / 2, 0.028 + (high - low < 0.25)), 1),
                )
                grip = [
                    (x - 0.06, -0.01, z),
                    (x - 0.058, -0.045, z),
                    (x - 0.04, -0.05, z),
                    (x + 0.04, -0.05, z),
                    (x + 0.058, -0.045, z),
                    (x + 0.06, -0.01, z),
                ]
                self.room.add(transform(place, rod(np.array(grip), 0.005, 6)), self.paint, _BLACK)

    def _counter(self) -> None:
        add, top = self.room.add, Finish("granite", pictures.granite((0.42, 0.4, 0.38), 5), 0.55, 0.3)
        left, right, near, far = _SINK
        thick, deep = (_TOP - 0.04, _TOP), (_FRONT, _NORTH)
        for xs, ys in (
            ((-2.1, left), deep),
            ((right, _EAST), deep),
            ((left, right), (_FRONT, near)),
            ((left, right), (far, _NORTH)),
        ):
            add(box(xs, ys, thick, 0.001), top)
        add(box((-2.1, _EAST), (_FRONT + 0.04, _FRONT + 0.06), (0.1, thick[0])), self.paint, _SAGE)
        add(box((-2.1, _EAST), (_FRONT + 0.1, _NORTH), (0, 0.6)), self.paint, _BLACK)
        face = pose((0, _FRONT + 0.04, 0))
        self._fronts(face, (-2.1, 0.15), [(0.11, 0.68), (0.69, 0.85)], 4, _SAGE)
        self._fronts(face, (0.15, 1.4), [(0.11, 0.39), (0.4, 0.68), (0.69, 0.85)], 2, _SAGE)
        self._fronts(face, (2.1, _EAST), [(0.11, 0.68), (0.69, 0.85)], 2, _SAGE)
        rim = (0.68, _TOP + 0.006)
        walls = [box(xs, (near, far), rim, 0.006) for xs in ((left, left + 0.02), (right - 0.02, right))]
        walls += [box((left, right), ys, rim, 0.006) for ys in ((near, near + 0.02), (far - 0.02, far))]
        add(np.concatenate([*walls, box((left, right), (near, far), (0.68, 0.7))]), self.glaze, (0.93, 0.93, 0.92))
        bend = np.linspace(0, np.pi, 10)
        spout = np.vstack(
            [
                (-0.8, 2.09, _TOP),
                np.column_stack([np.full(10, -0.8), 2 + 0.09 * np.cos(bend), 1.15 + 0.09 * np.sin(bend)]),
            ]
        )
        tap = [rod(spout, 0.011, 12), turned([(0.024, 0), (0.024, 0.06), (0, 0.065)], (-0.8, 2.09, _TOP))]
        add(np.concatenate(tap), Finish("steel", roughness=0.25, metallic=1, crease_deg=50), (0.85, 0.85, 0.86))
        for xs, columns in (((-2.1, -1.6), 1), ((2.2, _EAST), 2)):
            add(box(xs, (_NORTH - 0.33, _NORTH), (1.5, 2.3)), self.paint, _CREAM)
            self._fronts(pose((0, _NORTH - 0.33, 0)), xs, [(1.505, 2.295)], columns, _CREAM)
        add(box((_WEST + 0.04, -2.13), (_FRONT + 0.05, _NORTH), (0.02, 1.9), 0.01), self.glaze, (0.86, 0.87, 0.88))
        for zs in ((0.06, 0.68), (0.7, 1.9)):
            add(box((_WEST + 0.04, -2.13), (_FRONT - 0.02, _FRONT + 0.045), zs, 0.015), self.glaze, (0.9, 0.91, 0.92))
            add(
                box((-2.22, -2.19), (_FRONT - 0.06, _FRONT), (0.4, 0.62) if zs[0] < 0.5 else (0.8, 1.3)),
                self.paint,
                _BLACK,
            )

    def _stove(self, x: float) -> None:
        add = self.room.add
        add(
            box((x - 0.35, x + 0.35), (_FRONT + 0.04, _NORTH - 0.08), (_TOP, _TOP + 0.006), 0.002),
            self.glaze,
            (0.1, 0.1, 0.11),
        )
        for dx, y, radius in ((-0.17, 1.7, 0.1), (0.18, 1.7, 0.075), (-0.17, 1.97, 0.075), (0.18, 1.97, 0.1)):
            for r in (radius, 0.6 * radius):
                add(
                    turned([(r, 0), (r - 0.003, 0)], (x + dx, y, _TOP + 0.0063), 40),
                    self.paint,
                    (0.6, 0.6, 0.6),
                    soft=True,
                )
        add(box((x - 0.345, x + 0.345), (_FRONT + 0.015, _FRONT + 0.05), (0.11, 0.85)), self.glaze, (0.78, 0.79, 0.8))
        add(box((x - 0.29, x + 0.29), (_FRONT + 0.01, _FRONT + 0.05), (0.25, 0.62)), self.glaze, (0.07, 0.07, 0.08))
        add(rod(np.array([(x - 0.3, _FRONT - 0.02, 0.68), (x + 0.3, _FRONT - 0.02, 0.68)]), 0.009), self.paint, _BLACK)
        add(box((x + 0.02, x + 0.24), (_FRONT - 0.034, _FRONT - 0.006), (0.33, 0.694), 0.012), self.cloth)
        for dx in np.linspace(-0.25, 0.25, 5):
            add(
                rod(np.array([(x + dx, _FRONT - 0.012, 0.78), (x + dx, _FRONT + 0.02, 0.78)]), 0.018, 14),
                self.paint,
                _BLACK,
            )
        add(box((x - 0.4, x + 0.4), (_NORTH - 0.22, _NORTH), (1.75, 1.83)), self.paint, (0.6, 0.61, 0.62))
        add(box((x - 0.13, x + 0.13), (_NORTH - 0.18, _NORTH), (1.83, _CEILING)), self.paint, (0.6, 0.61, 0.62))
        at = np.array([x + 0.2, 1.99, _TOP + 0.006])
        pot = [
            (0, 0),
            (0.095, 0),
            (0.105, 0.015),
            (0.105, 0.11),
            (0.11, 0.115),
            (0.07, 0.135),
            (0.012, 0.142),
            (0.02, 0.165),
            (0, 0.17),
        ]
        add(
            np.concatenate([turned(pot, at, 32), box((-0.14, 0.14), (-0.03, 0.03), (0.09, 0.102)) + at]),
            self.glaze,
            (0.75, 0.2, 0.1),
        )

    def _island(self) -> None:
        add, place = self.room.add, pose((-0.85, -0.35, 0), 90)
        top = Finish("marble", pictures.marble((0.88, 0.87, 0.85), (0.45, 0.45, 0.48), 6), 1.1, 0.3)
        add(transform(place, box((-1, 1), (-0.55, 0.6), (_TOP - 0.04, _TOP), 0.005)), top)
        add(transform(place, box((-0.95, 0.95), (-0.5, 0.3), (0.1, _TOP - 0.04))), self.paint, _NAVY)
        add(transform(place, box((-0.9, 0.9), (-0.44, 0.25), (0, 0.1))), self.paint, _BLACK)
        self._fronts(place @ pose((0, -0.5, 0)), (-0.95, 0.95), [(0.11, 0.68), (0.69, 0.85)], 4, _NAVY)
        for y in (-0.9, 0.2):
            add(turned([(0, 0.62), (0.16, 0.62), (0.17, 0.645), (0.16, 0.66), (0, 0.655)], (-1.68, y, 0)), self.oak)
            for dx, dy in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
                add(
                    rod(
                        np.array([(-1.68 + 0.15 * dx, y + 0.15 * dy, 0), (-1.68 + 0.09 * dx, y + 0.09 * dy, 0.62)]),
                        0.013,
                    ),
                    self.paint,
                    _BLACK,
                )

    def _table(self, centre: tuple[float, float]) -> None:
        add, place = self.room.add, pose((*centre, 0), 10)
        legs = [
            box((x - 0.03, x + 0.03), (y - 0.03, y + 0.03), (0, 0.71)) for x in (-0.72, 0.72) for y in (-0.44, 0.44)
        ]
        top = [box((-0.82, 0.82), (-0.52, 0.52), (0.71, 0.75), 0.006), box((-0.72, 0.72), (-0.44, 0.44), (0.63, 0.71))]
        add(transform(place, np.concatenate(legs + top)), self.oak)
        chair = [box((-0.21, 0.21), (-0.21, 0.21), (0.43, 0.46), 0.008)]
        chair += [
            box((x - 0.018, x + 0.018), (y - 0.018, y + 0.018), (0, 0.44 + 0.46 * (y < 0)))
            for x in (-0.18, 0.18)
            for y in (-0.19, 0.18)
        ]
        chair += [box((-0.18, 0.18), (-0.2, -0.18), (z, z + 0.06)) for z in (0.58, 0.7, 0.82)]
        for x, y, heading in ((-0.38, -0.62, 5), (0.4, -0.7, -12), (-0.42, 0.66, 172), (1.0, 0, 96)):
            add(transform(place @ pose((x, y, 0), heading), np.concatenate(chair)), self.paint, _CREAM)
        for x, y in ((-0.5, -0.33), (0.5, 0.32)):
            add(transform(place, box((x - 0.2, x + 0.2), (y - 0.14, y + 0.14), (0.75, 0.752), 5e-4)), self.cloth)
        self._plant(transform(place, np.array([-0.6, 0.25, 0.75])), 0.6)

    def _plant(self, at: np.ndarray, scale: float) -> None:
        pot = [(0, 0), (0.07, 0), (0.1, 0.16), (0.108, 0.16), (0.108, 0.19), (0.092, 0.19), (0.09, 0.16), (0, 0.16)]
        self.room.add(turned(pot) * scale + at, self.matt, (0.72, 0.42, 0.28))
        leaves, tints = foliage(self.rng, 170, (0.13, 0.13, 0.14), 0.075, (0.27, 0.48, 0.2))
        self.room.add((leaves + np.array([0, 0, 0.31])) * scale + at, self.paint, tints, soft=True)

    def _clutter(self) -> None:
        """Nothing that looks like a model which users are likely to label: no cans, cartons, mugs or bowls."""
        add = self.room.add
        for spot, scale in (
            ((-1.3, 2.24, 1.085), 0.6),
            ((-0.3, 2.24, 1.085), 0.5),
            ((2.5, 0.9, 0), 2.4),
            ((-2.5, -2.9, 0), 3),
        ):
            self._plant(np.array(spot), scale)
        for z in (1.55, 1.9):
            add(box((0.1, 1.2), (_NORTH - 0.16, _NORTH), (z, z + 0.03)), self.oak)
            x = 0.15
            while x < 0.75:
                width, height = self.rng.uniform(0.018, 0.045), self.rng.uniform(0.17, 0.26)
                add(
                    box((x, x + width), (_NORTH - 0.14, _NORTH - 0.01), (z + 0.03, z + 0.03 + height)),
                    self.matt,
                    self.rng.uniform(0.2, 0.8, 3),
                )
                x += width + 0.001
            self._plant(np.array([1.02, _NORTH - 0.08, z + 0.03]), 0.5)
        add(transform(pose((0.12, 2.11, _TOP), 0, 1, -10), box((-0.12, 0.12), (0, 0.018), (0, 0.36), 0.006)), self.oak)
        kettle = [
            (0, 0),
            (0.09, 0),
            (0.098, 0.03),
            (0.08, 0.11),
            (0.045, 0.145),
            (0.012, 0.155),
            (0.016, 0.175),
            (0, 0.18),
        ]
        at, bend = np.array([1.02, 2.04, _TOP]), np.linspace(0, np.pi, 10)
        spout = rod(np.array([(-0.07, 0, 0.07), (-0.12, 0, 0.11), (-0.15, 0, 0.15)]), np.array([0.02, 0.014, 0.01]))
        add(np.concatenate([turned(kettle), spout]) + at, self.glaze, (0.3, 0.55, 0.62))
        add(
            rod(np.column_stack([0.065 * np.cos(bend), 0 * bend, 0.12 + 0.11 * np.sin(bend)]), 0.007) + at,
            self.paint,
            _BLACK,
        )
        add(transform(pose((2.45, 2.05, _TOP), 20), box((-0.05, 0.05), (-0.08, 0.08), (0, 0.2), 0.008)), self.oak)
        for dx in (-0.025, 0, 0.025):
            add(box((2.442 + dx, 2.458 + dx), (2.03, 2.06), (1.1, 1.2 + dx)), self.paint, _BLACK)
        add(transform(pose((-0.8, 0.36, _TOP), 15), box((-0.22, 0.22), (-0.15, 0.15), (0, 0.022), 0.006)), self.oak)
        loaf = stone((0.14, 0.07, 0.06), 3, 3)
        add(
            transform(pose((-0.8, 0.38, _TOP + 0.06), 30), loaf),
            Finish("crust", pictures.rock((0.72, 0.5, 0.26), (0.88, 0.8, 0.62), 7), 0.3, 0.9, crease_deg=80),
        )
        add(transform(pose((-1.0, -1.0, _TOP), -25), box((-0.16, 0.16), (-0.11, 0.11), (0, 0.012), 0.005)), self.cloth)
        rug = Finish("rug", pictures.weave((0.3, 0.38, 0.48), (0.8, 0.76, 0.66), 5, 8), 0.7, 0.95)
        add(box((-1.3, 0.75), (0.8, 1.42), (0, 0.008), 0.003), rug)
