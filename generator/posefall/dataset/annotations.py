"""BOP's per-instance entries, from labels. Both the writer and `verify` take them from here."""

import math
from typing import Any

import numpy as np

from ..geometry.camera import Camera
from ..geometry.distortion import Distortion
from ..geometry.symmetry import Symmetries
from ..geometry.viewpoint import alike_angles_deg, soft_bins
from ..labels.masks import Silhouette, ViewLabels, bounding_window
from ..labels.window import Window
from ..recipe.labels import ViewpointSpec

_DEPTH_LEVELS = 65535
FINEST_DEPTH_MM = 0.1
_MODEL_NAMES: dict[Any, str] = {"opencv": "OPENCV", "fisheye": "OPENCV_FISHEYE"}


def pose_entries(pose: np.ndarray, direction: str) -> dict[str, list[float]]:
    """`direction` is m2c or w2c."""
    return {
        f"cam_R_{direction}": pose[:3, :3].round(10).ravel().tolist(),
        f"cam_t_{direction}": (pose[:3, 3] * 1000).round(7).tolist(),
    }


def poses_from_entries(entries: list[dict[str, Any]], direction: str) -> np.ndarray:
    """Nx4x4."""
    poses, rotation, shift = np.tile(np.eye(4), (len(entries), 1, 1)), f"cam_R_{direction}", f"cam_t_{direction}"
    poses[:, :3, :3] = np.array([entry[rotation] for entry in entries], float).reshape(len(entries), 3, 3)
    poses[:, :3, 3] = np.array([entry[shift] for entry in entries], float).reshape(len(entries), 3) / 1000
    return poses


def lens_entries(camera: Camera) -> dict[str, Any]:
    """A camera with distortion has no `cam_K`, which a reader would take for a pinhole's."""
    if camera.distortion is None:
        return {"cam_K": camera.K.ravel().tolist()}
    model = {
        "image_width": camera.width,
        "image_height": camera.height,
        "projection_model_type": _MODEL_NAMES[camera.distortion.model],
        "projection_params": [camera.fx, camera.fy, camera.cx, camera.cy, *camera.distortion.coefficients],
    }
    return {"cam_model": model}


def lens_from_entries(entry: dict[str, Any]) -> tuple[np.ndarray, Distortion | None]:
    if "cam_model" not in entry:
        return np.array(entry["cam_K"], float).reshape(3, 3), None
    fx, fy, cx, cy, *coefficients = map(float, entry["cam_model"]["projection_params"])
    model = {name: model for model, name in _MODEL_NAMES.items()}[entry["cam_model"]["projection_model_type"]]
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), Distortion(model, tuple(coefficients))


def nominal_camera(camera: Camera) -> dict[str, Any]:
    """camera.json."""
    pinhole = {key: getattr(camera, key) for key in ("fx", "fy", "cx", "cy")}
    lens = lens_entries(camera) if camera.distortion else pinhole
    return {"width": camera.width, "height": camera.height, **lens, "depth_scale": FINEST_DEPTH_MM}


def depth_levels(depth_m: np.ndarray, scale_mm: float) -> np.ndarray:
    """What lies beyond 16 bits becomes 0."""
    levels = np.rint(depth_m * (1000 / scale_mm))
    levels[levels > _DEPTH_LEVELS] = 0
    return levels.astype(np.uint16)


def stored_depth(labels: ViewLabels) -> tuple[np.ndarray, float]:
    """16-bit depth and its scale in mm, doubled until every labelled object fits. Scenery beyond that becomes 0."""
    needed_mm = float(labels.depth_m.max(where=labels.owners >= 0, initial=0)) * 1000 / (_DEPTH_LEVELS - 1)
    scale_mm = FINEST_DEPTH_MM * 2 ** math.ceil(math.log2(max(needed_mm / FINEST_DEPTH_MM, 1)))
    return depth_levels(labels.depth_m, scale_mm), scale_mm


def info_entry(silhouette: Silhouette, visible: np.ndarray, depth: np.ndarray) -> dict[str, Any]:
    """An entry of scene_gt_info.json. `visible` and `depth` cover the silhouette's window."""
    visible_box = bounding_window(visible, silhouette.window)
    visible_px = int(np.count_nonzero(visible))
    return {
        "bbox_obj": _bop_box(silhouette.full_box if visible_box else None),
        "bbox_visib": _bop_box(visible_box),
        "px_count_all": silhouette.full_area_px,
        "px_count_valid": int(np.count_nonzero((silhouette.nearness > 0) & (depth > 0))),
        "px_count_visib": visible_px,
        "visib_fract": visible_px / silhouette.full_area_px if visible_px else 0.0,
    }


def _bop_box(box: Window | None) -> list[int]:
    """BOP measures from the first pixel's centre to the last one's, so a 3x3 blob is 2 wide."""
    return [box.left, box.top, box.shape[1] - 1, box.shape[0] - 1] if box else [-1] * 4


def viewpoint_entry(
    camera_from_model: np.ndarray, box_centre_m: np.ndarray, up: str, symmetries: Symmetries, spec: ViewpointSpec
) -> dict[str, Any]:
    angles = alike_angles_deg(camera_from_model, box_centre_m, up, symmetries, spec.symmetry)
    joint, inplane = soft_bins(angles, spec.bin, spec.sigma)
    # Their last digits depend on the processor, and under numpy 1 even on where an array lies in memory.
    azimuth, elevation, roll = angles[0].round(7).tolist()
    return {
        "azimuth": azimuth % 360,
        "elevation": elevation,
        "inplane": roll % 360,
        "elevation_azimuth_bins": _pairs(joint),
        "inplane_bins": _pairs(inplane),
    }


def _pairs(weights: np.ndarray) -> list[tuple[int, float]]:
    used = np.flatnonzero(weights)
    return list(zip(used.tolist(), weights[used].round(9).tolist(), strict=True))
