"""The default detector: one stage, in which every cell of one feature map names an object and its box."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import batched_nms, box_iou

from ...dataset.reader import Frame, StoredModel
from ..network import Batch, Examples, Stage, one_cycle
from ..photometry import photographed, with_surroundings_recolored
from ..pyramid import Pyramid
from ..record import Inputs, Record
from ..scaling import windowed_inputs
from .detector import LEAST_SCORE, MOST_FOUND, Detector
from .examples import Pictures

_STRIDE, _WIDTH, _WINDOW_PX, _USUAL_BOX_PX = 8, 96, 256, 64
# A cell stands for a box if it is within this share of the box's sides from its centre, or next to it.
_CORE = 0.28
_MOST_CANDIDATES = 3000


class FastDetector(Detector):
    default_backbone = "timm/resnet18.tv_in1k"
    batch_sizes = {"cpu": 8, "cuda": 64}

    def __init__(self, record: Record, models: dict[int, StoredModel]) -> None:
        super().__init__(record, models)
        self.backbone.require(4)
        self.pyramid = Pyramid(self.backbone, dict.fromkeys((32, 16, _STRIDE), _WIDTH))
        self.classes, self.boxes = nn.Conv2d(_WIDTH, len(record.objects), 1), nn.Conv2d(_WIDTH, 4, 3, padding=1)
        with torch.no_grad():
            self.boxes.weight.mul_(0.1)
        assert self.classes.bias is not None
        nn.init.constant_(self.classes.bias, -4.6)  # a probability of 1%

    @classmethod
    def inputs_for(cls, frames: list[Frame], models: dict[int, StoredModel], obj_ids: list[int]) -> Inputs:
        return windowed_inputs(frames, models, obj_ids, _USUAL_BOX_PX, _WINDOW_PX)

    def default_images(self) -> int:
        return 100_000

    def examples(self, models: dict[int, StoredModel]) -> Examples:
        return Pictures(self.record, models, in_windows=True)

    def stages(self, batch_size: int) -> list[Stage]:
        scale = (batch_size / 8) ** 0.25
        return one_cycle(self.backbone.parameters_after(4), 0.015 * scale, self.own_parameters(), 3e-3 * scale)

    def _cells(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each picture and cell the classes' logits and a box; and each cell's centre."""
        hidden = self.pyramid(self.backbone(pictures))
        logits, shapes = (layer(hidden).float().flatten(2).transpose(1, 2) for layer in (self.classes, self.boxes))
        rows, columns = (torch.arange(count, device=logits.device) for count in hidden.shape[2:])
        cells = (torch.cartesian_prod(rows, columns).flip(1) + 0.5) * _STRIDE
        centres, halves = cells + shapes[..., :2] * 2 * _STRIDE, shapes[..., 2:].clamp(-5, 5).exp() * _USUAL_BOX_PX / 2
        return logits, torch.cat([centres - halves, centres + halves], dim=2), cells

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        pictures, masks = self.as_pictures(batch["pixels"]).split(3, dim=1)
        with torch.autocast(pictures.device.type, enabled=False):
            pictures = photographed(with_surroundings_recolored(pictures, masks))
        logits, boxes, cells = self._cells(pictures)
        with torch.autocast(pictures.device.type, enabled=False):
            return _losses(logits, boxes, cells, batch)

    def candidates(self, picture: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        height, width = picture.shape[2:]
        (logits,), (boxes,), _ = self._cells(functional.pad(picture, (0, -width % 32, 0, -height % 32)))
        scores, places = logits.sigmoid().flatten().topk(min(_MOST_CANDIDATES, logits.numel()))
        scores, places = scores[scores >= LEAST_SCORE], places[scores >= LEAST_SCORE]
        classes, boxes = places % logits.shape[1], boxes[places // logits.shape[1]]
        kept = batched_nms(boxes, scores, classes, 0.5)[:MOST_FOUND]
        # Each box becomes the mean of those that agree with it.
        votes = (box_iou(boxes[kept], boxes) > 0.6) * (classes[kept, None] == classes) * scores.square()
        return classes[kept], votes @ boxes / votes.sum(dim=1, keepdim=True), scores[kept]


def _losses(logits: Tensor, boxes: Tensor, cells: Tensor, batch: Batch) -> dict[str, Tensor]:
    """A cell's score is trained towards its box's overlap with the truth, so that the best boxes come out surest."""
    inner, classes = batch["inner_boxes"][:, None], batch["classes"]
    reach = ((inner[..., 2:] - inner[..., :2]) * _CORE).clamp(min=0.9 * _STRIDE)
    distances = ((cells[:, None] - (inner[..., :2] + inner[..., 2:]) / 2).abs() / reach).amax(dim=3)
    nearest, owners = distances.masked_fill(classes[:, None] <= 0, math.inf).min(dim=2)
    is_core = (nearest < 1).float()
    overlap, enclosed = _overlaps(boxes, batch["boxes"].take_along_dim(owners[..., None], 1))

    names = functional.one_hot(classes.abs(), logits.shape[2] + 1)[..., 1:].float()
    wanted = names.take_along_dim(owners[..., None], 1) * (is_core * (0.25 + 0.75 * overlap.detach()))[..., None]
    # About the core, and on what is too hidden, an object's own class is neither right nor wrong.
    doubtful = ((distances < 1.3).float() @ names > 0) & (wanted == 0)
    focus = (logits.sigmoid() - wanted).square() * ~doubtful
    scoring = (functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none") * focus).sum()
    count = is_core.sum().clamp(min=len(logits))
    return {"classes": 2 * scoring / count, "boxes": ((1 - enclosed) * is_core).sum() / count}


def _overlaps(boxes: Tensor, truths: Tensor) -> tuple[Tensor, Tensor]:
    """Of each pair: the intersection over the union, and its generalised form."""
    lows, highs = torch.stack([boxes, truths]).split(2, dim=-1)
    shared = _areas((highs.amin(dim=0) - lows.amax(dim=0)).clamp(min=0))
    union, hull = _areas(highs - lows).sum(dim=0) - shared, _areas(highs.amax(dim=0) - lows.amin(dim=0))
    return shared / union, shared / union - 1 + union / hull


def _areas(sides: Tensor) -> Tensor:
    """The gradient of `prod` would make a GPU wait."""
    return sides[..., 0] * sides[..., 1]
