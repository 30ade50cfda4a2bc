"""What recipes take from annotated datasets: poses to replay, and photographs whose objects are to be covered."""

from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..geometry.poses import nearest_rigid, transform
from ..labels.masks import draw_silhouette
from ..labels.window import image_window
from ..models.bop_models import bop_id
from ..models.catalogue import Catalogue, Item
from ..plan.assets import RealView
from ..plan.covering import can_be_covered
from ..plan.scene import Photo
from ..recipe.scenery import Background, Layout
from ..recipe.schema import Recipe, blamed_on
from ..recipe.section import Key
from .coverage import models_of, projected_box
from .opening import open_dataset
from .reader import Dataset, Frame
from .selection import check_one_type, chosen_scenes, scene_id, split_chunks
from .shard_reader import CropDataset

# Published poses are a little off, and objects cast shadows. The margin is a share of the box's longer side.
_COVER_MARGIN, _LEAST_COVER_MARGIN_PX = 0.1, 4
_SIZE_TOLERANCE = 0.03  # of a model's diagonal
_MASK_TOLERANCE = 0.1


class Source(NamedTuple):
    dataset: Dataset
    split: str
    frames: list[tuple[int, Frame]]  # with their scenes' ids


def _selected(recipe: Recipe, key: Key, spec: Layout | Background) -> Source:
    assert spec.dataset
    with blamed_on(recipe, *key, "dataset"):
        dataset = open_dataset(spec.dataset)
        if isinstance(dataset, CropDataset):
            raise InputError(f"{spec.dataset} holds crops, and no whole photographs; name another dataset")
    with blamed_on(recipe, *key, "split" if dataset.chunks else "dataset"):
        split, chunks = split_chunks(dataset, spec.split)
        check_one_type(chunks)
    with blamed_on(recipe, *key, "scenes"):
        chunks = chosen_scenes(chunks, spec.scenes)
    frames = []
    with blamed_on(recipe, *key, "dataset"):
        for chunk in chunks:
            own = dataset.read_chunk(split, chunk, dataset.cameras[0], viewpoints=False)
            if not any(frame.instances for frame in own):
                raise InputError(f"{chunk} has no poses; choose a split or scenes with a scene_gt.json")
            frames += [(scene_id(chunk), frame) for frame in own]
    return Source(dataset, split, frames)


def replayed_source(recipe: Recipe) -> Source:
    source = _selected(recipe, ("layout",), recipe.layout)
    is_default = [entry.path for entry in recipe.objects] == [(recipe.layout.dataset,)]
    if is_default and not any(model.path.is_file() for model in source.dataset.models.values()):
        raise recipe.mistake(("layout", "dataset"), "has no models; add `objects`, with the dataset's ids")
    return source


def covered_photos(recipe: Recipe, index: int) -> list[Photo]:
    """Those with too little free of objects to take patches from are left out."""
    dataset, _, frames = _selected(recipe, ("background", index), recipe.background[index])
    photos = []
    with blamed_on(recipe, "background", index, "dataset"):
        for _, frame in frames:
            boxes = []
            for number, model in enumerate(models_of(frame, dataset.models)):
                box = projected_box(frame, number, model).reshape(2, 2)
                margin = max(_COVER_MARGIN * np.ptp(box, axis=0).max(), _LEAST_COVER_MARGIN_PX)
                box = np.clip((box + np.array([[-margin], [margin]])) / (frame.camera.width, frame.camera.height), 0, 1)
                boxes += [tuple(box.ravel().tolist())] * bool(np.ptp(box, axis=0).all())
            photos.append(Photo(frame.rgb_path.absolute(), tuple(boxes)))
        if not (photos := list(filter(can_be_covered, photos))):
            raise InputError("objects fill all its pictures, and leave nothing to cover them with; choose other scenes")
    return photos


def real_views(recipe: Recipe, source: Source, catalogue: Catalogue) -> dict[int, dict[int, RealView]]:
    """By scene and image id. Poses of objects that the recipe lacks are left out."""
    dataset, _, frames = source
    theirs_from_ours = {
        item.obj_id: _same_frame(recipe, item, source) for item in catalogue.items if item.obj_id in dataset.models
    }
    views: dict[int, dict[int, RealView]] = {}
    with blamed_on(recipe, "layout", "dataset"):
        for scene, frame in frames:
            if frame.image_id not in (recipe.layout.images or [frame.image_id]):
                continue
            if abs(frame.K[0, 1]) > 1e-3 * frame.K[0, 0]:
                raise InputError(f"the camera of {frame.rgb_path} is skewed, and such cannot be rendered")
            own = [one for one in frame.instances if one.obj_id in theirs_from_ours]
            # Published rotations are rounded, and some are scaled a little.
            poses = [nearest_rigid(one.camera_from_model) @ theirs_from_ours[one.obj_id] for one in own]
            view = RealView(
                frame.rgb_path.absolute(), frame.camera, tuple(one.obj_id for one in own), np.reshape(poses, (-1, 4, 4))
            )
            views.setdefault(scene, {})[frame.image_id] = view
    if absent := sorted(set(recipe.layout.images or ()) - {image_id for own in views.values() for image_id in own}):
        raise recipe.mistake(("layout", "images"), f"no chosen scene has an image {absent[0]}")
    if not any(view.obj_ids for own in views.values() for view in own.values()):
        message = f"none of them has an id that the chosen images show; the dataset's ids are {sorted(dataset.models)}"
        raise recipe.mistake(("objects",), message)
    return views


def _same_frame(recipe: Recipe, item: Item, source: Source) -> np.ndarray:
    """The dataset's model frame from the recipe's. Another mesh under the same id would be drawn beside the object."""
    stored = source.dataset.models[item.obj_id]
    file_from_model = nearest_rigid(np.diag([item.unit.metres] * 3 + [1]) @ np.linalg.inv(item.model.model_from_file))
    # The poses are for the dataset's own files as they are. Another mesh may have been moved to match them.
    if bop_id(item.path) is not None or item.path.resolve() == stored.path.resolve():
        candidates = [file_from_model]
    else:
        candidates = [np.eye(4)] if recipe.objects[item.entry_index].origin else [file_from_model, np.eye(4)]
    placed = [transform(candidate, item.model.mesh.vertices) for candidate in candidates]
    if stored.has_bounds:
        offsets_m = [np.abs(np.array([one.min(axis=0), one.max(axis=0)]) - stored.bounds_m).max() for one in placed]
        errors = np.array(offsets_m) / (_SIZE_TOLERANCE * item.model.diagonal_m)
        fault = (
            f"the box of {item.path} is {min(offsets_m) * 1000:.0f} mm off that of the dataset's object {item.obj_id}"
        )
    else:
        errors = np.array([_share_missed(one, item, source) for one in placed]) / _MASK_TOLERANCE
        fault = f"{item.path} at its pose misses {errors.min() * _MASK_TOLERANCE:.0%} of object {item.obj_id}'s mask"
    if errors.min() > 1:
        raise recipe.mistake(("objects", item.entry_index), f"{fault}; correct its `id`, `unit` or `origin`")
    return candidates[errors.argmin()]


def _share_missed(vertices: np.ndarray, item: Item, source: Source) -> float:
    """Of the object's visible pixels in the first frame that shows it."""
    for _, frame in source.frames:
        for index, instance in enumerate(frame.instances):
            if instance.obj_id == item.obj_id and frame.has_masks and (mask := frame.visible_mask(index)).any():
                drawn = draw_silhouette(frame.camera, vertices, item.model.mesh.faces, instance.camera_from_model)
                part = drawn.window.within(image_window(frame.camera))
                return 1 - np.count_nonzero(mask[part] & (drawn.nearness > 0)) / mask.sum()
    return 0
