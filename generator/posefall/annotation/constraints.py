"""What depth says about how a camera stands to a model, or to another camera, as 6x7 systems in the world's frame."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..dataset.reader import StoredModel
from ..fitting.distance_field import DistanceField
from ..fitting.normal_equations import plane_system
from ..fitting.scan import Scan, Surfels
from ..geometry.framing import box_of
from ..geometry.poses import invert, transform

_POINTS_PER_OBJECT, _LEAST_COSINE = 2000, 0.6
# The scene's shape counts as so many points at most, since it only tells frames from their neighbours, and drifts.
SCENE_WEIGHT = 150
# Four deviations of a consumer camera's noise at 1 m. It grows with the square of the distance.
_NOISE_M = 0.008


def noise_gate_m(depth_m: np.ndarray) -> np.ndarray:
    return _NOISE_M * np.maximum(np.square(depth_m), 0.4)


def _biweights(distances_m: np.ndarray, gates_m: np.ndarray | float) -> np.ndarray:
    return np.square(np.maximum(1 - np.square(distances_m / gates_m), 0))


@dataclass(frozen=True, eq=False)
class Body:
    model: StoredModel

    @cached_property
    def field(self) -> DistanceField:
        return DistanceField(*self.model.geometry)

    def surfels_near(self, scan: Scan, camera_from_model: np.ndarray, slack_m: float) -> Surfels:
        corners_m = np.array(np.meshgrid(*(self.model.bounds_m + np.array([[-slack_m], [slack_m]])).T)).reshape(3, 8).T
        surfels = scan.sample(box_of(scan.camera, transform(camera_from_model, corners_m)), 3 * _POINTS_PER_OBJECT)
        gaps_m = self.field.at(*surfels.moved(invert(camera_from_model)))[2]
        near = np.flatnonzero(gaps_m < slack_m + noise_gate_m(surfels.points_m[:, 2]))
        return surfels.where(near[:: len(near) // _POINTS_PER_OBJECT + 1])

    def system(
        self, seen: Surfels, world_from_camera: np.ndarray, world_from_model: np.ndarray, slack_m: float
    ) -> np.ndarray:
        """For the camera's motion against the model's. `seen` is in the camera's frame."""
        own = seen.moved(invert(world_from_model) @ world_from_camera)
        distances_m, gradients, gaps_m = self.field.at(*own)
        gates_m = np.minimum(noise_gate_m(seen.points_m[:, 2]), self.model.radius_m / 3) + slack_m
        # The floor comes as near to a model as its own sides do, but faces another way.
        faces_alike = np.einsum("ij,ij->i", gradients, own.normals) > np.where(seen.has_normal, _LEAST_COSINE, 0.05)
        weights = _biweights(distances_m, gates_m) * faces_alike * (gaps_m < gates_m + 2 * self.field.voxel_m)
        return plane_system(*Surfels(own.points_m, gradients).moved(world_from_model), -distances_m, weights)


def scene_system(
    seen: Surfels, world_from_camera: np.ndarray, earlier: Scan, world_from_earlier: np.ndarray, slack_m: float
) -> np.ndarray:
    """For a camera's motion against an earlier one's, from all that both see."""
    own = seen.moved(invert(world_from_earlier) @ world_from_camera)
    met = earlier.behind(own.points_m)
    offsets_m, gates_m = met.points_m - own.points_m, 1.5 * noise_gate_m(seen.points_m[:, 2]) + slack_m
    ways_m = np.einsum("ij,ij->i", offsets_m, met.normals)
    is_pair = (np.einsum("ij,ij->i", own.normals, met.normals) > 0.8) & (
        np.linalg.norm(offsets_m, axis=1) < 2 * gates_m
    )
    weights = _biweights(ways_m, gates_m) * is_pair / np.square(gates_m)
    weights *= min(SCENE_WEIGHT, np.count_nonzero(weights)) / (weights.sum() + 1e-30)
    return plane_system(*Surfels(own.points_m, met.normals).moved(world_from_earlier), ways_m, weights)
