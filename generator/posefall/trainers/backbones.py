"""Pretrained feature extractors, from timm."""

from pathlib import Path
from typing import Any

import timm
import torch
from torch import Tensor, nn

from ..errors import InputError
from .record import BackboneSpec


class Backbone(nn.Module):
    """Takes colours from 0 to 1, and gives a feature map for each stride."""

    mean: Tensor
    std: Tensor

    def __init__(self, spec: BackboneSpec, last_stride: int = 32) -> None:
        super().__init__()
        # timm would fetch whatever a name with a colon points to, and a run's record is not to be trusted.
        if spec.architecture not in timm.list_models():
            raise InputError(f"timm has no architecture `{spec.architecture}`; upgrade timm, or choose another")
        with torch.device("meta"):
            stages: Any = timm.create_model(spec.architecture, features_only=True).feature_info
        # Later layers are then left out.
        wanted = [k for k, stride in enumerate(stages.reduction()) if stride <= last_stride]
        self.body = timm.create_model(spec.architecture, features_only=True, out_indices=wanted)
        stages = self.body.feature_info
        self._strides: list[int] = stages.reduction()
        self.channels: dict[int, int] = dict(zip(self._strides, stages.channels(), strict=True))
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(getattr(spec, name)).view(3, 1, 1), persistent=False)

    def normalised(self, pictures: Tensor) -> Tensor:
        return ((pictures - self.mean) / self.std).contiguous(memory_format=torch.channels_last)

    def forward(self, pictures: Tensor) -> dict[int, Tensor]:
        return dict(zip(self._strides, self.body(self.normalised(pictures)), strict=True))

    def require(self, *strides: int) -> None:
        if not set(strides) <= set(self.channels):
            raise InputError(f"the backbone has strides {list(self.channels)} and needs {list(strides)}; choose a CNN")

    def parameters_after(self, stride: int) -> list[nn.Parameter]:
        """Those that the features of this stride do not depend on."""
        parameters = list(self.requires_grad_().eval().parameters())
        features = self(self.mean.new_zeros(1, 3, 64, 64))[stride]
        gradients = torch.autograd.grad(features.sum(), parameters, allow_unused=True)
        return [parameter for parameter, gradient in zip(parameters, gradients, strict=True) if gradient is None]


def pretrained(name: str) -> tuple[BackboneSpec, dict[str, Tensor]]:
    """`name` is a folder, a Hugging Face repository or one of timm's names. The weights are for `Backbone.body`."""
    source = f"local-dir:{name}" if Path(name).is_dir() else f"hf-hub:{name}" if "/" in name else name
    try:
        body = timm.create_model(source, pretrained=True, features_only=True)
        config: dict = body.pretrained_cfg  # type: ignore[assignment]
        spec = BackboneSpec(
            architecture=config["architecture"],
            mean=config["mean"],
            std=config["std"],
            started_from=f"the pretrained backbone {Path(name).resolve().name if Path(name).is_dir() else name}",
        )
        Backbone(spec).body.load_state_dict(body.state_dict())
    except Exception as error:  # the hub's, timm's and the file formats' errors have no base in common
        raise InputError(
            f"cannot load the backbone {name} ({str(error).strip().partition(chr(10))[0]}); --backbone takes a timm "
            "model on Hugging Face, such as timm/resnet18.a1_in1k, or a folder with its config.json and "
            "model.safetensors"
        ) from error
    return spec, body.state_dict()
