"""Writes one chunk as a BOP scene folder."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..geometry.camera import Camera, RigCamera
from ..geometry.poses import invert, transform
from ..labels.keypoints import keypoint_rows
from ..labels.masks import ViewLabels, label_view
from ..labels.window import Window
from ..plan.scene import Scene
from ..recipe.schema import Recipe
from .annotations import info_entry, lens_entries, pose_entries, stored_depth, viewpoint_entry
from .extra_maps import Shot, write_extra_maps
from .layout import TABLES, CameraFiles, Chunk, record_path
from .run_lengths import mask_box, run_lengths
from .storage import checksum, mask_png, picture_bytes, swap_in, write_json, write_png

# BOP's own threshold, whatever the recipe's `min_visibility`.
BOP_LEAST_VISIBLE = 0.1


class ChunkWriter:
    """Frames may be added from several threads and in any order. Nothing is in place until `commit`."""

    def __init__(self, root: Path, aside: Path, chunk: Chunk, recipe: Recipe, obj_ids: list[int]) -> None:
        self._chunk, self._recipe, self._obj_ids = chunk, recipe, obj_ids
        self._final = root / chunk.place
        self._aside = aside / "chunk"
        # Folder by folder, so that nothing comes back into being once a later run has cleared `aside` away.
        self._aside.mkdir()
        self._frames: dict[str, dict[int, dict[str, Any]]] = {name: {} for name in recipe.camera_names}
        self._tables = (*TABLES, *["scene_gt_keypoints"] * recipe.has_keypoints)
        self._checksums: dict[str, int] = {}
        for name in self._frames:
            for kind in ("rgb", "depth", "mask", "mask_visib"):
                CameraFiles(self._aside, name).folder(kind).mkdir()

    def add_picture(self, scene: Scene, view_index: int, member: RigCamera, rgb: np.ndarray) -> None:
        path = self._picture_path(scene, view_index, member)
        path.write_bytes(picture_bytes(rgb, self._recipe.output.image))
        self._checksums[path.relative_to(self._aside).as_posix()] = checksum(path)

    def add_labels(self, scene: Scene, view_index: int, member: RigCamera) -> None:
        view, camera, image_id = scene.views[view_index], member.camera, self._image_id(scene, view_index)
        files = CameraFiles(self._aside, member.name)
        camera_from_world = invert(view.world_from_rig @ member.rig_from_camera)
        poses = camera_from_world @ view.world_from_bodies
        meshes = scene.meshes_in(view, member)
        labels = label_view(camera, meshes, scene.labelled)
        frame = self._label(files, image_id, scene, labels, camera, poses)
        frame["scene_camera"] |= pose_entries(camera_from_world, "w2c")
        shot = Shot(scene, view_index, member, meshes, labels, frame["scene_camera"]["depth_scale"])
        for path in write_extra_maps(self._recipe, files, image_id, shot):
            self._checksums[path.relative_to(self._aside).as_posix()] = checksum(path)
        frame["scene_camera"] |= {"scene": scene.number, "view": view_index}
        if scene.location:
            frame["scene_camera"]["location"] = scene.location.full_name
        frame["image"] = {
            "id": image_id,
            "file_name": self._picture_path(scene, view_index, member).relative_to(self._aside).as_posix(),
            "width": camera.width,
            "height": camera.height,
        }
        self._frames[member.name][image_id] = frame

    def _image_id(self, scene: Scene, view_index: int) -> int:
        if self._recipe.layout.kind == "replay":
            return scene.number
        return self._chunk.scenes.index(scene.number) * len(scene.views) + view_index

    def _picture_path(self, scene: Scene, view_index: int, member: RigCamera) -> Path:
        files = CameraFiles(self._aside, member.name)
        return files.image("rgb", self._image_id(scene, view_index), f".{self._recipe.output.image}")

    def _label(
        self, files: CameraFiles, image_id: int, scene: Scene, labels: ViewLabels, camera: Camera, poses: np.ndarray
    ) -> dict[str, Any]:
        labelled = [(body.obj_id, body.model) for body in scene.bodies if body.obj_id is not None and body.model]
        depth, depth_scale = stored_depth(labels)
        write_png(files.image("depth", image_id), depth)
        frame: dict[str, Any] = {name: [] for name in (*self._tables, "annotations")}
        frame["scene_camera"] = {**lens_entries(camera), "depth_scale": depth_scale}
        masks = write_masks(files, image_id, labels, depth)
        for index, ((obj_id, model), (info, whole, visible)) in enumerate(zip(labelled, masks, strict=True)):
            window = labels.silhouettes[index].window
            spec = self._recipe.labels.viewpoint
            viewpoint = viewpoint_entry(poses[index], model.centre_m, model.up, model.symmetries, spec)
            frame["scene_gt"].append({"obj_id": obj_id, **pose_entries(poses[index], "m2c")})
            frame["scene_gt_info"].append(info)
            frame["scene_gt_viewpoint"].append(viewpoint)
            if model.keypoints_m is not None:
                points = transform(poses[index], model.keypoints_m)
                frame["scene_gt_keypoints"].append(keypoint_rows(camera, points, labels.depth_m, model.diagonal_m))
            if info["px_count_visib"]:
                entry = coco_entry(obj_id, info["visib_fract"], whole, visible, window, camera)
                frame["annotations"].append({"image_id": image_id, **entry})
        return frame

    def commit(self, seconds: dict[str, float]) -> None:
        for name, unordered in self._frames.items():
            files, frames = CameraFiles(self._aside, name), dict(sorted(unordered.items()))
            for table in self._tables:
                write_json(files.table(table), {image_id: frame[table] for image_id, frame in frames.items()})
            if self._recipe.has_keypoints:
                self._checksums[files.table("scene_gt_keypoints").name] = checksum(files.table("scene_gt_keypoints"))
            annotations = [annotation for frame in frames.values() for annotation in frame["annotations"]]
            coco = {
                "info": {"description": "Generated by Posefall"},
                "licenses": [],
                "categories": [{"id": i, "name": str(i), "supercategory": "posefall"} for i in self._obj_ids],
                "images": [frame["image"] for frame in frames.values()],
                "annotations": [{"id": number, **entry} for number, entry in enumerate(annotations, 1)],
            }
            write_json(files.table("scene_gt_coco"), coco)
        record = {"scenes": len(self._chunk.scenes), "seconds": seconds, "crc32": dict(sorted(self._checksums.items()))}
        write_json(record_path(self._aside), record)
        # A short last chunk gives way when the dataset grows.
        swap_in(self._aside, self._final)


def write_masks(
    files: CameraFiles, image_id: int, labels: ViewLabels, depth: np.ndarray
) -> Iterator[tuple[dict[str, Any], np.ndarray, np.ndarray]]:
    """Yields each instance's entry of scene_gt_info.json, and its whole and visible masks within its window."""
    image = Window(0, 0, *depth.shape[::-1])
    for index, silhouette in enumerate(labels.silhouettes):
        window, part = silhouette.window, silhouette.window.within(image)
        whole, visible = silhouette.nearness > 0, labels.owners[part] == index
        whole_png = mask_png(whole, window, image)
        visible_png = whole_png if np.array_equal(whole, visible) else mask_png(visible, window, image)
        files.mask("mask", image_id, index).write_bytes(whole_png)
        files.mask("mask_visib", image_id, index).write_bytes(visible_png)
        yield info_entry(silhouette, visible, depth[part]), whole, visible


def coco_entry(
    obj_id: int, visibility: float, whole: np.ndarray, visible: np.ndarray, window: Window, camera: Camera
) -> dict[str, Any]:
    """An annotation of scene_gt_coco.json, without its own id and its image's. The masks cover `window`."""
    return {
        "category_id": obj_id,
        "iscrowd": 0,
        "area": int(np.count_nonzero(visible)),
        "bbox": mask_box(whole, window),
        "segmentation": run_lengths(visible, window, camera.height, camera.width),
        "width": camera.width,
        "height": camera.height,
        "ignore": visibility < BOP_LEAST_VISIBLE,
    }


def target_entries(scene_id: int, image_id: int, instances: Iterable[tuple[int, Any]]) -> list[dict[str, int]]:
    """One frame's part of BOP's list. `instances` are object ids with their entries of scene_gt_info.json."""
    counts = Counter(obj_id for obj_id, info in instances if info["visib_fract"] >= BOP_LEAST_VISIBLE)
    place = {"scene_id": scene_id, "im_id": image_id}
    return [place | {"obj_id": obj_id, "inst_count": count} for obj_id, count in sorted(counts.items())]
