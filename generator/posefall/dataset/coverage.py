"""Where in a frame its instances are, whether or not its dataset has masks and boxes."""

import numpy as np

from ..errors import InputError
from ..geometry.poses import transform
from ..labels.masks import label_view
from .reader import Frame, StoredModel


def models_of(frame: Frame, models: dict[int, StoredModel]) -> list[StoredModel]:
    """One for each instance."""
    for instance in frame.instances:
        if instance.obj_id not in models:
            raise InputError(f"{frame.rgb_path} has a pose of object {instance.obj_id}, which has no model")
    return [models[instance.obj_id] for instance in frame.instances]


def owners_of(frame: Frame, models: dict[int, StoredModel]) -> np.ndarray:
    """Indices into the frame's instances, and -1 elsewhere. Without masks, only labelled objects hide one another."""
    if not frame.has_masks:
        pairs = zip(models_of(frame, models), frame.instances, strict=True)
        meshes = [(*model.geometry, instance.camera_from_model) for model, instance in pairs]
        return label_view(frame.camera, meshes, len(meshes)).owners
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
    """The least and the greatest (x, y) of an instance's vertices, hidden or not. It may reach outside the picture."""
    pixels = frame.camera.project_clamped(transform(frame.instances[index].camera_from_model, model.hull_corners))
    return np.array([pixels.min(axis=0), pixels.max(axis=0)])
