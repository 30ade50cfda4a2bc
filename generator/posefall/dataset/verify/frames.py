"""Checks one frame against the written models, poses and K."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...geometry.poses import is_rigid
from ...labels.masks import Silhouette, draw_silhouette
from ...labels.window import image_window
from ...recipe.labels import ViewpointSpec
from ..annotations import info_entry, viewpoint_entry
from ..chunk_writer import coco_entry
from ..reader import Frame, Instance, StoredModel
from ..storage import checksum
from .edges import LEAST_EDGE_RATIO, edge_ratio

# Poses are stored rounded, which can move an outline across a pixel's centre.
STRAY_PX = 2
DARK_GREY = 25


class FrameCheck:
    def __init__(self, frame: Frame, models: dict[int, StoredModel], spec: ViewpointSpec) -> None:
        self._frame, self._models, self._spec = frame, models, spec
        self.edge_ratio: float | None = None
        self.is_dark = False

    def problems(self, annotations: list[dict[str, Any]], written_checksum: int) -> Iterator[str]:
        """`annotations` are the frame's in scene_gt_coco.json."""
        frame = self._frame
        rgb, depth_m = frame.rgb(), frame.depth_m()
        if depth_m.shape != rgb.shape[:2]:
            yield "its depth and its picture differ in size"
            return
        owners, image = np.full(depth_m.shape, -1, np.int16), image_window(frame.camera)
        expected, is_sound = [], True
        for index, instance in enumerate(frame.instances):
            whole, visible = frame.whole_mask(index), frame.visible_mask(index)
            if not whole.shape == visible.shape == depth_m.shape:
                yield f"instance {index}: its masks and the picture differ in size"
                return
            found = list(self._instance_problems(instance, whole, visible, depth_m, owners))
            yield from (f"instance {index} (object {instance.obj_id}): {problem}" for problem in found)
            owners[visible] = index
            if instance.info and instance.info["px_count_visib"]:
                is_sound &= not found
                visibility = instance.info["visib_fract"]
                expected.append(coco_entry(instance.obj_id, visibility, whole, visible, image, frame.camera))
        if is_sound and (
            len(annotations) != len(expected) or any(a | e != a for a, e in zip(annotations, expected, strict=True))
        ):
            yield "scene_gt_coco.json does not say what the masks say"
        self.edge_ratio, self.is_dark = edge_ratio(rgb, owners), bool(rgb[::4, ::4].mean() < DARK_GREY)
        # Glass or camouflage can hide an outline, so one frame's edges alone convict no picture.
        if checksum(frame.rgb_path) != written_checksum:
            astray = self.edge_ratio is not None and self.edge_ratio < LEAST_EDGE_RATIO
            yield "it is not the picture that was written" + ", and its edges do not lie on the masks' edges" * astray

    def _instance_problems(
        self, instance: Instance, whole: np.ndarray, visible: np.ndarray, depth_m: np.ndarray, owners: np.ndarray
    ) -> Iterator[str]:
        model = self._models.get(instance.obj_id)
        if model is None or instance.info is None or instance.viewpoint is None:
            yield "it has no model, no gt_info or no viewpoint"
            return
        if not is_rigid(instance.camera_from_model, 1e-6) or not np.isfinite(instance.camera_from_model).all():
            yield "its pose is not rigid"
            return
        camera = self._frame.camera
        silhouette = draw_silhouette(camera, *model.geometry, instance.camera_from_model)
        part = silhouette.window.within(image_window(camera))
        outside_px = np.count_nonzero(whole) - np.count_nonzero(whole[part])
        stray_px = outside_px + np.count_nonzero(whole[part] != (silhouette.nearness > 0))
        if stray_px > STRAY_PX:
            yield f"its mask differs in {stray_px} pixels from the model drawn at its pose"
            return
        if np.count_nonzero(visible) != np.count_nonzero(visible[part] & whole[part]):
            yield "its visible mask reaches outside its whole mask"
        if (owners[part][visible[part]] >= 0).any():
            yield "its visible mask overlaps another's"
        yield from self._depth_problems(silhouette, visible[part], depth_m[part])
        for key, value in info_entry(silhouette, visible[part], depth_m[part]).items():
            if instance.info[key] == value:  # as nearly all are, and `allclose` is slow
                continue
            slack = STRAY_PX / max(silhouette.full_area_px, 1) if key == "visib_fract" else STRAY_PX * (stray_px > 0)
            if not np.allclose(instance.info[key], value, rtol=0, atol=STRAY_PX if key == "px_count_all" else slack):
                yield f"its {key} is {instance.info[key]} where the masks give {value}"
        if not viewpoint_agrees(instance, model, self._spec):
            yield "its viewpoint angles or soft bins do not follow from its pose"

    def _depth_problems(self, silhouette: Silhouette, visible: np.ndarray, depth_m: np.ndarray) -> Iterator[str]:
        drawn = silhouette.nearness > 0
        own_m, stored_m, seen = 1 / silhouette.nearness[drawn], depth_m[drawn], visible[drawn]
        tolerance_m = 0.6 * self._frame.depth_scale / 1000 + 1e-6 * own_m
        ahead_m = own_m - stored_m
        if np.count_nonzero(seen & (np.abs(ahead_m) > tolerance_m)) > STRAY_PX:
            yield f"its visible pixels are up to {np.abs(ahead_m[seen]).max() * 1000:.1f} mm off the stored depth"
        # Depth may be 0 in front of a hidden part only where both are beyond the range that it can hold.
        unexplained = (ahead_m < -tolerance_m) | ((stored_m == 0) & (own_m < 65 * self._frame.depth_scale))
        if (count := np.count_nonzero(~seen & unexplained)) > STRAY_PX:
            yield f"{count} of its hidden pixels have nothing in front of them"
        # Where bodies touch a few hidden pixels are level with the depth, but never most of them.
        level = np.count_nonzero(~seen & (np.abs(ahead_m) <= tolerance_m))
        if level > 50 and level > 0.5 * np.count_nonzero(~seen):
            yield f"{level} of its hidden pixels are what the stored depth shows"


def viewpoint_agrees(instance: Instance, model: StoredModel, spec: ViewpointSpec) -> bool:
    stored, centre_m = instance.viewpoint or {}, model.centre_m
    derived = viewpoint_entry(instance.camera_from_model, centre_m, model.up, model.symmetries, spec)
    # Close to a pole, azimuth and in-plane angle are too ill-defined to be compared one by one.
    if abs(derived["elevation"]) > 89.9:
        return abs(stored["elevation"] - derived["elevation"]) < 0.01
    if any(abs((stored[key] - derived[key] + 180) % 360 - 180) > 0.01 for key in ("azimuth", "elevation", "inplane")):
        return False
    for key in ("elevation_azimuth_bins", "inplane_bins"):
        one, other = dict(stored[key]), dict(derived[key])
        if sum(abs(one.get(index, 0) - other.get(index, 0)) for index in one | other) > 0.01:
            return False
    return True
