"""What the detectors have in common: from a picture to boxes."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ...geometry.camera import Camera
from ...metrics.detection import Found
from ..network import Network
from ..scaling import scaled_camera

LEAST_SCORE, MOST_FOUND = 0.02, 300


class Detector(Network):
    def candidates(self, picture: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """In one picture: indices into the record's objects, boxes and scores, the surest first."""
        raise NotImplementedError

    @torch.inference_mode()
    def detect(self, rgb: np.ndarray, camera: Camera) -> Found:
        view = scaled_camera(self.record.inputs, camera)
        scaled = np.array(Image.fromarray(rgb).resize((view.width, view.height), Image.Resampling.BILINEAR))
        classes, boxes, scores = (one.cpu().numpy() for one in self.candidates(self.as_pictures(scaled[None])))
        boxes = boxes * np.tile([camera.width / view.width, camera.height / view.height], 2)
        return Found(np.array(self.record.objects)[classes], boxes, scores.astype(float))
