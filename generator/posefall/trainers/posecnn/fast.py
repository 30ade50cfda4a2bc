"""The default PoseCNN: a small backbone under a pyramid, which learns object coordinates with either head."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...dataset.reader import Frame, StoredModel
from ..network import Examples, Stage, one_cycle
from ..pyramid import Pyramid
from ..record import Inputs, Record
from ..scaling import windowed_inputs
from .cells import STRIDE
from .examples import Views
from .locator import Fields, Locator, Regions
from .rotations import matrices

_WIDTHS = {32: 128, 16: 128, 8: 96, STRIDE: 64}
_USUAL_BOX_PX, _WINDOW_PX = 72, 160
_POOLED, _HIDDEN = 12, 256
_RATES = (0.015, 3e-3)


class FastLocator(Locator):
    """A quaternion takes long to learn from features alone. So it only corrects the rotation that coordinates imply."""

    default_backbone = "timm/resnet18.tv_in1k"
    batch_sizes = {"cpu": 8, "cuda": 64}
    loss_weights = {"labels": 2, "directions": 1, "distances": 3, "coordinates": 3, "rotations": 1}
    grid: Tensor

    def __init__(self, record: Record, models: dict[int, StoredModel]) -> None:
        super().__init__(record, models)
        self.pyramid, width, classes = Pyramid(self.backbone, _WIDTHS), _WIDTHS[STRIDE], len(record.objects)
        self.labels, self.values = nn.Linear(width, classes + 1), nn.Linear(width, 6 * classes)
        with torch.no_grad():
            self.labels.bias[0] = 3
            self.values.weight.mul_(0.1)
            self.values.bias.zero_()
        if self.regresses_rotations:
            steps = (torch.arange(_POOLED) + 0.5) * 2 / _POOLED - 1
            self.register_buffer("grid", torch.cartesian_prod(steps, steps).flip(1), persistent=False)
            self.region = nn.Sequential(
                nn.Conv2d(width + 6, 64, 3, 2, 1),
                nn.GroupNorm(8, 64),
                nn.ReLU(),
                nn.Flatten(),
                nn.Linear(64 * (_POOLED // 2) ** 2, _HIDDEN),
            )
            self.guess = nn.Linear(9, classes * _HIDDEN)
            self.quaternions = nn.Sequential(nn.LayerNorm(_HIDDEN), nn.ReLU(), last := nn.Linear(_HIDDEN, classes * 4))
            with torch.no_grad():
                last.weight.zero_()
                last.bias.copy_(torch.tensor([8.0, 0, 0, 0]).repeat(classes))

    @classmethod
    def inputs_for(cls, frames: list[Frame], models: dict[int, StoredModel], obj_ids: list[int]) -> Inputs:
        return windowed_inputs(frames, models, obj_ids, _USUAL_BOX_PX, _WINDOW_PX)

    def default_images(self) -> int:
        return 200_000

    def examples(self, models: dict[int, StoredModel]) -> Examples:
        return Views(self.record, models, in_windows=True)

    def stages(self, batch_size: int) -> list[Stage]:
        scale = (batch_size / 8) ** 0.25
        return one_cycle(self.backbone.parameters_after(4), _RATES[0] * scale, self.own_parameters(), _RATES[1] * scale)

    def read(self, pictures: Tensor) -> tuple[Fields, dict[int, Tensor]]:
        hidden = self.pyramid(self.backbone(pictures))
        return self._fields(hidden.permute(0, 2, 3, 1)), {STRIDE: hidden}

    def _fields(self, hidden: Tensor) -> Fields:
        # Half precision would round a distance to a percent.
        with torch.autocast(hidden.device.type, enabled=False):
            return Fields(self.labels(hidden.float()), self.values(hidden.float()))

    def rotations(self, features: dict[int, Tensor], regions: Regions) -> Tensor:
        hidden, indices = features[STRIDE], regions.indices[..., None]
        with torch.autocast(hidden.device.type, enabled=False):
            places = regions.centres[:, :, None] + regions.log_radii.exp()[..., None, None] * self.grid
            places = torch.stack([(2 * places[..., k] + 1) / hidden.shape[3 - k] - 1 for k in (0, 1)], dim=-1)
            pooled = functional.grid_sample(hidden.float(), places, align_corners=False).permute(0, 2, 3, 1)
            with torch.no_grad():
                fields = self._fields(pooled)
                directions, _, coordinates = fields.of(indices)
                # Cells of another instance point elsewhere.
                is_own = (
                    functional.cosine_similarity(directions, -self.grid, dim=-1) + 0.3 / self.grid.norm(dim=1) - 0.5
                )
                weights = fields.logits.softmax(dim=-1).take_along_dim(indices[..., None] + 1, -1)
                weights = weights * (2 * is_own * (places.abs().amax(dim=-1) < 1)).clamp(0, 1)[..., None]
                guess = _implied_rotation(coordinates, self.grid, weights)
                turned = coordinates @ guess.mT
                clues = torch.cat([torch.ones_like(weights), turned, 4 * (turned[..., :2] - self.grid)], dim=-1)
            cells = torch.cat([pooled / 2, clues], dim=-1) * weights
            seen = self.region(cells.view(-1, _POOLED, _POOLED, cells.shape[-1]).permute(0, 3, 1, 2))
            summary = seen.unflatten(0, guess.shape[:2]) + _own(self.guess(guess.flatten(2)), indices, _HIDDEN)
            return matrices(_own(self.quaternions(summary), indices, 4)) @ guess

    def rotation_losses(self, estimated: Tensor, true: Tensor, indices: Tensor) -> Tensor:
        """As distances, so that the few guesses which are beyond correction do not outweigh the rest."""
        return (2 * super().rotation_losses(estimated, true, indices) + 1e-3).sqrt()


def _own(outputs: Tensor, indices: Tensor, width: int) -> Tensor:
    return outputs.unflatten(-1, (-1, width)).take_along_dim(indices[..., None], -2)[..., 0, :]


def _implied_rotation(coordinates: Tensor, offsets: Tensor, weights: Tensor) -> Tensor:
    """Under which the coordinates lie at their offsets from the centre, by least squares and without perspective."""
    weighted = (coordinates * weights / (weights.sum(dim=-2, keepdim=True) + 1e-6)).mT
    identity = torch.eye(3, device=offsets.device)
    moments = weighted @ coordinates + 0.003 * identity
    # The adjugate stands for the inverse, which would make a GPU wait.
    rows = (torch.linalg.cross(moments.roll(-1, -2), moments.roll(-2, -2)) @ weighted @ offsets).mT
    across, down = functional.normalize(rows + 1e-12 * identity[:2], dim=-1, eps=1e-20).unbind(-2)
    mean, apart = functional.normalize(across + down, dim=-1), functional.normalize(across - down, dim=-1)
    across, down = (mean + apart) * 0.5**0.5, (mean - apart) * 0.5**0.5
    return torch.stack([across, down, torch.linalg.cross(across, down)], dim=-2)
