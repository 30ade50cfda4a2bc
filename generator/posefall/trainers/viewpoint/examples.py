"""A frame's objects as crops with their soft bins."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ...dataset.coverage import models_of, owners_of, projected_box, visibilities
from ...dataset.reader import Frame, StoredModel
from ...geometry.framing import Framing
from ...geometry.viewpoint import alike_angles_deg, soft_bins
from ..record import Record

PADDING = 0.06
_LEAST_VISIBILITY = 0.3
# How far a detector's box is off: deviations of its place, its size and each side's length, as shares.
_SHIFT, _ZOOM, _STRETCH = 0.035, 0.05, 0.045


@dataclass(frozen=True)
class Crops:
    record: Record
    models: dict[int, StoredModel]
    jitter: bool

    def __call__(self, frame: Frame, rng: np.random.Generator) -> Iterator[dict[str, np.ndarray]]:
        inputs, objects = self.record.inputs, self.record.objects
        clear = np.flatnonzero(visibilities(frame, self.models) >= _LEAST_VISIBILITY)
        if not (chosen := [k for k in clear if frame.instances[k].obj_id in objects]):
            return
        picture, owners, models = (
            Image.fromarray(frame.rgb()),
            owners_of(frame, self.models),
            models_of(frame, self.models),
        )
        for k in chosen:
            model, box = models[k], projected_box(frame, k, models[k])
            framing = Framing(frame.camera, _jittered(box, rng) if self.jitter else box, inputs.size_px, PADDING)
            pose = frame.instances[k].camera_from_model
            alike = alike_angles_deg(pose, model.centre_m, model.up, model.symmetries, inputs.bins.symmetry)
            joint, inplane = soft_bins(alike, inputs.bins.bin, inputs.bins.sigma)
            one = alike[rng.integers(len(alike))]
            own_inplane = soft_bins(one, inputs.bins.bin, inputs.bins.sigma)[1] if len(alike) > 1 else inplane
            yield {
                "pixels": np.dstack(
                    [framing.cut(picture), framing.cut(Image.fromarray((owners == k) * np.uint8(255)))]
                ),
                "log_aspect": np.array(framing.log_aspect, np.float32),
                "object": np.array(objects.index(model.obj_id)),
                "joint": joint.astype(np.float32),
                "inplane": inplane.astype(np.float32),
                # One of the viewpoints that look alike: its azimuth and elevation, and its own in-plane bins.
                "direction_deg": one[:2].astype(np.float32),
                "inplane_from_there": own_inplane.astype(np.float32),
            }


def _jittered(box: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    centre, half = (box[:2] + box[2:]) / 2, (box[2:] - box[:2]) / 2
    centre = centre + rng.normal(0, 2 * _SHIFT * half.max(), 2)
    half = half * np.exp(rng.normal(0, _ZOOM) + rng.normal(0, _STRETCH, 2))
    return np.concatenate([centre - half, centre + half])
