"""A model's signed distance field. Each voxel holds the nearest point of the surface and its normal."""

import numpy as np
import trimesh
from scipy.ndimage import distance_transform_edt

_SAMPLES, _VOXELS, _MARGIN = 200_000, 96, 8


class DistanceField:
    def __init__(self, vertices_m: np.ndarray, faces: np.ndarray) -> None:
        mesh, size_m = trimesh.Trimesh(vertices_m, faces, process=False), np.ptp(vertices_m, axis=0)
        self._points_m, under = trimesh.sample.sample_surface(mesh, _SAMPLES, seed=0)
        normals = mesh.face_normals[under]
        is_inside_out = np.sum(normals * (self._points_m - self._points_m.mean(axis=0))) < 0
        self._normals = -normals if is_inside_out else normals
        self.voxel_m = float(size_m.max()) / _VOXELS
        self._corner_m = vertices_m.min(axis=0) - _MARGIN * self.voxel_m
        self._nearest = np.full((size_m / self.voxel_m).astype(int) + 2 * _MARGIN + 1, -1, np.int32)
        self._nearest[self._voxels(self._points_m)] = np.arange(_SAMPLES)
        places = distance_transform_edt(self._nearest < 0, return_distances=False, return_indices=True)
        self._nearest = self._nearest[tuple(places)]

    def _voxels(self, points_m: np.ndarray) -> tuple[np.ndarray, ...]:
        return tuple(
            np.clip((points_m - self._corner_m) / self.voxel_m, 0, np.subtract(self._nearest.shape, 1)).astype(int).T
        )

    def at(self, points_m: np.ndarray, outward: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The signed distances, their gradients, and how far off the surface's points are that those come from.

        `outward` says roughly which way is out at each point, so that of a thin wall the side that was seen is taken.
        """
        nearest = self._nearest[self._voxels(points_m)]
        for voxels in (1, 2, 4):
            behind = np.flatnonzero(np.einsum("ij,ij->i", self._normals[nearest], outward) < 0)
            nearest[behind] = self._nearest[self._voxels(points_m[behind] + voxels * self.voxel_m * outward[behind])]
        offsets_m, gradients = points_m - self._points_m[nearest], self._normals[nearest]
        return np.einsum("ij,ij->i", offsets_m, gradients), gradients, np.linalg.norm(offsets_m, axis=1)
