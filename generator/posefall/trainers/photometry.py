"""Augmentation that moves no pixel, and so leaves every label true. It runs on whole batches, on their device."""

import torch
from torch import Tensor
from torch.nn import functional


def drawn(like: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    """Uniform, for each picture of a batch."""
    return torch.rand(len(like), channels, 1, 1, device=like.device) * (high - low) + low


def chance(like: Tensor, probability: float) -> Tensor:
    return (drawn(like, 0, 1) < probability).float()


def softened(pictures: Tensor) -> Tensor:
    """By a binomial filter of three pixels."""
    padded = functional.pad(pictures, (1, 1, 1, 1), "replicate")
    rows = padded[..., :-2] + 2 * padded[..., 1:-1] + padded[..., 2:]
    return (rows[..., :-2, :] + 2 * rows[..., 1:-1, :] + rows[..., 2:, :]) / 16


def recolored(pictures: Tensor) -> Tensor:
    """In quite other colours, for what is not to be recognised."""
    order = drawn(pictures, 0, 1, 3).argsort(dim=1).expand_as(pictures)
    grey = pictures.mean(dim=1, keepdim=True)
    vivid = grey.lerp(pictures.gather(1, order), drawn(pictures, 0, 2))
    return (vivid * drawn(pictures, 0.8, 1.2, 3) * drawn(pictures, 0.5, 1.3)).clamp(0, 1)


def with_surroundings_recolored(pictures: Tensor, masks: Tensor) -> Tensor:
    """For a third of them. A few backgrounds then stand for many, and clutter comes in the objects' own colours."""
    return pictures.lerp(recolored(pictures), (1 - softened(masks)) * chance(pictures, 0.35))


def photographed(pictures: Tensor) -> Tensor:
    """As by some other camera, in some other light."""
    shading = functional.interpolate(
        drawn(pictures, 0.75, 1.25, 9).view(-1, 1, 3, 3), pictures.shape[2:], mode="bilinear"
    )
    grey = pictures.mean(dim=1, keepdim=True)
    # Cameras keep less detail of colour than of brightness.
    color = (pictures - grey).lerp(softened(softened(pictures - grey)), drawn(pictures, 0, 1))
    lit = (
        (grey + color * drawn(pictures, 0.6, 1.4))
        * shading
        * (drawn(pictures, 0.9, 1.1, 3) * drawn(pictures, -0.7, 0.25).exp())
    )
    toned = (lit + drawn(pictures, -0.05, 0.06)).clamp(1e-4, 1) ** drawn(pictures, -0.35, 0.35).exp()
    # Below 0 this sharpens.
    focused = toned.lerp(softened(toned), drawn(pictures, -0.7, 1.2))
    return (focused + torch.randn_like(grey) * drawn(pictures, 0, 0.17).square()).clamp(0, 1)
