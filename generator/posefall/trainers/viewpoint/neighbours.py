"""Puts other things behind and in front of a crop's object, as real scenes do. They come from the rest of the batch."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from ..photometry import chance, drawn, recolored, softened

_LEAST_LEFT_IN_VIEW = 0.35


def _placed(layers: Tensor, sizes: tuple[float, float], offsets: tuple[float, float]) -> tuple[Tensor, Tensor]:
    """Turned, scaled and moved off the centre, in halves of the crop; also where each pixel then lies in its layer."""
    turn, heading = drawn(layers, 0, 2 * math.pi, 2).unbind(1)
    size, offset = drawn(layers, *sizes)[:, 0], drawn(layers, *offsets)[:, 0]
    linear = torch.cat([turn.cos(), -turn.sin(), turn.sin(), turn.cos()], dim=1).view(-1, 2, 2) / size
    shift = linear @ (torch.cat([heading.cos(), heading.sin()], dim=1) * offset)
    grid = functional.affine_grid(torch.cat([linear, shift], dim=2), list(layers.shape), align_corners=False)
    return functional.grid_sample(layers, grid, padding_mode="reflection", align_corners=False), grid


def with_neighbours(pictures: Tensor, masks: Tensor) -> Tensor:
    """`masks` are the objects' visible pixels."""
    layers, left = torch.cat([pictures, masks], dim=1), masks
    for step, (probability, is_in_front) in enumerate(((0.5, False), (0.3, True)), 1):
        other, grid = _placed(layers.roll(step, 0), (0.7, 1.6), (0.7, 1.4))
        cover = other[:, 3:] * (grid.abs().amax(dim=3) < 1)[:, None] * chance(pictures, probability)
        cover = _sparing(cover, left, masks) if is_in_front else cover * (1 - masks)
        pictures, left = pictures.lerp(recolored(other[:, :3]), cover), left * (1 - cover)
    # Something of any shape from a box to an egg, with the look of a patch of background.
    corners = layers[:, :3, : layers.shape[2] // 4, : layers.shape[3] // 4].roll(3, 0)
    other, grid = _placed(functional.interpolate(corners, layers.shape[2:], mode="bilinear"), (0.6, 1.3), (0.7, 1.5))
    reach = (grid.permute(0, 3, 1, 2).abs() * drawn(pictures, 1, 2.2, 2)) ** drawn(pictures, 2, 6)
    cover = softened((reach.sum(dim=1, keepdim=True) < 1) * chance(pictures, 0.35))
    return pictures.lerp(recolored(other), _sparing(cover, left, masks))


def _sparing(cover: Tensor, left: Tensor, masks: Tensor) -> Tensor:
    """Nothing, where it would hide too much."""
    seen = (left * (1 - cover)).sum(dim=(2, 3), keepdim=True)
    return cover * (seen >= _LEAST_LEFT_IN_VIEW * masks.sum(dim=(2, 3), keepdim=True))
