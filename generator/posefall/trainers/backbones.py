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
        """Those that the last features depend on, and those of this stride do not."""
        parameters = list(self.requires_grad_().eval().parameters())
        features = self(self.mean.new_zeros(1, 3, 64, 64))
        early, last = (
            torch.autograd.grad(features[one].sum(), parameters, retain_graph=True, allow_unused=True)
            for one in (stride, max(features))
        )
        return [one for k, one in enumerate(parameters) if early[k] is None and last[k] is not None]


def _source(name: str) -> str:
    return f"local-dir:{name}" if Path(name).is_dir() else f"hf-hub:{name}" if "/" in name else name


def dense_layers(name: str) -> dict[str, Tensor]:
    """A VGG's `fc1` and `fc2`, which timm has as convolutions."""
    layers = timm.create_model(_source(name), pretrained=True).get_submodule("pre_logits")
    return {key: one.flatten(1) if one.dim() > 1 else one for key, one in layers.state_dict().items()}


def pretrained(name: str) -> tuple[BackboneSpec, dict[str, Tensor]]:
    """`name` is a folder, a Hugging Face repository or one of timm's names. The weights are for `Backbone.body`."""
    try:
        body = timm.create_model(_source(name), pretrained=True, features_only=True)
        config: dict = body.pretrained_cfg  # type: ignore[assignment]
        spec = BackboneSpec(
            architecture=config["architecture"],
            mean=config["mean"],
            std=config["std"],
            started_from=f"the pretrained backbone {Path(name).resolve().name if Path(name).is_dir() else name}",
        )
        (trial := Backbone(spec).eval()).body.load_state_dict(body.state_dict())
        if any(one.shape[1] != trial.channels[stride] for stride, one in trial(torch.zeros(1, 3, 64, 64)).items()):
            raise ValueError("it is not a convolutional network")
    except Exception as error:  # the hub's, timm's and the file formats' errors have no base in common
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"cannot load the backbone {name} ({reason}); --backbone takes a convolutional timm model on Hugging Face, "
            "such as timm/resnet34.a1_in1k, or a folder with its config.json and model.safetensors"
        ) from error
    return spec, body.state_dict()
