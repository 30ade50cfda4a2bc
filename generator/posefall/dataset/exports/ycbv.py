"""YCB-Video's format, which PoseCNN and DenseFusion train from. Lengths are metres, and frames count from 1."""

import io
from collections.abc import Iterator

import numpy as np
from scipy.io import savemat

from ...geometry.framing import clipped
from ...labels.maps import model_points_m
from ...labels.masks import label_view
from ...recipe.schema import Output
from ..coverage import models_of, owners_of, projected_box
from ..reader import Dataset, Frame, StoredModel
from .files import Files, Format, Source, all_sources, class_png, color_png, depth_png, plain_names

# As many as the published models have.
_POINTS = 2620
_FINEST_STEP_MM = 0.1
# Of a MAT file's header, which would otherwise hold the time of writing.
_MAT_TEXT = b"MATLAB 5.0 MAT-file".ljust(116)


class YcbVideo(Format):
    needs_pinhole = True

    def __init__(self, dataset: Dataset, output: Output) -> None:
        super().__init__(dataset, output)
        self._names = plain_names(dataset)
        self._classes = {obj_id: rank for rank, obj_id in enumerate(self._names, 1)}

    def folders(self) -> dict[str, list[Source]]:
        return {f"data/{number:04d}": [source] for number, source in enumerate(all_sources(self.dataset))}

    def top_files(self, frame_counts: dict[str, int]) -> Iterator[tuple[str, bytes]]:
        lists: dict[str, list[str]] = {split: [] for split in self.dataset.splits}
        for folder, ((split, _, _),) in self.folders().items():
            lists[split] += [f"{folder.removeprefix('data/')}/{k + 1:06d}" for k in range(frame_counts[folder])]
        lists["keyframe"] = lists.get("test") or lists.get("val") or []
        for stem, lines in (lists | {"classes": list(self._names.values())}).items():
            if lines:
                yield f"image_sets/{stem}.txt", "".join(f"{line}\n" for line in lines).encode()
        for obj_id, name in self._names.items():
            files = _model_files(self.dataset.models[obj_id])
            yield from ((f"models/{name}/{file}", content) for file, content in files.items())

    def frame_files(self, frame: Frame, position: int) -> Files:
        camera, models = frame.camera, models_of(frame, self.dataset.models)
        owners, classes = owners_of(frame, self.dataset.models), [self._classes[model.obj_id] for model in models]
        shown = np.unique(owners[owners >= 0]).tolist()
        poses = np.reshape([frame.instances[k].camera_from_model for k in shown], (-1, 4, 4))
        # The published step where it reaches as far as the frame's own; in any case a whole number to the metre.
        reaches = not frame.depth_path.is_file() or frame.depth_scale <= _FINEST_STEP_MM or frame.depth_m().max() < 6.55
        factor = round(1000 / _FINEST_STEP_MM) if reaches else max(int(1000 / frame.depth_scale), 1)
        meta = {
            "cls_indexes": np.reshape([classes[k] for k in shown], (-1, 1)).astype(
                np.min_scalar_type(len(self._names))
            ),
            "poses": poses[:, :3].transpose(1, 2, 0),
            "center": camera.project_clamped(poses[:, :3, 3]),
            "intrinsic_matrix": frame.K,
            "factor_depth": np.uint16(factor),
            "vertmap": _model_points(frame, models, owners),
        }
        if frame.camera_from_world is not None:
            meta["rotation_translation_matrix"] = frame.camera_from_world[:3]
        file = io.BytesIO()
        savemat(file, meta, do_compression=True)
        boxes = [clipped(projected_box(frame, k, models[k]) - 0.5, camera.width - 1, camera.height - 1) for k in shown]
        lines = [
            " ".join([self._names[models[k].obj_id], *(f"{edge:.2f}" for edge in box.ravel())]) + "\n"
            for k, box in zip(shown, boxes, strict=True)
        ]
        files: Files = {
            "color.png": color_png(frame),
            "depth.png": depth_png(frame, 1000 / factor),
            "label.png": class_png(owners, classes, len(self._names)),
            "box.txt": "".join(lines).encode(),
            "meta.mat": _MAT_TEXT + file.getvalue()[len(_MAT_TEXT) :],
        }
        return {f"{position + 1:06d}-{kind}": content for kind, content in files.items()}


def _model_points(frame: Frame, models: list[StoredModel], owners: np.ndarray) -> np.ndarray:
    """For each pixel of an object, the point of its model that the pixel shows; 0 elsewhere."""
    poses = np.array([instance.camera_from_model for instance in frame.instances])
    drawn = label_view(
        frame.camera, [(*model.geometry, pose) for model, pose in zip(models, poses, strict=True)], len(models)
    )
    return model_points_m(frame.camera, drawn, poses) * (drawn.owners == owners)[..., None]


def _model_files(model: StoredModel) -> dict[str, bytes]:
    import trimesh  # slow to load, and no other format needs it

    vertices, faces = model.geometry
    points, _ = trimesh.sample.sample_surface(trimesh.Trimesh(vertices, faces, process=False), _POINTS, seed=0)
    mesh = trimesh.load_mesh(model.path, process=False).apply_scale(1 / model.units_per_m)
    if material := getattr(mesh.visual, "material", None):
        material.name = "textured"
        material.diffuse = (255, 255, 255, 255)  # trimesh's grey would darken the texture
    text, files = trimesh.exchange.obj.export_obj(mesh, return_texture=True, mtl_name="textured.mtl", header=None)
    rows = "".join(f"{x:.6f} {y:.6f} {z:.6f}\n" for x, y, z in points)
    return {"textured.obj": text.encode(), "points.xyz": rows.encode(), **files}
