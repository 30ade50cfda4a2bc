"""What the detectors have in common: from a picture to boxes."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ...geometry.camera import Camera
from ...metrics.detection import Found
from ..network import Network

LEAST_SCORE, MOST_FOUND = 0.02, 300
_LONGEST_SIDE_PX = 2560


class Detector(Network):
    def candidates(self, picture: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """In one picture: indices into the record's objects, boxes and scores, the surest first."""
        raise NotImplementedError

    @torch.inference_mode()
    def detect(self, rgb: np.ndarray, camera: Camera) -> Found:
        """The picture is scaled to the focal length of the training, where a size in pixels meant a distance."""
        inputs, whole = self.record.inputs, np.array([camera.width, camera.height])
        assert inputs.camera
        zoom = min(inputs.zoom * inputs.camera.fx / camera.fx, _LONGEST_SIDE_PX / whole.max())
        size = np.maximum((whole * zoom).round().astype(int), 1)
        scaled = np.array(Image.fromarray(rgb).resize(tuple(size.tolist()), Image.Resampling.BILINEAR))
        classes, boxes, scores = (one.cpu().numpy() for one in self.candidates(self.as_pictures(scaled[None])))
        return Found(np.array(self.record.objects)[classes], boxes * np.tile(whole / size, 2), scores.astype(float))
