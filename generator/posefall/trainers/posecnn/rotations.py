"""Quaternions, and the paper's two losses on rotations."""

import torch
from torch import Tensor
from torch.nn import functional


def matrices(quaternions: Tensor) -> Tensor:
    """From w, x, y, z of any length."""
    w, x, y, z = functional.normalize(quaternions, dim=-1).unbind(-1)
    halves = (
        (0.5 - y * y - z * z, x * y - z * w, x * z + y * w),
        (x * y + z * w, 0.5 - x * x - z * z, y * z - x * w),
        (x * z - y * w, y * z + x * w, 0.5 - x * x - y * y),
    )
    return 2 * torch.stack([one for row in halves for one in row], dim=-1).unflatten(-1, (3, 3))


def pose_loss(estimated: Tensor, true: Tensor, points: Tensor) -> Tensor:
    """Half the mean square of how far each of a model's points is from where it should be."""
    return (points @ (estimated - true).mT).square().sum(dim=-1).mean(dim=-1) / 2


def shape_match_loss(estimated: Tensor, true: Tensor, points: Tensor, cloud: Tensor) -> Tensor:
    """Likewise, from the nearest point of the model as it should be. `cloud` is all of it; `points` may be fewer."""
    moved = points @ (true.mT @ estimated).mT
    with torch.no_grad():
        nearest = (cloud.square().sum(dim=-1)[..., None, :] - 2 * moved @ cloud.mT).min(dim=-1).indices
    return (moved - cloud.take_along_dim(nearest[..., None], -2)).square().sum(dim=-1).mean(dim=-1) / 2
