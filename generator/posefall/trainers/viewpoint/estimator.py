"""What the viewpoint networks have in common: from boxes in a picture to angles."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ...dataset.reader import StoredModel
from ...geometry.camera import Camera
from ...geometry.framing import Framing
from ...geometry.viewpoint import peak
from ..network import Network
from ..record import Record
from .examples import PADDING

_CROPS_AT_ONCE = 64


class Viewpoint(NamedTuple):
    angles_deg: np.ndarray  # azimuth, elevation, in-plane
    joint: np.ndarray  # the probabilities of the elevation-azimuth bins
    inplane: np.ndarray


class Estimator(Network):
    # How far about the likeliest bin an angle is averaged. At 0 it is that bin's centre.
    peak_reach_sigmas: ClassVar[float]

    def __init__(self, record: Record, models: dict[int, StoredModel]) -> None:
        super().__init__(record, models)
        self.inplane_bins = round(360 / record.inputs.bins.bin)
        self.joint_bins = self.inplane_bins**2 // 2

    def logits(self, pictures: Tensor, log_aspects: Tensor, objects: Tensor) -> tuple[Tensor, Tensor]:
        """Of the joint bins and of the in-plane ones. `objects` are indices into the record's."""
        raise NotImplementedError

    def direction_deg(self, joint: np.ndarray) -> np.ndarray:
        """Azimuth and elevation."""
        return self._peak_deg(joint)[::-1] - (0, 90)

    def _peak_deg(self, weights: np.ndarray) -> np.ndarray:
        bins = self.record.inputs.bins
        reach = int(np.ceil(self.peak_reach_sigmas * bins.sigma / bins.bin))
        return peak(weights.reshape(-1, self.inplane_bins), reach) * bins.bin

    @torch.inference_mode()
    def estimate(self, rgb: np.ndarray, camera: Camera, obj_ids: Sequence[int], boxes: np.ndarray) -> list[Viewpoint]:
        picture, viewpoints = Image.fromarray(rgb), []
        for start in range(0, len(boxes), _CROPS_AT_ONCE):
            some = slice(start, start + _CROPS_AT_ONCE)
            framings = [Framing(camera, box, self.record.inputs.size_px, PADDING) for box in boxes[some]]
            pictures = self.as_pictures(np.stack([framing.cut(picture) for framing in framings]))
            log_aspects = pictures.new_tensor([framing.log_aspect for framing in framings])
            objects = torch.tensor([self.record.objects.index(one) for one in obj_ids[some]], device=pictures.device)
            joints, inplanes = (one.softmax(dim=1).cpu().numpy() for one in self.logits(pictures, log_aspects, objects))
            viewpoints += [
                Viewpoint(np.append(self.direction_deg(joint), self._peak_deg(inplane)[1]), joint, inplane)
                for joint, inplane in zip(joints, inplanes, strict=True)
            ]
        return viewpoints
