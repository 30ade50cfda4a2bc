"""PoseCNN's own network and schedule."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import roi_pool

from ...dataset.reader import Frame, StoredModel
from ..backbones import dense_layers
from ..network import Examples, Stage
from ..record import BackboneSpec, Inputs, Record
from ..scaling import whole_inputs
from .cells import STRIDE
from .examples import Views
from .locator import Fields, Locator, Regions
from .rotations import matrices

_TAPS, _POOLED, _SHORTER_SIDE_PX = (8, 16), 7, 480
# The dense layers are VGG's own. Beside another backbone they start from nothing, and are slim.
_DENSE, _SLIM = 4096, 256
_STEPS, _STEPS_AT_FULL_RATE = 100_000, 80_000
# What is already right is left out of the losses.
_SURE_BACKGROUND, _NEAR_ENOUGH_DEG = 0.9, 5


class _Branch(nn.Module):
    """Its last convolution is linear, and so may come before the upsampling."""

    def __init__(self, channels: dict[int, int], width: int, activation: nn.Module, outputs: int) -> None:
        super().__init__()
        self.taps = nn.ModuleList(nn.Sequential(nn.Conv2d(channels[tap], width, 1), activation) for tap in _TAPS)
        self.last = nn.Sequential(nn.Dropout(), last := nn.Conv2d(width, outputs, 1))
        nn.init.normal_(last.weight, std=1e-3)

    def forward(self, features: dict[int, Tensor]) -> Tensor:
        fine, coarse = (layer(features[tap]) for tap, layer in zip(_TAPS, self.taps, strict=True))
        outputs = self.last(fine + functional.interpolate(coarse, scale_factor=2, mode="bilinear"))
        return functional.interpolate(outputs.float(), scale_factor=_TAPS[0] // STRIDE, mode="bilinear").permute(
            0, 2, 3, 1
        )


class PaperLocator(Locator):
    default_backbone = "timm/vgg16.tv_in1k"
    batch_sizes = {"cpu": 2, "cuda": 2}
    last_stride = 16
    loss_weights = {"labels": 1, "directions": 1, "distances": 1, "coordinates": 1, "rotations": 4}

    def __init__(self, record: Record, models: dict[int, StoredModel]) -> None:
        super().__init__(record, models)
        self.backbone.require(*_TAPS)
        channels, classes = self.backbone.channels, len(record.objects)
        self.labels = _Branch(channels, 64, nn.ReLU(), classes + 1)
        self.values = _Branch(channels, 128, nn.Identity(), classes * (3 if self.regresses_rotations else 6))
        if self.regresses_rotations:
            fine, coarse = (channels[tap] for tap in _TAPS)
            width = _DENSE if record.backbone.architecture.startswith("vgg") else _SLIM
            self.widening = nn.Identity() if fine == coarse else nn.Conv2d(fine, coarse, 1)
            self.fc1, self.fc2 = nn.Linear(coarse * _POOLED**2, width), nn.Linear(width, width)
            self.quaternions, self.dropout = nn.Linear(width, 4 * classes), nn.Dropout(0.5 if width == _DENSE else 0)

    @classmethod
    def inputs_for(cls, frames: list[Frame], models: dict[int, StoredModel], obj_ids: list[int]) -> Inputs:
        return whole_inputs(frames[0].camera, _SHORTER_SIDE_PX)

    @classmethod
    def starting_weights(cls, backbone: str | None) -> tuple[BackboneSpec, dict[str, Tensor]]:
        spec, weights = super().starting_weights(backbone)
        return spec, weights | (
            dense_layers(backbone or cls.default_backbone) if spec.architecture.startswith("vgg") else {}
        )

    def default_images(self) -> int:
        return 2 * _STEPS

    def examples(self, models: dict[int, StoredModel]) -> Examples:
        return Views(self.record, models, in_windows=False)

    def stages(self, batch_size: int) -> list[Stage]:
        optimizer = torch.optim.SGD(self.parameters(), lr=1e-3, momentum=0.9, weight_decay=1e-4, fused=True)
        return [Stage(1, optimizer, lambda share: 1 if share < _STEPS_AT_FULL_RATE / _STEPS else 0.1, clip_norm=20)]

    def read(self, pictures: Tensor) -> tuple[Fields, dict[int, Tensor]]:
        features = self.backbone(pictures)
        return Fields(self.labels(features), self.values(features)), features

    def rotations(self, features: dict[int, Tensor], regions: Regions) -> Tensor:
        boxes_px = (regions.boxes + 0.5) * STRIDE
        pictures = torch.arange(len(boxes_px), device=boxes_px.device)[:, None, None].expand(*boxes_px.shape[:2], 1)
        rows = torch.cat([pictures, boxes_px], dim=2).flatten(0, 1)
        fine, coarse = (roi_pool(features[tap].float(), rows, _POOLED, 1 / tap) for tap in _TAPS)
        hidden = self.dropout(self.fc1((self.widening(fine) + coarse).flatten(1)).relu())
        quaternions = self.quaternions(self.dropout(self.fc2(hidden).relu())).float().view(*boxes_px.shape[:2], -1, 4)
        return matrices(quaternions.take_along_dim(regions.indices[..., None, None], 2)[:, :, 0])

    def label_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        is_hard = (labels > 0) | ((labels == 0) & (logits.softmax(dim=-1)[..., 0] < _SURE_BACKGROUND))
        losses = functional.cross_entropy(logits.flatten(0, 2), labels.clamp(min=0).flatten(), reduction="none")
        return (losses * is_hard.flatten()).sum() / is_hard.sum().clamp(min=1)

    def rotation_losses(self, estimated: Tensor, true: Tensor, indices: Tensor) -> Tensor:
        is_hard = (estimated * true).sum(dim=(-1, -2)) < 1 + 2 * math.cos(math.radians(_NEAR_ENOUGH_DEG))
        return super().rotation_losses(estimated, true, indices) * is_hard
