"""The rigid motions that leave an object looking the same."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .poses import rigid, rotation_about, transform

_CONTINUOUS_STEP_DEG = 2
# The icosahedron's group has 60 members and a gear's twice its teeth; axes that do not belong together never close.
MOST_DISCRETE = 720


@dataclass(frozen=True, eq=False)
class Symmetries:
    """As BOP has them, in metres: 4x4 motions without the identity, and (axis, point on it) pairs."""

    discrete: tuple[np.ndarray, ...] = ()
    continuous: tuple[tuple[np.ndarray, np.ndarray], ...] = ()

    def moved(self, new_from_old: np.ndarray) -> "Symmetries":
        """The new frame may also have another scale."""
        turn = new_from_old[:3, :3] / np.linalg.norm(new_from_old[:3, 0])
        return Symmetries(
            tuple(new_from_old @ motion @ np.linalg.inv(new_from_old) for motion in self.discrete),
            tuple((turn @ axis, transform(new_from_old, point)) for axis, point in self.continuous),
        )

    @cached_property
    def rotations(self) -> np.ndarray:
        """Nx3x3, the identity first, with each continuous axis cut into small steps."""
        return np.ascontiguousarray(self.motions(360 // _CONTINUOUS_STEP_DEG)[:, :3, :3])

    def motions(self, steps: int) -> np.ndarray:
        """Nx4x4, the identity first, with each continuous axis cut into so many steps."""
        discrete = np.array([np.eye(4), *self.discrete])
        turns = [
            rigid(rotation, point - rotation @ point)
            for axis, point in self.continuous
            for rotation in rotation_about(axis, np.arange(steps) * 360 / steps)
        ]
        return (np.array(turns)[:, None] @ discrete).reshape(-1, 4, 4) if turns else discrete

    def __str__(self) -> str:
        parts = [f"continuous about {_axis_name(axis)}" for axis, _ in self.continuous]
        if self.discrete:
            # Each turn's axis is the direction that it leaves alone.
            axes = np.linalg.svd(np.array(self.discrete)[:, :3, :3] - np.eye(3))[2][:, -1]
            # An axis of order n has n - 1 of the turns.
            counts = (np.abs(axes @ axes.T) > 0.9999).sum(axis=1)
            main = axes[(counts + np.abs(axes[:, 2]) / 2).round(6).argmax()]
            parts.append(f"{counts.max() + 1}-fold about {_axis_name(main)}")
            parts += [f"{len(axes) + 1} poses in all"] * bool(counts.max() < len(axes))
        return ", ".join(parts) or "none"


def _axis_name(axis: np.ndarray) -> str:
    longest = int(np.abs(axis).argmax())
    unit = axis / np.linalg.norm(axis) * np.sign(axis[longest])
    return (
        "xyz"[longest] if unit[longest] > 0.9998 else f"[{', '.join(f'{value + 0.0:.2f}' for value in unit.round(2))}]"
    )


def from_axes(axes: list[tuple[np.ndarray, int | None]], centre: np.ndarray) -> Symmetries:
    """All that follows from (axis, order) pairs through `centre`; an order of None is continuous."""
    generators = [rotation_about(axis, 360 / order) for axis, order in axes if order is not None]
    group = [np.eye(3)]
    for member in group:
        for generator in generators:
            product = generator @ member
            if np.abs(np.array(group) - product).max(axis=(1, 2)).min() > 1e-3:
                group.append(product)
        if len(group) > MOST_DISCRETE:
            raise ValueError("these rotations do not form a symmetry group; check their axes and orders")
    return Symmetries(
        tuple(rigid(rotation, centre - rotation @ centre) for rotation in group[1:]),
        tuple((axis / np.linalg.norm(axis), centre) for axis, order in axes if order is None),
    )
