"""What the losses need of the objects' models, as tensors by class. Lengths are in radii, about the pivot."""

import numpy as np
import torch
import trimesh
from torch import Tensor, nn

from ...dataset.reader import StoredModel

_POINTS = 1024


class Shapes(nn.Module):
    points: Tensor
    symmetries: Tensor  # rotations, repeated until each class has as many
    is_symmetric: Tensor

    def __init__(self, models: list[StoredModel]) -> None:
        super().__init__()
        most = max(len(model.symmetries.rotations) for model in models)
        self.has_symmetries = most > 1
        for name, rows in {
            "points": [_surface_points(model) for model in models],
            "symmetries": [np.resize(model.symmetries.rotations, (most, 3, 3)) for model in models],
            "is_symmetric": [len(model.symmetries.rotations) > 1 for model in models],
        }.items():
            self.register_buffer(name, torch.from_numpy(np.array(rows, np.float32)), persistent=False)

    def nearest_symmetry(self, indices: Tensor, products: Tensor) -> Tensor:
        """The S of each instance's class that maximises the sum of S times its 3x3 `products`."""
        own = self.symmetries[indices]
        best = (own * products[..., None, :, :]).sum(dim=(-1, -2)).argmax(dim=-1)
        return own.take_along_dim(best[..., None, None, None], -3)[..., 0, :, :]


def _surface_points(model: StoredModel) -> np.ndarray:
    points_m = trimesh.sample.sample_surface(trimesh.Trimesh(*model.geometry, process=False), _POINTS, seed=0)[0]
    return (points_m - model.pivot_m) / model.radius_m
