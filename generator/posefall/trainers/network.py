"""What the training loop needs of a model."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, Protocol, Self

import numpy as np
import torch
from torch import Tensor, nn

from ..dataset.reader import Frame, StoredModel
from .backbones import Backbone, pretrained
from .record import BackboneSpec, Inputs, Record

Batch = dict[str, Tensor]
_WARM_UP = 0.03


class Examples(Protocol):
    """Runs in the loader's processes, so it holds no network."""

    def __call__(self, frame: Frame, rng: np.random.Generator) -> Iterator[dict[str, np.ndarray]]: ...


@dataclass(frozen=True)
class Stage:
    """A stretch of a schedule. Whatever its optimiser does not hold is frozen."""

    until: float  # a share of the whole training
    optimizer: torch.optim.Optimizer
    rate: Callable[[float], float] = lambda share: 1  # times the optimiser's own, at a share of the whole training
    clip_norm: float | None = None


class Network(nn.Module):
    """Called on a batch, it returns its losses by name."""

    default_backbone: ClassVar[str]
    batch_sizes: ClassVar[dict[str, int]]  # by the device's type
    last_stride: ClassVar[int] = 32  # of its backbone
    # Whether a batch may leave some of the parameters out.
    has_idle_parameters: ClassVar[bool] = False

    def __init__(self, record: Record, models: dict[int, StoredModel]) -> None:
        """`models` are those of the record's objects."""
        super().__init__()
        self.record, self.models, self.backbone = record, models, Backbone(record.backbone, self.last_stride)

    @classmethod
    def inputs_for(cls, frames: list[Frame], models: dict[int, StoredModel], obj_ids: list[int]) -> Inputs:
        """From a sample of the training set."""
        raise NotImplementedError

    @classmethod
    def starting_weights(cls, backbone: str | None) -> tuple[BackboneSpec, dict[str, Tensor]]:
        spec, weights = pretrained(backbone or cls.default_backbone)
        return spec, {f"backbone.body.{name}": tensor for name, tensor in weights.items()}

    def start_from(self, weights: dict[str, Tensor]) -> None:
        self.load_state_dict({name: weights.get(name, own) for name, own in self.state_dict().items()})

    def default_images(self) -> int:
        """How long it trains when no budget is given."""
        raise NotImplementedError

    def examples(self, models: dict[int, StoredModel]) -> Examples:
        """`models` are all of the dataset's."""
        raise NotImplementedError

    def stages(self, batch_size: int) -> list[Stage]:
        raise NotImplementedError

    def renumbered(self, ids: dict[int, int]) -> Self:
        """With the same weights, and the objects among `ids` under new ones."""
        twin, objects = copy.copy(self), [ids.get(one, one) for one in self.record.objects]
        twin.record = self.record.model_copy(update={"objects": objects})
        twin.models = {
            new: replace(self.models[old], obj_id=new) for old, new in zip(self.record.objects, objects, strict=True)
        }
        return twin

    def own_parameters(self) -> list[nn.Parameter]:
        return [parameter for name, parameter in self.named_parameters() if not name.startswith("backbone.")]

    def as_pictures(self, pixels: Tensor | np.ndarray) -> Tensor:
        """NxHxWxC bytes as NxCxHxW from 0 to 1, on the network's device."""
        return torch.as_tensor(pixels, device=self.backbone.mean.device).permute(0, 3, 1, 2) / 255


def one_cycle(
    pretrained: list[nn.Parameter], relative_rate: float, new: list[nn.Parameter], new_rate: float
) -> list[Stage]:
    """AdamW, at rates that rise briefly and then fall to nothing.

    A pretrained kernel's rate is relative to its own size, which differs tenfold between checkpoints of one network.
    """
    kernels = [one for one in pretrained if one.dim() > 1]
    groups = [{"params": [one], "lr": relative_rate * one.detach().square().mean().sqrt().item()} for one in kernels]
    groups.append({"params": [one for one in pretrained if one.dim() < 2] + new, "lr": new_rate})
    optimizer = torch.optim.AdamW(groups, weight_decay=0.02, fused=True)

    def rate(share: float) -> float:
        return min(0.05 + share / _WARM_UP, 1) * (1 + math.cos(math.pi * share**1.3)) / 2

    return [Stage(1, optimizer, rate, clip_norm=10)]
