"""The viewpoint paper's detector and schedule: Faster R-CNN, tuned for 5,000 steps of one picture."""

import socket
from collections import OrderedDict
from typing import Any

import torch
from torch import Tensor, nn
from torchvision.models.detection import FasterRCNN, FasterRCNN_ResNet50_FPN_Weights, fasterrcnn_resnet50_fpn
from torchvision.ops import FeaturePyramidNetwork
from torchvision.ops.feature_pyramid_network import LastLevelMaxPool

from ...dataset.reader import Frame, StoredModel
from ..backbones import Backbone
from ..network import Batch, Examples, Stage
from ..record import BackboneSpec, Inputs, Record
from ..scaling import whole_inputs
from .detector import LEAST_SCORE, MOST_FOUND, Detector
from .examples import Pictures

_STRIDES, _SHORTER_SIDE_PX = (4, 8, 16, 32), 600
_COCO = BackboneSpec(
    architecture="resnet50",
    mean=(0.485, 0.456, 0.406),
    std=(0.229, 0.224, 0.225),
    started_from="torchvision's COCO weights",
)
_PATIENCE_S = 20


class _Pyramid(nn.Module):
    out_channels, may_cast = 256, False

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        # Not as a submodule, or its weights would be stored twice.
        self._features = backbone.forward
        self.fpn = FeaturePyramidNetwork([backbone.channels[stride] for stride in _STRIDES], 256, LastLevelMaxPool())

    def forward(self, pictures: Tensor) -> dict[str, Tensor]:
        with torch.autocast(pictures.device.type, enabled=self.may_cast):
            features = self._features(pictures)
            levels = self.fpn(OrderedDict((str(level), features[stride]) for level, stride in enumerate(_STRIDES)))
        return {name: one.float() for name, one in levels.items()}


class PaperDetector(Detector):
    default_backbone = "timm/resnet50.a1_in1k"
    batch_sizes = {"cpu": 1, "cuda": 1}
    has_idle_parameters = True

    def __init__(self, record: Record, models: dict[int, StoredModel]) -> None:
        super().__init__(record, models)
        self.backbone.require(*_STRIDES)
        self.rcnn = FasterRCNN(
            _Pyramid(self.backbone),
            len(record.objects) + 1,
            image_mean=[0, 0, 0],
            image_std=[1, 1, 1],
            box_score_thresh=LEAST_SCORE,
            box_detections_per_img=MOST_FOUND,
        )
        # Pictures come at their size.
        self.rcnn.transform.resize = lambda image, target=None: (image, target)

    @classmethod
    def inputs_for(cls, frames: list[Frame], models: dict[int, StoredModel], obj_ids: list[int]) -> Inputs:
        return whole_inputs(frames[0].camera, _SHORTER_SIDE_PX)

    @classmethod
    def starting_weights(cls, backbone: str | None) -> tuple[BackboneSpec, dict[str, Tensor]]:
        if backbone:
            return super().starting_weights(backbone)
        # torchvision's download has no time limit of its own.
        patience_s = socket.getdefaulttimeout()
        socket.setdefaulttimeout(_PATIENCE_S)
        try:
            coco = fasterrcnn_resnet50_fpn(weights=FasterRCNN_ResNet50_FPN_Weights.COCO_V1, progress=False)
        except (OSError, RuntimeError):
            spec, weights = super().starting_weights(None)
            spec.started_from += ", since torchvision's COCO weights could not be downloaded"
            return spec, weights
        finally:
            socket.setdefaulttimeout(patience_s)
        kept = {name: tensor for name, tensor in coco.state_dict().items() if "box_predictor" not in name}
        return _COCO, {name if name.startswith("backbone.body.") else f"rcnn.{name}": kept[name] for name in kept}

    def default_images(self) -> int:
        return 5000

    def examples(self, models: dict[int, StoredModel]) -> Examples:
        return Pictures(self.record, models, in_windows=False)

    def stages(self, batch_size: int) -> list[Stage]:
        # One picture gives no statistics, so the backbone's normalisation is frozen.
        norms = {
            one for layer in self.backbone.modules() if isinstance(layer, nn.BatchNorm2d) for one in layer.parameters()
        }
        tuned = [one for one in self.backbone.parameters_after(4) if one not in norms]
        # The paper's rate is for heads that are already trained.
        rate = 3e-4 if self.record.backbone == _COCO else 3e-3
        optimizer = torch.optim.SGD([*tuned, *self.own_parameters()], lr=rate, momentum=0.9)
        return [Stage(1, optimizer, clip_norm=10)]

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        targets = [
            {"boxes": boxes[classes > 0], "labels": classes[classes > 0]}
            for boxes, classes in zip(batch["inner_boxes"], batch["classes"], strict=True)
        ]
        losses = self._run(self.as_pictures(batch["pixels"]), targets)
        return {name.removeprefix("loss_"): loss for name, loss in losses.items()}

    def _run(self, pictures: Tensor, targets: list[dict[str, Tensor]] | None) -> Any:
        """Only the pyramid may be in half precision, since torchvision would round anchors and boxes to it too."""
        self.rcnn.backbone.may_cast = torch.is_autocast_enabled(pictures.device.type)
        with torch.autocast(pictures.device.type, enabled=False):
            return self.rcnn(list(pictures), targets)

    def candidates(self, picture: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        (found,) = self._run(picture, None)
        return found["labels"] - 1, found["boxes"], found["scores"]
