"""The viewpoint paper's network and schedule."""

import copy

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from ...dataset.reader import Frame, StoredModel
from ...dataset.shard_reader import Crop
from ...errors import InputError
from ..network import Batch, Examples, Stage
from ..record import Inputs, Record
from .estimator import Estimator
from .examples import Crops

_TUNED_CONVOLUTIONS, _IMAGES_PER_EPOCH, _TRANSFER_EPOCHS = 6, 50_000, 20
# The paper gives none of these: it tunes "until the model converges".
_SIZE_PX, _HIDDEN, _TUNING_EPOCHS = 224, 1024, 20


class PaperEstimator(Estimator):
    """A VGG for each object. The lower layers are never trained, and so one copy of them serves all."""

    default_backbone = "timm/vgg16.tv_in1k"
    batch_sizes = {"cpu": 32, "cuda": 32}
    has_idle_parameters = True
    peak_reach_sigmas = 0

    def __init__(self, record: Record, models: dict[int, StoredModel]) -> None:
        super().__init__(record, models)
        if not record.backbone.architecture.startswith("vgg"):
            raise InputError(
                f"the paper's network is a VGG, and not {record.backbone.architecture}; leave out --preset"
            )
        layers = list(self.backbone.body.named_children())
        first = [k for k, (_, layer) in enumerate(layers) if isinstance(layer, nn.Conv2d)][-_TUNED_CONVOLUTIONS]
        self._top_names = [name for name, _ in layers[first:]]
        top = nn.Sequential(*(layer for _, layer in layers[first:]))
        self.backbone.body = nn.Sequential()
        for name, layer in layers[:first]:
            self.backbone.body.add_module(name, layer)
        features = self.backbone.channels[32] * (record.inputs.size_px // 32) ** 2
        self.tops = nn.ModuleList(copy.deepcopy(top) for _ in record.objects)
        self.heads = nn.ModuleList(
            nn.Sequential(
                nn.Flatten(),
                nn.Linear(features, _HIDDEN),
                nn.ReLU(),
                nn.Linear(_HIDDEN, self.joint_bins + self.inplane_bins),
            )
            for _ in record.objects
        )

    @classmethod
    def inputs_for(cls, frames: list[Frame], models: dict[int, StoredModel], obj_ids: list[int]) -> Inputs:
        """Smaller crops would gain nothing by being enlarged."""
        stored_px = frames[0].camera.width if isinstance(frames[0], Crop) else _SIZE_PX
        return Inputs(size_px=min(max(stored_px // 32 * 32, 32), _SIZE_PX))

    def start_from(self, weights: dict[str, Tensor]) -> None:
        moved: dict[str, Tensor] = {}
        for name, tensor in weights.items():
            layer, _, part = name.removeprefix("backbone.body.").partition(".")
            if layer in self._top_names:
                moved |= {f"tops.{k}.{self._top_names.index(layer)}.{part}": tensor for k in range(len(self.tops))}
            else:
                moved[name] = tensor
        super().start_from(moved)

    def default_images(self) -> int:
        return (_TRANSFER_EPOCHS + _TUNING_EPOCHS) * _IMAGES_PER_EPOCH * len(self.record.objects)

    def examples(self, models: dict[int, StoredModel]) -> Examples:
        return Crops(self.record, models, jitter=False)

    def stages(self, batch_size: int) -> list[Stage]:
        # Keras's defaults, which the paper used.
        transfer = torch.optim.RMSprop(self.heads.parameters(), lr=1e-3, alpha=0.9, eps=1e-7)
        tuning = torch.optim.SGD(self.own_parameters(), lr=1e-4, momentum=0.9)
        return [Stage(_TRANSFER_EPOCHS / (_TRANSFER_EPOCHS + _TUNING_EPOCHS), transfer), Stage(1, tuning)]

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        pictures = self.as_pictures(batch["pixels"][..., :3])
        joint, inplane = self.logits(pictures, batch["log_aspect"], batch["object"])
        return {
            "elevation_azimuth": cross_entropy(joint, batch["joint"]),
            "inplane": cross_entropy(inplane, batch["inplane"]),
        }

    def logits(self, pictures: Tensor, log_aspects: Tensor, objects: Tensor) -> tuple[Tensor, Tensor]:
        shared = self.backbone.body(self.backbone.normalised(pictures))
        outputs = pictures.new_zeros(len(pictures), self.joint_bins + self.inplane_bins)
        for k in objects.unique().tolist():
            outputs[objects == k] = self.heads[k](self.tops[k](shared[objects == k])).float()
        return outputs[:, : self.joint_bins], outputs[:, self.joint_bins :]
