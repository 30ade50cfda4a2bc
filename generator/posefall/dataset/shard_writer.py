"""Writes one chunk of crops as a WebDataset tar."""

import io
import json
import tarfile
from pathlib import Path

import numpy as np

from ..geometry.camera import RigCamera
from ..geometry.poses import invert
from ..labels.masks import draw_silhouette
from ..labels.window import image_window
from ..plan.scene import Scene
from ..recipe.schema import Recipe
from .annotations import pose_entries, viewpoint_entry
from .layout import Chunk, record_path
from .storage import checksum, mask_png, picture_bytes, write_json


class ShardWriter:
    """Crops may be added from several threads and in any order. Nothing is in place until `commit`."""

    def __init__(self, root: Path, aside: Path, chunk: Chunk, recipe: Recipe) -> None:
        self._root, self._aside, self._chunk, self._recipe = root, aside, chunk, recipe
        self._members: dict[int, dict[str, bytes]] = {number: {} for number in chunk.scenes}

    def add_picture(self, scene: Scene, view_index: int, member: RigCamera, rgb: np.ndarray) -> None:
        kind = self._recipe.output.image
        self._members[scene.views[view_index].crop_number][kind] = picture_bytes(rgb, kind)

    def add_labels(self, scene: Scene, view_index: int, member: RigCamera) -> None:
        view, camera, model = scene.views[view_index], member.camera, scene.bodies[0].model
        assert model
        pose = invert(view.world_from_rig) @ view.world_from_bodies[0]
        silhouette = draw_silhouette(camera, model.mesh.vertices, model.mesh.faces, pose, model.mesh.is_solid)
        box = silhouette.full_box
        label = {
            "obj_id": self._chunk.obj_id,
            **viewpoint_entry(pose, model.centre_m, model.up, model.symmetries, self._recipe.labels.viewpoint),
            "bbox": [box.left, box.top, *box.shape[::-1]] if box else [0, 0, 0, 0],
            "area": silhouette.full_area_px,
            "cam_K": camera.K.ravel().tolist(),
            **pose_entries(pose, "m2c"),
        }
        members = self._members[view.crop_number]
        members["json"] = json.dumps(label, separators=(",", ":"), allow_nan=False).encode()
        members["mask.png"] = mask_png(silhouette.nearness > 0, silhouette.window, image_window(camera))

    def commit(self, seconds: dict[str, float]) -> None:
        final, aside = self._root / self._chunk.place, self._aside / "chunk.tar"
        final.parent.mkdir(exist_ok=True)
        with tarfile.open(aside, "w", format=tarfile.USTAR_FORMAT) as tar:
            for number, members in self._members.items():
                for suffix, content in sorted(members.items()):
                    entry = tarfile.TarInfo(f"{self._chunk.obj_id:06d}_{number:09d}.{suffix}")
                    entry.size = len(content)
                    tar.addfile(entry, io.BytesIO(content))
        record = {"scenes": len(self._chunk.scenes), "seconds": seconds, "crc32": checksum(aside)}
        write_json(record_path(aside), record)
        # The record comes last, so that a tar with an older record, or none, counts as unfinished.
        aside.replace(final)
        record_path(aside).replace(record_path(final))
