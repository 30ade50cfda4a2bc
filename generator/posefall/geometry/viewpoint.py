"""Viewpoint angles in PASCAL3D+'s signs, and their soft bins."""

import numpy as np

from .poses import AXES, rotation_about, rotation_onto_z
from .symmetry import Symmetries

# Bins lighter than this share of the heaviest are dropped, which cuts each Gaussian at 3.7 sigma.
_NEGLIGIBLE = 1e-3


def view_from_model(camera_from_model: np.ndarray, box_centre_model: np.ndarray) -> np.ndarray:
    """The model's rotation for a camera turned, by the shortest way, to have the box's centre on its axis."""
    rotation = camera_from_model[..., :3, :3]
    return rotation_onto_z(rotation @ box_centre_model + camera_from_model[..., :3, 3]) @ rotation


def angles_deg(view_from_models: np.ndarray, up: str = "z") -> np.ndarray:
    """(azimuth in [0, 360), elevation in [-90, 90], in-plane in [0, 360)) of one rotation or of a stack."""
    r = view_from_models @ rotation_onto_z(AXES[up]).T
    level = np.hypot(r[..., 2, 0], r[..., 2, 1])
    # At a pole azimuth and in-plane angle are one turn, which is given to the azimuth.
    pole = level < 1e-9
    azimuth = np.where(pole, np.arctan2(r[..., 0, 1], r[..., 0, 0]), np.arctan2(-r[..., 2, 0], r[..., 2, 1]))
    inplane = np.where(pole, 0.0, np.arctan2(-r[..., 0, 2], -r[..., 1, 2]))
    elevation = np.arctan2(-r[..., 2, 2], level)
    # Twice, because a tiny negative angle wraps to exactly 360.
    return np.stack([np.degrees(azimuth) % 360 % 360, np.degrees(elevation), np.degrees(inplane) % 360 % 360], axis=-1)


def alike_angles_deg(
    camera_from_model: np.ndarray,
    box_centre_model: np.ndarray,
    up: str,
    symmetries: Symmetries,
    with_alike: bool = True,
) -> np.ndarray:
    """Nx3: a pose's viewpoint, and then those that look the same."""
    alike = symmetries.rotations if with_alike else np.eye(3)[None]
    return angles_deg(view_from_model(camera_from_model, box_centre_model) @ alike, up)


def rotation_from_angles(
    azimuth_deg: float | np.ndarray, elevation_deg: float | np.ndarray, inplane_deg: float | np.ndarray, up: str = "z"
) -> np.ndarray:
    """The inverse of `angles_deg`."""
    turns = rotation_about(AXES["z"], inplane_deg) @ rotation_about(AXES["x"], elevation_deg - 90)
    return np.diag([1.0, -1.0, -1.0]) @ turns @ rotation_about(AXES["z"], -azimuth_deg) @ rotation_onto_z(AXES[up])


def soft_bins(angles: np.ndarray, bin_deg: float, sigma_deg: float) -> tuple[np.ndarray, np.ndarray]:
    """Joint elevation-azimuth weights and in-plane weights, each summing to 1.

    `angles` is one (azimuth, elevation, in-plane) triple, or several that look alike and so share the label.
    """
    azimuth, elevation, inplane = np.atleast_2d(angles).T[..., None]
    around = np.arange(bin_deg / 2, 360, bin_deg)
    upward = np.arange(bin_deg / 2 - 90, 90, bin_deg)

    def bell(offset_deg: np.ndarray) -> np.ndarray:
        squares = offset_deg**2
        # Relative to the nearest bin, so that a tiny sigma gives a hard label and not 0 / 0.
        weights = np.exp((squares.min(axis=1, keepdims=True) - squares) / (2 * sigma_deg**2))
        return weights / weights.sum(axis=1, keepdims=True)

    def trimmed(weights: np.ndarray) -> np.ndarray:
        kept = np.where(weights >= _NEGLIGIBLE * weights.max(), weights, 0.0)
        return kept / kept.sum()

    joint = bell(upward - elevation).T @ bell((around - azimuth + 180) % 360 - 180)
    return trimmed(joint.ravel()), trimmed(bell((around - inplane + 180) % 360 - 180).sum(axis=0))


def peak(weights: np.ndarray, reach: int) -> np.ndarray:
    """Where the rows x columns of bins are heaviest, in bins from their first edges. Columns wrap round.

    It is the centre of mass of the bins within `reach` of the heaviest, so that a second peak does not pull at it.
    """
    row, column = divmod(int(weights.argmax()), weights.shape[1])
    across = min(reach, (weights.shape[1] - 1) // 2)
    rows = np.arange(max(row - reach, 0), min(row + reach + 1, len(weights)))
    columns = np.arange(column - across, column + across + 1)
    near = weights[rows][:, columns % weights.shape[1]]
    centre = np.array([near.sum(axis=1) @ rows, near.sum(axis=0) @ columns]) / near.sum() + 0.5
    return centre % weights.shape
