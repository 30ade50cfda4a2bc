"""Where in a frame its instances are, whether or not its dataset has masks and boxes."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..geometry.framing import box_of
from ..geometry.poses import transform
from ..labels.masks import ViewLabels, label_view
from .reader import Frame, StoredModel

_BOP_TOLERANCE_M = 0.015


def models_of(frame: Frame, models: dict[int, StoredModel]) -> list[StoredModel]:
    """One for each instance."""
    for instance in frame.instances:
        if instance.obj_id not in models:
            raise InputError(f"{frame.rgb_path} has a pose of object {instance.obj_id}, which has no model")
    return [models[instance.obj_id] for instance in frame.instances]


def measured_depth_m(frame: Frame) -> np.ndarray:
    """All 0 unless the frame has depth of its picture's size."""
    shape = (frame.camera.height, frame.camera.width)
    return depth_m if frame.has_depth and (depth_m := frame.depth_m()).shape == shape else np.zeros(shape)


def drawn_labels(frame: Frame, models: dict[int, StoredModel], measured_m: np.ndarray | None = None) -> ViewLabels:
    """From the models at their poses. What else hides them is known only from the frame's `measured_depth_m`."""
    pairs = zip(models_of(frame, models), frame.instances, strict=True)
    meshes = [(*model.geometry, instance.camera_from_model) for model, instance in pairs]
    drawn = label_view(frame.camera, meshes, len(meshes))
    if frame.has_depth:
        hide_behind(drawn, measured_depth_m(frame) if measured_m is None else measured_m)
    return drawn


def hide_behind(drawn: ViewLabels, measured_m: np.ndarray) -> None:
    """By BOP's rule, a pixel is not the model's where the camera saw something well in front of it."""
    drawn.owners[(measured_m > 0) & (measured_m < drawn.depth_m - _BOP_TOLERANCE_M)] = -1


def owners_of(frame: Frame, models: dict[int, StoredModel], drawn: ViewLabels | None = None) -> np.ndarray:
    """Indices into the frame's instances, and -1 elsewhere. `drawn` are its `drawn_labels`, if the caller has them."""
    if not frame.has_masks:
        return (drawn or drawn_labels(frame, models)).owners
    owners = np.full((frame.camera.height, frame.camera.width), -1, np.int16)
    # Real datasets' masks may overlap, and then the nearer object is drawn last.
    for index, instance in sorted(enumerate(frame.instances), key=lambda pair: -pair[1].camera_from_model[2, 3]):
        if instance.info is None or instance.info["px_count_visib"]:
            mask = frame.visible_mask(index)
            if mask.shape != owners.shape:
                raise InputError(f"{frame.rgb_path} and its masks differ in size")
            np.copyto(owners, index, where=mask)
    return owners


def projected_box(frame: Frame, index: int, model: StoredModel) -> np.ndarray:
    """Of all an instance's vertices, hidden or not. It may reach outside the picture."""
    return box_of(frame.camera, transform(frame.instances[index].camera_from_model, model.hull_corners))


def visibilities(frame: Frame, models: dict[int, StoredModel]) -> np.ndarray:
    """The dataset's own where it has them."""
    stated = [one.info["visib_fract"] for one in frame.instances if one.info and "visib_fract" in one.info]
    if len(stated) == len(frame.instances):
        return np.array(stated, float)
    drawn = drawn_labels(frame, models)
    owners = owners_of(frame, models, drawn)
    seen_px = np.bincount(owners.ravel() + 1, minlength=len(frame.instances) + 1)[1:]
    return seen_px / np.maximum([one.full_area_px for one in drawn.silhouettes], 1)


class Known(NamedTuple):
    indices: np.ndarray  # into the frame's instances
    obj_ids: np.ndarray
    boxes: np.ndarray
    visibilities: np.ndarray

    def where(self, kept: np.ndarray) -> "Known":
        return Known(*(column[kept] for column in self))


def known_boxes(frame: Frame, models: dict[int, StoredModel], obj_ids: Collection[int]) -> Known:
    """The frame's instances of these objects."""
    own = models_of(frame, models)
    ids = np.array([model.obj_id for model in own], int)
    indices = np.flatnonzero([one in obj_ids for one in ids.tolist()])
    boxes = np.array([projected_box(frame, k, own[k]) for k in indices]).reshape(-1, 4)
    return Known(indices, ids[indices], boxes, visibilities(frame, models)[indices])
