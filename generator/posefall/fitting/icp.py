"""Refines a pose against a depth image, from several starts, of which the better ones go on at finer grids."""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import binary_erosion, gaussian_filter1d, maximum_filter1d
from scipy.spatial.transform import Rotation
from trimesh.creation import icosahedron

from ..dataset.reader import StoredModel
from ..geometry.camera import NEAR_M, Camera
from ..geometry.framing import areas, box_of, clipped
from ..geometry.poses import rigid, transform
from ..geometry.reprojection import looked_up
from ..labels.masks import label_view
from ..labels.raster import lens_of
from .projective import aligned


class _Round(NamedTuple):
    starts: int
    pixels: int  # in its grid
    fineness: int  # of its mesh
    gates: np.ndarray  # for each step: pairs further apart than so many radii are outliers


_ROUNDS = (
    _Round(32, 1600, 20, np.geomspace(0.45, 0.15, 9)),
    _Round(5, 4500, 40, np.geomspace(0.25, 0.1, 8)),
    _Round(1, 16_000, 80, np.geomspace(0.12, 0.06, 6)),
)
_TURNS = Rotation.from_rotvec(math.radians(32) * icosahedron().vertices).as_matrix()
# A distance from colour alone may be off by this share, and is looked for in so many bins.
_DOUBT, _BINS, _MOST_DISTANCES = 0.35, 141, 3
# The narrowest gate: three deviations of a consumer camera's noise at 1 m. It grows with the square of the distance.
_NOISE_M = 0.006
_LEAST_READ = 0.3  # of its pixels, or else the depth says nothing of it
_MARGIN = 0.3  # of the box
_OFF_MASK = 0.25  # what a pixel counts for that the network did not give to the object
# Taken off a fit, so that colour decides where depth cannot: for each radian that it has turned, and for the squares
# of the radii that it has moved aside and of the doubts that it has moved along its ray.
_STRAYING_COSTS = np.array([0.08, 0.5, 0.3])


class Fit(NamedTuple):
    camera_from_model: np.ndarray
    agreement: float | None  # from 0 to 1; None where the depth image says nothing of the object


class _Patch(NamedTuple):
    """A coarse grid over the part of the image that matters."""

    camera: Camera
    depth_m: np.ndarray
    weights: np.ndarray


def prepare(model: StoredModel) -> None:
    """What `refined` would do at its first call for this model, and then keep."""
    for one in _ROUNDS:
        model.simplified(one.fineness)


def refined(
    model: StoredModel,
    camera: Camera,
    depth_m: np.ndarray,
    camera_from_model: np.ndarray,
    mask: np.ndarray | None = None,
    doubt: float = _DOUBT,
) -> Fit:
    """`depth_m` is 0 where there is no reading, and `mask` is where the object is thought to show.

    `doubt` is the share by which the pose's distance may be off.
    """
    centre_m, rotation = transform(camera_from_model, model.pivot_m), camera_from_model[:3, :3]
    patch = _patch(model, camera, depth_m, mask, camera_from_model, _ROUNDS[0].pixels)
    if centre_m[2] < NEAR_M or not patch:
        return Fit(camera_from_model, None)
    drawn_m = label_view(patch.camera, [(*model.simplified(_ROUNDS[0].fineness), camera_from_model)], 0).depth_m
    # Its rim may lie on the background.
    inner = binary_erosion(shown := (drawn_m > 0) & (patch.weights == 1), border_value=1)
    inner = inner if inner.sum() > shown.sum() / 4 else shown
    if np.count_nonzero(patch.depth_m[inner]) <= _LEAST_READ * inner.sum():
        return Fit(camera_from_model, None)
    if not len(shares := _likely_distances(patch, drawn_m, model.radius_m / centre_m[2], doubt)):
        return Fit(camera_from_model, 0)
    starts = [(rotation, share) for share in (1, *shares)] + [(turn @ rotation, shares[0]) for turn in _TURNS]
    poses = [rigid(own, centre_m * share - own @ model.pivot_m) for own, share in starts]
    least_gate_m = min(_NOISE_M * (centre_m[2] * shares[0]) ** 2, model.radius_m / 4)

    def strayed(pose: np.ndarray) -> float:
        own_m = transform(pose, model.pivot_m)
        turn_rad = math.acos(np.clip((np.sum(pose[:3, :3] * rotation) - 1) / 2, -1, 1))
        aside = np.linalg.norm(np.cross(own_m, centre_m)) / np.linalg.norm(centre_m) / model.radius_m
        return float(_STRAYING_COSTS @ [turn_rad, aside**2, ((own_m[2] / centre_m[2] - 1) / doubt) ** 2])

    for number, (count, pixels, fineness, gates) in enumerate(_ROUNDS):
        patch = (number and _patch(model, camera, depth_m, mask, poses[0], pixels)) or patch
        scene = (lens_of(patch.camera), patch.depth_m, patch.weights, np.maximum(gates * model.radius_m, least_gate_m))
        vertices, faces = model.simplified(fineness)
        fits = [aligned(vertices, faces, pose, model.pivot_m, model.radius_m, *scene) for pose in poses[:count]]
        scores = np.array(
            [(own if mask is None else (own + of_mask) / 2) - strayed(pose) for pose, own, of_mask in fits]
        )
        poses = [fits[k][0] for k in np.argsort(-scores, kind="stable")]
    return Fit(poses[0], float(np.clip(scores.max(), 0, 1)))


def _patch(
    model: StoredModel, camera: Camera, depth_m: np.ndarray, mask: np.ndarray | None, pose: np.ndarray, pixels: int
) -> _Patch | None:
    """Its pixels' centres are some of the image's own, so that no depth is interpolated."""
    view = camera.pinhole
    box = box_of(view, transform(pose, model.hull_corners))
    box = clipped(box + _MARGIN * (box[2:] - box[:2]).max() * np.array([-1, -1, 1, 1]), view.width, view.height).astype(
        int
    )
    if not (area := areas(box)):
        return None
    step = max(round(math.sqrt(area / pixels)), 1)
    width, height = (-(-(box[2:] - box[:2]) // step)).tolist()
    grid = Camera(width, height, view.fx / step, view.fy / step, (view.cx - box[0]) / step, (view.cy - box[1]) / step)

    def sampled(image: np.ndarray) -> np.ndarray:
        if camera.distortion:
            return looked_up(image, camera, grid.unproject(grid.pixel_grid()), 0)
        return image[box[1] : box[3] : step, box[0] : box[2] : step]

    weights = np.ones((height, width)) if mask is None else np.where(sampled(mask), 1, _OFF_MASK)
    return _Patch(grid, np.array(sampled(depth_m), float), weights)


def _likely_distances(patch: _Patch, drawn_m: np.ndarray, radius_rad: float, doubt: float) -> np.ndarray:
    """As multiples of the pose's own, the likeliest first. The others are of what is before and behind it."""
    both = (drawn_m > 0) & (patch.depth_m > 0)
    ratios, span = np.log(patch.depth_m[both] / drawn_m[both]), (-doubt, doubt)
    counts, middles = np.histogram(ratios, _BINS, span, weights=patch.weights[both] ** 2)[0], np.linspace(*span, _BINS)
    width = max(0.15 * radius_rad / (middles[1] - middles[0]), 1)
    counts = gaussian_filter1d(counts, width, mode="constant") * np.exp(-np.square(middles / doubt))
    peaks = np.flatnonzero((counts == maximum_filter1d(counts, 7)) & (counts > 0.1 * counts.max()))
    return np.exp(middles[peaks[np.argsort(-counts[peaks])][:_MOST_DISTANCES]])
