"""Puts other things behind and in front of a crop's object, as real scenes do. They come from the rest of the batch."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from ..photometry import chance, drawn, recolored, softened

_LEAST_LEFT_IN_VIEW = 0.12


def _placing(like: Tensor, sizes: tuple[float, float], offsets: tuple[float, float]) -> Tensor:
    """Where each pixel lies in a layer that is turned, scaled and moved off the centre, in halves of the crop."""
    turn, heading = drawn(like, 0, 2 * math.pi, 2).unbind(1)
    size, offset = drawn(like, *sizes)[:, 0], drawn(like, *offsets)[:, 0]
    linear = torch.cat([turn.cos(), -turn.sin(), turn.sin(), turn.cos()], dim=1).view(-1, 2, 2) / size
    shift = linear @ (torch.cat([heading.cos(), heading.sin()], dim=1) * offset)
    return functional.affine_grid(torch.cat([linear, shift], dim=2), list(like.shape), align_corners=False)


def with_neighbours(pictures: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    """`masks` are the objects' visible pixels. Also returns what is left of those."""
    layers, left = torch.cat([pictures, masks], dim=1), masks

    def lay_over(colors: Tensor, cover: Tensor) -> None:
        nonlocal pictures, left
        seen = (left * (1 - cover)).sum(dim=(2, 3), keepdim=True)
        cover = cover * (seen >= _LEAST_LEFT_IN_VIEW * masks.sum(dim=(2, 3), keepdim=True))
        pictures, left = pictures.lerp(colors, cover), left * (1 - cover)

    for step, (probability, behind) in enumerate(((0.3, masks), (0.35, torch.zeros_like(masks))), 1):
        grid = _placing(layers, (0.8, 2), (0.6, 1.5))
        other = functional.grid_sample(layers.roll(step, 0), grid, align_corners=False)
        lay_over(recolored(other[:, :3]), other[:, 3:] * (1 - behind) * chance(pictures, probability))
    # Anything from a bar to an egg, with the look of a patch of background.
    corners = layers[:, :3, : layers.shape[2] // 4, : layers.shape[3] // 4]
    corners = torch.cat([corners, corners.flip(3)], dim=3)
    corners = torch.cat([corners, corners.flip(2)], dim=2)
    for step in (3, 4):
        across = _placing(layers, (1, 1.9), (0.2, 1.4)).permute(0, 3, 1, 2).abs()
        narrowing = torch.cat([drawn(pictures, 0.8, 1.5), drawn(pictures, 0, 1.8).exp()], dim=1)
        inside = ((across * narrowing) ** drawn(pictures, 2, 6)).sum(dim=1, keepdim=True) < 1
        # Mostly of one colour, as things are.
        patch = corners.roll(step, 0)
        patch = recolored(patch.lerp(patch[..., :1, :1], drawn(patch, 0.2, 1)))
        patch = functional.interpolate(patch, layers.shape[2:], mode="bilinear")
        lay_over(patch, softened(inside * chance(pictures, 0.45)))
    # The edge of the photograph.
    beyond = _placing(layers, (1, 1), (0, 0))[:, None, ..., 0] > drawn(pictures, -0.2, 0.8)
    lay_over(torch.zeros_like(pictures), beyond * chance(pictures, 0.06))
    return pictures, left
