"""The default viewpoint network: a small backbone for all objects, and outputs for each."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from ...dataset.reader import Frame, StoredModel
from ..network import Batch, Examples, Stage, one_cycle
from ..photometry import photographed, with_surroundings_recolored
from ..record import Inputs, Record
from .estimator import Estimator
from .examples import Crops
from .neighbours import with_neighbours

_SIZE_PX, _HIDDEN = 96, 512


class FastEstimator(Estimator):
    """Its in-plane softmax is told the azimuth and elevation.

    An object that looks the same upside down has two peaks in each softmax, and only one pairing of them is right.
    """

    default_backbone = "timm/resnet18.a1_in1k"
    batch_sizes = {"cpu": 32, "cuda": 256}
    peak_reach_sigmas = 2.5

    def __init__(self, record: Record) -> None:
        super().__init__(record)
        self.backbone.require(4, 32)
        cells, objects = (record.inputs.size_px // 32) ** 2, len(record.objects)
        self.hidden = nn.Sequential(
            nn.Conv2d(self.backbone.channels[32], 256, 1, bias=False),
            nn.BatchNorm2d(256),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(256 * cells, _HIDDEN, bias=False),
            nn.BatchNorm1d(_HIDDEN),
            nn.ReLU(),
        )
        self.joint = nn.Linear(_HIDDEN, objects * self.joint_bins)
        self.seen, self.direction = nn.Linear(_HIDDEN, _HIDDEN), nn.Linear(5, objects * _HIDDEN)
        self.inplane = nn.Linear(_HIDDEN, objects * self.inplane_bins)

    @classmethod
    def inputs_for(cls, frames: list[Frame], models: dict[int, StoredModel], obj_ids: list[int]) -> Inputs:
        return Inputs(size_px=_SIZE_PX)

    def default_images(self) -> int:
        return 200_000 * len(self.record.objects)

    def examples(self, models: dict[int, StoredModel]) -> Examples:
        return Crops(self.record, models, jitter=True)

    def stages(self, batch_size: int) -> list[Stage]:
        rate = 2e-3 * (batch_size / 32) ** 0.5
        return one_cycle([(self.backbone.parameters_after(4), rate / 2), (self.own_parameters(), rate)])

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        pictures, masks = self.as_pictures(batch["pixels"]).split(3, dim=1)
        with torch.autocast(pictures.device.type, enabled=False):
            pictures = photographed(with_neighbours(with_surroundings_recolored(pictures, masks), masks))
        hidden, objects = self.hidden(self.backbone(pictures)[32]), batch["object"]
        inplane = self._inplane(hidden, objects, batch["direction_deg"])
        return {
            "elevation_azimuth": cross_entropy(self._own(self.joint(hidden), objects), batch["joint"]),
            "inplane": cross_entropy(inplane, batch["inplane_from_there"]),
        }

    def logits(self, pictures: Tensor, objects: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.hidden(self.backbone(pictures)[32])
        joint = self._own(self.joint(hidden), objects)
        directions_deg = np.array([self.direction_deg(one) for one in joint.softmax(dim=1).cpu().numpy()])
        return joint, self._inplane(hidden, objects, joint.new_tensor(directions_deg))

    def _inplane(self, hidden: Tensor, objects: Tensor, direction_deg: Tensor) -> Tensor:
        azimuth, elevation = direction_deg.deg2rad().split(1, dim=1)
        around = torch.cat([azimuth.cos(), azimuth.sin()], dim=1)
        direction = torch.cat([around, around * elevation.cos(), elevation.sin()], dim=1)
        mixed = (self.seen(hidden) + self._own(self.direction(direction), objects)).relu()
        return self._own(self.inplane(mixed), objects)

    def _own(self, outputs: Tensor, objects: Tensor) -> Tensor:
        """Each row's part that belongs to its object."""
        return outputs.unflatten(1, (len(self.record.objects), -1)).take_along_dim(objects[:, None, None], 1)[:, 0]
