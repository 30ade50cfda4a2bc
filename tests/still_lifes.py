"""Small BOP datasets with depth, drawn without Blender."""

import numpy as np
import trimesh

import posefall
from posefall.dataset.annotations import depth_levels, lens_entries, pose_entries
from posefall.dataset.chunk_writer import target_entries, write_masks
from posefall.dataset.layout import CameraFiles
from posefall.dataset.storage import write_json, write_png
from posefall.geometry.camera import Camera
from posefall.geometry.poses import rigid, rotation_about
from posefall.geometry.symmetry import from_axes
from posefall.labels.masks import label_view
from posefall.models.bop_models import symmetry_entries
from posefall.models.model import diameter

CAMERA = Camera(640, 480, 572.4, 573.6, 325.3, 242.0)
STAIRS, BLOCK, DRUM = 1, 10, 11
X, Z = np.eye(3)[[0, 2]]


def box(low, high):
    return trimesh.creation.box(bounds=[low, high])


# In mm, each with its symmetries' axes and their centre, which for the drum is not its origin.
SHAPES = {
    STAIRS: (
        box((-60, -30, -35), (60, 30, -10)) + box((-60, -30, -10), (0, 10, 15)) + box((-60, -30, 15), (-30, -5, 35)),
        [],
        (0, 0, 0),
    ),
    BLOCK: (box((-50, -30, -20), (50, 30, 20)), [(Z, 2), (X, 2)], (0, 0, 0)),
    DRUM: (trimesh.creation.cylinder(30, 80, 48).apply_translation((8, 0, 0)), [(Z, None), (X, 2)], (8, 0, 0)),
}


def write_models(root):
    info = {}
    for folder in ("models", "models_eval"):
        (root / folder).mkdir(parents=True)
        for obj_id, (mesh, axes, centre) in SHAPES.items():
            mesh = mesh if folder == "models" else mesh.subdivide().subdivide()
            mesh.export(root / folder / f"obj_{obj_id:06d}.ply")
            symmetries = symmetry_entries(from_axes(axes, np.array(centre) / 1000))
            info[obj_id] = {"diameter": diameter(np.array(mesh.vertices)), **symmetries}
        write_json(root / folder / "models_info.json", info)


def drawn(camera, placed, scenery=()):
    """`placed` are object ids with their `camera_from_model`, and `scenery` meshes with theirs."""
    meshes = [(SHAPES[obj_id][0], pose) for obj_id, pose in placed] + list(scenery)
    arrays = [(np.array(mesh.vertices) / 1000, np.array(mesh.faces, np.int32), pose) for mesh, pose in meshes]
    return label_view(camera, arrays, len(placed))


def write_scene(root, frames, camera=CAMERA, sensor=lambda depth_m: depth_m):
    """As scene 2 of the test split. Each frame is `drawn`'s `placed` and `scenery`."""
    write_models(root)
    files, tables, targets = CameraFiles(root / "test/000002"), ({}, {}, {}), []
    for kind in ("rgb", "depth", "mask", "mask_visib"):
        files.folder(kind).mkdir(parents=True)
    for number, (placed, scenery) in enumerate(frames):
        labels = drawn(camera, placed, scenery)
        write_png(files.image("rgb", number), np.dstack([(labels.owners * 40 + 40).astype(np.uint8)] * 3))
        write_png(files.image("depth", number), levels := depth_levels(sensor(labels.depth_m), 0.1))
        infos = [info for info, _, _ in write_masks(files, number, labels, levels)]
        truths = [{"obj_id": obj_id, **pose_entries(pose, "m2c")} for obj_id, pose in placed]
        for table, entry in zip(tables, (lens_entries(camera) | {"depth_scale": 0.1}, truths, infos), strict=True):
            table[number] = entry
        targets += target_entries(2, number, zip([obj_id for obj_id, _ in placed], infos, strict=True))
    for name, table in zip(("scene_camera", "scene_gt", "scene_gt_info"), tables, strict=True):
        write_json(files.table(name), table)
    write_json(root / "test_targets_bop19.json", targets)
    return posefall.open_dataset(root)


def nudged(pose, rng, angle_deg, way_m):
    """By exactly so much, in random directions."""
    way = rng.normal(size=3)
    return rigid(
        rotation_about(rng.normal(size=3), angle_deg) @ pose[:3, :3], pose[:3, 3] + way / np.linalg.norm(way) * way_m
    )
