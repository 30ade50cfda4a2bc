"""A backbone's coarse and fine features, merged into one map."""

from torch import Tensor, nn
from torch.nn import functional

from .backbones import Backbone


def _block(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class Pyramid(nn.Module):
    """`widths` are by stride, from the coarsest to the one that comes out."""

    def __init__(self, backbone: Backbone, widths: dict[int, int]) -> None:
        super().__init__()
        backbone.require(*widths)
        self._strides, own = list(widths), list(widths.values())
        self.lateral = nn.ModuleList(_block(backbone.channels[stride], width, 1) for stride, width in widths.items())
        self.merging = nn.ModuleList(map(_block, own, [*own[1:], own[-1]], [3] * len(own)))
        self.head = _block(own[-1], own[-1], 3)

    def forward(self, features: dict[int, Tensor]) -> Tensor:
        merged = None
        for stride, lateral, merging in zip(self._strides, self.lateral, self.merging, strict=True):
            own = lateral(features[stride])
            merged = merging(own if merged is None else own + functional.interpolate(merged, scale_factor=2))
        return self.head(merged)
