"""Hough voting, for all pictures and classes of a batch at once. Lengths are in cells."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

_REACH = 1.25  # radii
_LEAST_COSINE, _LEAST_VOTES, _PEAK_WINDOW, _MOST_PEAKS = 0.9, 4, 5, 400
# A cell this near to a centre may point anywhere.
_ON_TOP = 1.5
# How far off a cell's direction, and the logarithm of its radius, usually are.
_ANGLE_RAD, _SIZE = 0.15, 0.1
# Centres within this many radii are one.
_SAME = 0.3
_ROUNDS = 6


class Centres(NamedTuple):
    pictures: Tensor
    classes: Tensor
    places: Tensor  # x and y, which may be outside the picture
    log_radii: Tensor
    votes: Tensor  # how many cells agree, by their weights and their aim
    cells: Tensor  # how many cells
    owners: Tensor  # for each cell of each picture, the centre that it votes for, or -1


def vote(classes: Tensor, directions: Tensor, log_radii: Tensor, weights: Tensor) -> Centres:
    """Each is pictures x rows x columns, and the directions x 2. Class 0 is the background."""
    where = classes.nonzero(as_tuple=True)
    places, aims = torch.stack(where[:0:-1], dim=1).float(), functional.normalize(directions[where], dim=1)
    sizes, weights, span = log_radii[where], weights[where], int(classes.max()) + 1
    kinds, groups = (where[0] * span + classes[where]).unique(return_inverse=True)
    reaches = (_REACH * sizes.exp()).clamp(max=max(classes.shape[1:])) + _ON_TOP
    peak_groups, centres, votes = _peaks(groups, places, aims, reaches, len(kinds), classes.shape[1:])

    voters, chosen = _pairs(groups, peak_groups, len(kinds))
    offsets = centres[chosen] - places[voters]
    lengths = offsets.norm(dim=1)
    plausible = (lengths < reaches[voters] + 2) & ((offsets * aims[voters]).sum(dim=1) > 0.7 * lengths - 3)
    voters, chosen = voters[plausible], chosen[plausible]
    places, aims, sizes, weights, reaches = (one[voters] for one in (places, aims, sizes, weights, reaches))

    def summed(values: Tensor) -> Tensor:
        return values.new_zeros(len(centres), *values.shape[1:]).index_add_(0, chosen, values)

    # Rays of two instances cross in empty space too. Such a peak starves once each cell has only one vote.
    radii = None
    for _ in range(_ROUNDS):
        offsets = centres[chosen] - places
        squares, across = offsets.square().sum(dim=1), offsets.flip(1) * offsets.new_tensor([-1, 1])
        angles = torch.atan2((across * aims).sum(dim=1), (offsets * aims).sum(dim=1))
        precisions = 1 / (_ANGLE_RAD**2 + 1 / (squares + 1e-6))
        misfits = angles.square() * precisions
        costs = misfits / 2 + 2 * squares / reaches.square() - votes[chosen].log() / 2
        costs = costs if radii is None else costs + torch.log1p(((sizes - radii[chosen]) / _SIZE).square())
        agrees = ((angles.cos() > _LEAST_COSINE) | (squares < _ON_TOP**2)) & (squares < reaches.square())
        costs = costs.where(agrees & (votes[chosen] > 0), torch.inf)
        least = costs.new_full((len(groups),), torch.inf).scatter_reduce_(0, voters, costs, "amin")
        is_inlier = (costs == least[voters]) & costs.isfinite()
        trust = is_inlier * weights / (1 + misfits / 8)
        votes, cells = summed(trust), summed(is_inlier.long())
        radii = summed(trust * sizes) / votes.clamp(min=1e-9)
        # Gauss-Newton on the angles. The point nearest to all rays would lie too near to the cells.
        slopes = across / (squares[:, None] + 1e-6)
        weighted = slopes * (trust * precisions)[:, None]
        normal = summed(weighted[:, :, None] * slopes[:, None]) + 0.05 * torch.eye(2, device=places.device)
        centres = centres + torch.linalg.solve(normal, summed(weighted * angles[:, None])).clamp(-2, 2)
        is_near = (torch.cdist(centres, centres) < _SAME * radii.exp()) & (peak_groups[:, None] == peak_groups)
        ranks = votes.argsort(stable=True).argsort()
        votes = votes * ~(is_near & (ranks[:, None] < ranks)).any(dim=1) * (cells >= _LEAST_VOTES)

    kept = votes > 0
    numbers, owners = kept.cumsum(0).where(kept, 0) - 1, torch.full_like(classes, -1)
    owners[tuple(one[voters[is_inlier]] for one in where)] = numbers[chosen[is_inlier]]
    assert radii is not None
    found = (kinds[peak_groups] // span, kinds[peak_groups] % span, centres, radii, votes, cells)
    return Centres(*(one[kept] for one in found), owners)  # type: ignore[call-arg]


def _peaks(
    groups: Tensor, places: Tensor, aims: Tensor, reaches: Tensor, count: int, shape: torch.Size
) -> tuple[Tensor, Tensor, Tensor]:
    """Where many rays meet: the group, the place and the votes, in the order of the groups."""
    if not count:
        return groups, places, reaches
    margin = int(reaches.max()) + 1
    steps = torch.arange(margin, device=places.device)
    columns, rows = ((places[:, None] + steps[:, None] * aims[:, None]).round().long() + margin).unbind(2)
    tally = places.new_zeros(count, shape[0] + 2 * margin, shape[1] + 2 * margin)
    spots = (groups[:, None] * tally.shape[1] + rows) * tally.shape[2] + columns
    tally.view(-1).index_add_(0, spots.flatten(), (steps <= reaches[:, None]).flatten().float())
    # A ray crosses three of the nine cells.
    tally = functional.avg_pool2d(tally, 3, 1, 1, divisor_override=3) + tally / 64
    is_peak = (tally >= _LEAST_VOTES) & (tally == functional.max_pool2d(tally, _PEAK_WINDOW, 1, _PEAK_WINDOW // 2))
    spots, votes = is_peak.nonzero(), tally[is_peak]
    order = votes.argsort(descending=True, stable=True)
    order = order[spots[order, 0].argsort(stable=True)]
    spots, votes = spots[order], votes[order]
    kept = (
        torch.arange(len(spots), device=spots.device) - torch.searchsorted(*[spots[:, 0].contiguous()] * 2)
        < _MOST_PEAKS
    )
    return spots[kept, 0], spots[kept, 1:].flip(1).float() - margin, votes[kept]


def _pairs(groups: Tensor, peak_groups: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each cell with each peak of its group."""
    sizes = peak_groups.bincount(minlength=count)
    own = sizes[groups]
    voters = torch.repeat_interleave(own)
    firsts = (sizes.cumsum(0) - sizes)[groups] - (own.cumsum(0) - own)
    return voters, firsts[voters] + torch.arange(len(voters), device=groups.device)
