"""A frame as PoseCNN's training picture, with what each cell shows and each instance's pose."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from ...dataset.coverage import models_of, owners_of, visibilities
from ...dataset.reader import Frame, StoredModel
from ...geometry.camera import NEAR_M, Camera
from ...geometry.poses import AXES, invert, rigid, rotation_about, rotation_onto_z, transform
from ...geometry.reprojection import looked_up, reprojected
from ...labels.masks import label_view
from ..record import Record
from ..scaling import scaled_camera
from .cells import apparent_radius, cell_camera

_LEAST_VISIBILITY, _FINENESS = 0.1, 40
_ZOOM_RANGE, _MOST_ROLL_DEG, _MOST_TILT_DEG = (0.8, 1.25), 20, 25
_SHARE_AIMED, _MOST_WINDOWS = 0.92, 4


@dataclass(frozen=True)
class Views:
    """A window is what a camera at the frame's place would see if it were turned and zoomed, so its poses are exact."""

    record: Record
    models: dict[int, StoredModel]
    in_windows: bool  # or else whole

    def __call__(self, frame: Frame, rng: np.random.Generator) -> Iterator[dict[str, np.ndarray]]:
        inputs, models, owners = self.record.inputs, models_of(frame, self.models), owners_of(frame, self.models)
        seen = visibilities(frame, self.models) * [model.obj_id in self.record.objects for model in models]
        pivots = [
            transform(one.camera_from_model, own.pivot_m) for one, own in zip(frame.instances, models, strict=True)
        ]
        camera = scaled_camera(inputs, frame.camera)
        layers = [
            Image.fromarray(one).resize((camera.width, camera.height), Image.Resampling.BILINEAR)
            for one in (frame.rgb(), (owners >= 0) * np.uint8(255))
        ]
        if self.in_windows:
            aims = [pivot for pivot, share in zip(pivots, seen, strict=True) if share >= _LEAST_VISIBILITY]
            # A large picture takes long to read, and has room for several.
            count = min(max(camera.width * camera.height // inputs.size_px**2, 2), _MOST_WINDOWS)
            views = [_window(camera, inputs.size_px, aims, rng) for _ in range(count)]
        else:
            padded = {side: -(-getattr(camera, side) // 32) * 32 for side in ("width", "height")}
            views = [(replace(camera.without_distortion(), **padded), np.eye(3))]
        for view, view_from_camera in views:
            pixels = np.dstack([np.asarray(reprojected(layer, camera, view, view_from_camera)) for layer in layers])
            yield {"pixels": pixels} | self._targets(frame, owners, seen, cell_camera(view), view_from_camera)

    def _targets(
        self, frame: Frame, owners: np.ndarray, seen: np.ndarray, cells: Camera, view_from_camera: np.ndarray
    ) -> dict[str, np.ndarray]:
        rays = cells.unproject(cells.pixel_grid())
        shown = looked_up(owners, frame.camera, rays @ view_from_camera, -1)
        # From 1. What is too hidden, or on the very edge, is -1: neither an object nor background.
        numbers = np.where(np.append(seen, 0)[shown] > 0, -1, 0)
        coordinates, rows = np.zeros(rays.shape, np.float32), list[list[float]]()
        for k in np.unique(shown[np.append(seen, 0)[shown] >= _LEAST_VISIBILITY]).tolist():
            model = self.models[frame.instances[k].obj_id]
            view_from_model = rigid(view_from_camera) @ frame.instances[k].camera_from_model
            if (pivot := transform(view_from_model, model.pivot_m))[2] < NEAR_M:
                continue
            depth_m = label_view(cells, [(*model.simplified(_FINENESS), view_from_model)], 0).depth_m
            if not (own := (shown == k) & (depth_m > 0)).any():
                continue
            points_m = transform(invert(view_from_model), rays[own] * depth_m[own, None])
            numbers[own], coordinates[own] = len(rows) + 1, (points_m - model.pivot_m) / model.radius_m
            places = np.argwhere(own)[:, ::-1]
            rows.append(
                [
                    1 + self.record.objects.index(model.obj_id),
                    *cells.project(pivot),
                    math.log(apparent_radius(cells, pivot, model.radius_m)),
                    *(places.min(axis=0) - 0.5),
                    *(places.max(axis=0) + 0.5),
                    *(rotation_onto_z(pivot) @ view_from_model[:3, :3]).ravel(),
                ]
            )
        table = np.array(rows, np.float32).reshape(-1, 17)
        return {
            "owners": numbers,
            "coordinates": coordinates,
            "classes": table[:, 0].astype(np.int64),  # from 1; batches are filled up with 0
            "centres": table[:, 1:3],
            "log_radii": table[:, 3],
            "boxes": table[:, 4:8],
            # As a camera turned to the object sees it, since a convolution cannot tell where in the picture it is.
            "rotations": table[:, 8:].reshape(-1, 3, 3),
        }


def _window(
    camera: Camera, size_px: int, aims: list[np.ndarray], rng: np.random.Generator
) -> tuple[Camera, np.ndarray]:
    """Most have an object in them. They lie off their camera's axis, where a wide lens stretches things."""
    whole, zoom = np.array([camera.width, camera.height]), np.exp(rng.uniform(*np.log(_ZOOM_RANGE)))
    is_aimed = aims and rng.random() < _SHARE_AIMED
    aim_px = camera.project_clamped(aims[rng.integers(len(aims))]) if is_aimed else rng.random(2) * whole
    # It reaches only a little beyond the picture, where there is nothing to learn.
    inset_px = np.minimum(0.4 * size_px / zoom, whole / 2)
    middle_px = np.clip(aim_px + rng.uniform(-0.3, 0.3, 2) * size_px / zoom, inset_px, whole - inset_px)
    focal_px = zoom * np.array([camera.fx, camera.fy])
    heading, tilt = rng.uniform(0, 2 * math.pi), math.radians(rng.uniform(0, _MOST_TILT_DEG))
    axis_px = size_px / 2 + focal_px * math.tan(tilt) * np.array([math.cos(heading), math.sin(heading)])
    view = Camera(size_px, size_px, *focal_px.tolist(), *axis_px.tolist())
    roll = rotation_about(AXES["z"], rng.triangular(-_MOST_ROLL_DEG, 0, _MOST_ROLL_DEG))
    ahead_from_view = rotation_onto_z(view.unproject(np.full(2, size_px / 2)))
    return view, ahead_from_view.T @ roll @ rotation_onto_z(camera.unproject(middle_px))
