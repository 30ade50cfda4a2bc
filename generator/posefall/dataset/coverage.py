"""Where in a frame its instances are, whether or not its dataset has masks and boxes."""

import numpy as np

from ..errors import InputError
from ..geometry.framing import box_of
from ..geometry.poses import transform
from ..labels.masks import draw_silhouette, label_view
from .reader import Frame, StoredModel

_BOP_TOLERANCE_M = 0.015


def models_of(frame: Frame, models: dict[int, StoredModel]) -> list[StoredModel]:
    """One for each instance."""
    for instance in frame.instances:
        if instance.obj_id not in models:
            raise InputError(f"{frame.rgb_path} has a pose of object {instance.obj_id}, which has no model")
    return [models[instance.obj_id] for instance in frame.instances]


def owners_of(frame: Frame, models: dict[int, StoredModel]) -> np.ndarray:
    """Indices into the frame's instances, and -1 elsewhere.

    Without masks the models are drawn, and what else hides them is known only if there is depth.
    """
    if not frame.has_masks:
        pairs = zip(models_of(frame, models), frame.instances, strict=True)
        meshes = [(*model.geometry, instance.camera_from_model) for model, instance in pairs]
        drawn = label_view(frame.camera, meshes, len(meshes))
        if frame.depth_path.is_file() and (measured_m := frame.depth_m()).shape == drawn.depth_m.shape:
            drawn.owners[(measured_m > 0) & (measured_m < drawn.depth_m - _BOP_TOLERANCE_M)] = -1
        return drawn.owners
    owners = np.full((frame.camera.height, frame.camera.width), -1, np.int16)
    # Real datasets' masks may overlap, and then the nearer object is drawn last.
    for index, instance in sorted(enumerate(frame.instances), key=lambda pair: -pair[1].camera_from_model[2, 3]):
        if instance.info is None or instance.info["px_count_visib"]:
            mask = frame.visible_mask(index)
            if mask.shape != owners.shape:
                raise InputError(f"{frame.rgb_path} and its masks differ in size")
            owners[mask] = index
    return owners


def projected_box(frame: Frame, index: int, model: StoredModel) -> np.ndarray:
    """Of all an instance's vertices, hidden or not. It may reach outside the picture."""
    return box_of(frame.camera, transform(frame.instances[index].camera_from_model, model.hull_corners))


def visibilities(frame: Frame, models: dict[int, StoredModel]) -> np.ndarray:
    """The dataset's own where it has them."""
    stated = [one.info["visib_fract"] for one in frame.instances if one.info and "visib_fract" in one.info]
    if len(stated) == len(frame.instances):
        return np.array(stated, float)
    seen_px = np.bincount(owners_of(frame, models).ravel() + 1, minlength=len(frame.instances) + 1)[1:]
    pairs = zip(models_of(frame, models), frame.instances, strict=True)
    whole_px = [
        draw_silhouette(frame.camera, *model.geometry, one.camera_from_model).full_area_px for model, one in pairs
    ]
    return seen_px / np.maximum(whole_px, 1)
