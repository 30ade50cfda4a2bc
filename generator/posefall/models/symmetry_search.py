"""Finds the rotations that leave a mesh looking the same, but for small details."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from ..geometry.poses import rigid, rotation_about, rotation_onto_z
from ..geometry.sphere import direction, fibonacci_lattice
from ..geometry.symmetry import Symmetries, from_axes
from .likeness import Likeness, Match
from .mesh import Mesh

_HIGHEST_ORDER = 180
_CLOSE_ORDERS = (8, 6, 5, 4, 3, 2)
# Far from any simple fraction of a turn, so that no discrete symmetry passes for a continuous one.
_ODD_ANGLES_DEG = (137.5, 52.5, 105, 32.5, 169.5, 72.6)
# Principal axes whose spreads differ by less than this tell nothing of where an axis of symmetry lies between them.
_LIKE_SPREADS = 0.06
_HOPELESS_MISFIT, _TRIED_OF_A_SWEEP = 0.7, 4
# The angles that axes make in the groups of the prisms and the regular solids.
_ANGLES_BETWEEN_DEG = (90, 45, *np.degrees(np.arccos([3**-0.5, 1 / 3, 5**-0.5])))
_SNAPPING_DEG, _SNAPPING_SHIFT = 2.5, 0.015


class _Axis(NamedTuple):
    direction: np.ndarray
    point: np.ndarray
    order: int | None  # None for a continuous one

    def turn(self, angle_deg: float) -> np.ndarray:
        rotation = rotation_about(self.direction, angle_deg)
        return rigid(rotation, self.point - rotation @ self.point)


def find_symmetries(mesh: Mesh, with_colors: bool) -> Symmetries:
    """Of a mesh in metres."""
    surface = Likeness(mesh, with_colors)
    axes: list[_Axis] = []

    def is_new(along: np.ndarray) -> bool:
        return all(abs(along @ axis.direction) < 0.995 for axis in axes)

    for candidate in _candidates(surface):
        # A rough candidate may be refined into an axis that was judged before, and more exactly.
        if is_new(candidate) and (axis := _judged(surface, candidate)) and is_new(axis.direction):
            axes.append(axis)
    if not axes:
        return Symmetries()
    main, *others = sorted(axes, key=lambda axis: -(axis.order or 1000))
    main = _snapped(surface, main, (mesh.bounds.mean(axis=0) - surface.centroid_m) / surface.diameter_m)
    # One more axis, with all that follows from the two, gives any group there is.
    groups = [[main], *(pair for other in others for pair in _pairs(main, other))]
    sound = []
    for group in groups:
        with suppress(ValueError):
            found = _symmetries(group, np.zeros(3), 1)
            some = found.discrete[:: len(found.discrete) // 12 + 1]
            if len(group) == 1 or (_match(surface, group[1]) and all(map(surface.match, some))):
                sound.append((len(found.continuous), len(found.discrete), group))
    return _symmetries(max(sound, key=lambda entry: entry[:2])[2], surface.centroid_m, surface.diameter_m)


def _symmetries(group: list[_Axis], origin: np.ndarray, scale: float) -> Symmetries:
    return from_axes([(axis.direction, axis.order) for axis in group], origin + scale * group[-1].point)


def _candidates(surface: Likeness) -> Iterator[np.ndarray]:
    like = np.diff(surface.spreads) < _LIKE_SPREADS * surface.spreads[1:]
    yield from surface.axes[::-1] if like[0] else surface.axes
    if like.any() and not like.all():
        one, two = surface.axes[:2] if like[0] else surface.axes[1:]
        angles = np.radians(np.arange(0, 180, 0.7))[:, None]
        yield from _best(surface, np.cos(angles) * one + np.sin(angles) * two, 180)
    # A detail that breaks a symmetry can also tilt the principal axes far from it.
    directions = np.array([direction(360 * x, math.degrees(math.asin(y))) for x, y in fibonacci_lattice(700)])
    for angle_deg in (72, 90, 120, 180) if like.all() else (180,):
        yield from _best(surface, directions, angle_deg)


def _best(surface: Likeness, directions: np.ndarray, angle_deg: float) -> Iterator[np.ndarray]:
    """A few that fit best, well apart."""
    misfits = surface.misfits(Rotation.from_rotvec(directions * math.radians(angle_deg)).as_matrix(), 100)
    for _ in range(_TRIED_OF_A_SWEEP):
        if misfits.min() < _HOPELESS_MISFIT:
            start = _Axis(directions[misfits.argmin()], np.zeros(3), None)
            misfits[np.abs(directions @ start.direction) > 0.98] = 1
            yield _refined(surface, start, angle_deg).direction


def _refined(surface: Likeness, axis: _Axis, angle_deg: float) -> _Axis:
    motion = surface.refined(axis.turn(angle_deg))
    turn = Rotation.from_matrix(motion[:3, :3]).as_rotvec()
    if np.linalg.norm(turn) < 0.1:
        return axis
    point = np.linalg.lstsq(np.eye(3) - motion[:3, :3], motion[:3, 3], rcond=1e-3)[0]
    return _Axis(turn / np.linalg.norm(turn), point, axis.order)


def _match(surface: Likeness, axis: _Axis) -> Match:
    """The worst of its turns."""
    order, worst = axis.order or 0, Match.EXACT
    steps = np.unique(np.geomspace(1, order // 2, 5).round()) * 360 / order if order else _ODD_ANGLES_DEG
    for angle_deg in steps:
        if not (worst := min(worst, surface.match(axis.turn(angle_deg)))):
            break
    return worst


def _judged(surface: Likeness, along: np.ndarray) -> _Axis | None:
    """An exact pattern of three or more, such as bolt holes or teeth, is what a part is about, and no small detail."""
    start = _Axis(along, np.zeros(3), None)
    if _match(surface, start) == Match.EXACT:
        return start
    orders = np.arange(_HIGHEST_ORDER, 2, -1)
    # A turn of about a third, since any small one fits nearly.
    for order in orders[surface.misfits(rotation_about(along, 360 / orders * (orders // 3 + 1)), 40) < 0.03].tolist():
        if _match(surface, start._replace(order=order)) == Match.EXACT:
            return start._replace(order=order)
    for order in (None, *_CLOSE_ORDERS):
        if surface.misfits(rotation_about(along, [360 / order if order else _ODD_ANGLES_DEG[0]])) < _HOPELESS_MISFIT:
            axis = _refined(
                surface, start._replace(order=order), 360 / order * (order // 2) if order else _ODD_ANGLES_DEG[0]
            )
            # Unrefined where that is no worse, since the principal axes are exact and a fit is not.
            level, _, axis = max(
                (_match(surface, one), k, one) for k, one in enumerate([axis, start._replace(order=order)])
            )
            if level:
                return axis
    return None


def _snapped(surface: Likeness, axis: _Axis, box_centre: np.ndarray) -> _Axis:
    """Onto one of the file's own axes and through the centre of its box, where it nearly is so."""
    along = np.eye(3)[np.abs(axis.direction).argmax()]
    if abs(along @ axis.direction) < math.cos(math.radians(_SNAPPING_DEG)):
        return axis
    centred = np.linalg.norm(np.cross(box_centre - axis.point, along)) < _SNAPPING_SHIFT
    snapped = _Axis(along, box_centre if centred else axis.point, axis.order)
    return snapped if _match(surface, snapped) >= _match(surface, axis) else axis


def _pairs(main: _Axis, other: _Axis) -> Iterator[list[_Axis]]:
    """The two, with the second moved to cross the first at just the angle that a group needs."""
    x, y, z = rotation_onto_z(main.direction) @ other.direction * math.copysign(1, other.direction @ main.direction)
    for angle_deg in _ANGLES_BETWEEN_DEG:
        if abs(math.degrees(math.acos(min(z, 1))) - angle_deg) < 3 or (other.order is None and angle_deg == 90):
            around, angle = math.atan2(y, x), math.radians(angle_deg)
            # Around a continuous axis any direction will do, and one of the file's own is tidiest.
            if main.order is None or abs(math.remainder(around, math.pi / 2)) < math.radians(0.25):
                around = round(around / (math.pi / 2)) * math.pi / 2
            local = (math.sin(angle) * math.cos(around), math.sin(angle) * math.sin(around), math.cos(angle))
            along = rotation_onto_z(main.direction).T @ local
            directions = np.column_stack([main.direction, -along])
            slide, _ = np.linalg.lstsq(directions, other.point - main.point, rcond=None)[0]
            yield [main, _Axis(along, main.point + slide * main.direction, other.order)]
