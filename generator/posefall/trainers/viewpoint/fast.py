"""The default viewpoint network: a small backbone for all objects, and outputs for each."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...dataset.reader import Frame, StoredModel
from ..network import Batch, Examples, Stage, one_cycle
from ..photometry import drawn, photographed, with_surroundings_recolored
from ..record import Inputs, Record
from .estimator import Estimator
from .examples import Crops
from .neighbours import with_neighbours

_SIZE_PX, _CHANNELS, _HIDDEN = 80, 128, 512
# Each cell of the feature map says where the object shows, in this many parts across and down.
_MASK_PARTS = 4
_HIGHEST_WAVE = 6


class _Bins(nn.Module):
    """Each object's logits, as one for each bin and a few long waves over all of them, which are learnt sooner."""

    waves: Tensor

    def __init__(self, objects: int, rows: int, columns: int) -> None:
        super().__init__()
        orders = torch.arange(_HIGHEST_WAVE + 1)[:, None]
        around = orders * (torch.arange(columns) + 0.5) * 2 * math.pi / columns
        waves = torch.cat([around[:-1].cos(), around[1:-1].sin()])
        if rows > 1:
            waves = torch.kron((orders * (torch.arange(rows) + 0.5) * math.pi / rows).cos() / 2, waves)
        self.register_buffer("waves", waves, persistent=False)
        self.linear = nn.Linear(_HIDDEN, objects * sum(waves.shape))
        nn.init.zeros_(self.linear.weight)

    def forward(self, hidden: Tensor, objects: Tensor) -> Tensor:
        heights, logits = _own(self.linear(hidden), objects, sum(self.waves.shape)).split(list(self.waves.shape), 1)
        return logits + heights @ self.waves


class FastEstimator(Estimator):
    """Its in-plane softmax is told the azimuth and elevation.

    An object that looks the same upside down has two peaks in each softmax, and only one pairing of them is right.
    """

    default_backbone = "timm/resnet18.tv_in1k"
    batch_sizes = {"cpu": 32, "cuda": 256}
    # The last stage would double the time, and blur where in the crop things are.
    last_stride = 16
    peak_reach_sigmas = 2.5

    def __init__(self, record: Record, models: dict[int, StoredModel]) -> None:
        super().__init__(record, models)
        self.backbone.require(4, 16)
        channels, objects = self.backbone.channels[16], len(record.objects)
        self.mask = nn.Conv2d(channels, _MASK_PARTS**2, 1)
        self.cells = nn.Sequential(nn.Conv2d(channels, _CHANNELS, 1, bias=False), nn.BatchNorm2d(_CHANNELS), nn.ReLU())
        flat = _CHANNELS * (record.inputs.size_px // 16) ** 2
        self.from_cells, self.from_box = nn.Linear(flat, _HIDDEN, bias=False), nn.Linear(1, _HIDDEN, bias=False)
        self.hidden = nn.Sequential(nn.BatchNorm1d(_HIDDEN), nn.ReLU())
        self.joint = _Bins(objects, self.inplane_bins // 2, self.inplane_bins)
        self.seen, self.direction = nn.Linear(_HIDDEN, _HIDDEN), nn.Linear(5, objects * _HIDDEN)
        self.inplane = _Bins(objects, 1, self.inplane_bins)

    @classmethod
    def inputs_for(cls, frames: list[Frame], models: dict[int, StoredModel], obj_ids: list[int]) -> Inputs:
        return Inputs(size_px=_SIZE_PX)

    def default_images(self) -> int:
        return 200_000 * len(self.record.objects)

    def examples(self, models: dict[int, StoredModel]) -> Examples:
        return Crops(self.record, models, jitter=True)

    def stages(self, batch_size: int) -> list[Stage]:
        scale = (batch_size / 32) ** 0.25
        return one_cycle(self.backbone.parameters_after(4), 0.04 * scale, self.own_parameters(), 2e-3 * scale)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        pictures, masks = self.as_pictures(batch["pixels"]).split(3, dim=1)
        with torch.autocast(pictures.device.type, enabled=False):
            pictures, masks = with_neighbours(with_surroundings_recolored(pictures, masks), masks)
            # A distant object has fewer pixels than its crop.
            coarse = functional.interpolate(functional.avg_pool2d(pictures, 2), pictures.shape[2:], mode="bilinear")
            pictures = photographed(pictures.lerp(coarse, drawn(pictures, -1, 1.3).clamp(0, 1)))
        (hidden, mask), objects = self._read(pictures, batch["log_aspect"]), batch["object"]
        inplane = self._inplane(hidden, objects, batch["direction_deg"])
        true_mask = functional.pixel_unshuffle(functional.avg_pool2d(masks, 16 // _MASK_PARTS), _MASK_PARTS)
        return {
            "elevation_azimuth": functional.cross_entropy(self.joint(hidden, objects), batch["joint"]),
            "inplane": functional.cross_entropy(inplane, batch["inplane_from_there"]),
            "mask": 4 * functional.binary_cross_entropy_with_logits(mask, true_mask),
        }

    def logits(self, pictures: Tensor, log_aspects: Tensor, objects: Tensor) -> tuple[Tensor, Tensor]:
        hidden, _ = self._read(pictures, log_aspects)
        joint = self.joint(hidden, objects)
        directions_deg = np.array([self.direction_deg(one) for one in joint.softmax(dim=1).cpu().numpy()])
        return joint, self._inplane(hidden, objects, joint.new_tensor(directions_deg))

    def _read(self, pictures: Tensor, log_aspects: Tensor) -> tuple[Tensor, Tensor]:
        """Cells count by how much of the object they show. Of one that is mostly hidden, the box's shape tells more."""
        features = self.backbone(pictures)[16]
        mask = self.mask(features)
        cells = self.cells(features) * (0.1 + 2 * mask.sigmoid().mean(dim=1, keepdim=True))
        return self.hidden(self.from_cells(cells.flatten(1)) + self.from_box(4 * log_aspects[:, None])), mask

    def _inplane(self, hidden: Tensor, objects: Tensor, direction_deg: Tensor) -> Tensor:
        azimuth, elevation = direction_deg.deg2rad().split(1, dim=1)
        around = torch.cat([azimuth.cos(), azimuth.sin()], dim=1)
        direction = torch.cat([around, around * elevation.cos(), elevation.sin()], dim=1)
        return self.inplane((self.seen(hidden) + _own(self.direction(direction), objects, _HIDDEN)).relu(), objects)


def _own(outputs: Tensor, objects: Tensor, width: int) -> Tensor:
    """Each row's part that belongs to its object."""
    return outputs.unflatten(1, (-1, width)).take_along_dim(objects[:, None, None], 1)[:, 0]
