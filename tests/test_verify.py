import json
import shutil
import zlib

import numpy as np
import pytest
from PIL import Image

import posefall
from support import cli

CHUNK = "train_pbr/000000"


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def edit_image(path, change):
    Image.fromarray(change(np.array(Image.open(path)))).save(path, quality=95)


def most_visible(root):
    infos = json.loads((root / CHUNK / "scene_gt_info.json").read_text())["0"]
    return int(np.argmax([info["px_count_visib"] for info in infos]))


def shift_pose(axis, by_mm):
    def damage(root):
        def change(poses):
            poses["0"][most_visible(root)]["cam_t_m2c"][axis] += by_mm

        edit_json(root / CHUNK / "scene_gt.json", change)

    return damage


def swap(one, other):
    def damage(root):
        first, second = root / CHUNK / one, root / CHUNK / other
        content = first.read_bytes()
        first.write_bytes(second.read_bytes())
        second.write_bytes(content)

    return damage


def poses_in_metres(root):
    def change(poses):
        for pose in poses["1"]:
            pose["cam_t_m2c"] = [value / 1000 for value in pose["cam_t_m2c"]]

    edit_json(root / CHUNK / "scene_gt.json", change)


def model_in_metres(root):
    import trimesh

    path = root / "models/obj_000009.ply"
    trimesh.load_mesh(path).apply_scale(0.001).export(path)


def half_hidden(root):
    edit_image(
        root / CHUNK / f"mask_visib/000000_{most_visible(root):06d}.png",
        lambda mask: mask * (np.arange(200) % 2).astype("u1"),
    )


def rendered_askew(root):
    """As a fault in the renderer would: every picture is off, and is what was written."""
    for record in root.glob("*/*/chunk.json"):
        names = json.loads(record.read_text())["crc32"]
        for name in names:
            edit_image(record.parent / name, lambda rgb: np.roll(rgb, 2, 0))
        sums = {name: zlib.crc32((record.parent / name).read_bytes()) for name in names}
        edit_json(record, lambda content, sums=sums: content.update(crc32=sums))


def in_json(name, change):
    return lambda root: edit_json(root / name, change)


def remove(name):
    return lambda root: shutil.rmtree(root / name) if (root / name).is_dir() else (root / name).unlink()


DAMAGE = {
    "pose shifted sideways": (shift_pose(0, 1), "from the model drawn at its pose"),
    "pose shifted in depth": (shift_pose(2, 0.3), "instance"),
    "pictures swapped": (swap("rgb/000000.jpg", "rgb/000001.jpg"), "edges do not lie"),
    "eyes swapped": (swap("rgb/000002.jpg", "rgb_right/000002.jpg"), "edges do not lie"),
    "picture shifted": (
        lambda root: edit_image(root / CHUNK / "rgb/000000.jpg", lambda rgb: np.roll(rgb, 2, 1)),
        "edges do not lie",
    ),
    "all pictures shifted": (rendered_askew, "pictures the edges do not lie"),
    "depth swapped": (swap("depth/000000.png", "depth/000001.png"), "off the stored depth"),
    "poses in metres": (poses_in_metres, "from the model drawn at its pose"),
    "model in metres": (model_in_metres, "both must be in mm"),
    "depth scale": (
        in_json(f"{CHUNK}/scene_camera.json", lambda c: c["0"].update(depth_scale=1.0)),
        "off the stored depth",
    ),
    "camera pose": (
        in_json(f"{CHUNK}/scene_camera_right.json", lambda c: c["0"].update(cam_t_w2c=[0, 0, 1])),
        "in the world",
    ),
    "visible mask": (half_hidden, "hidden pixels are what the stored depth shows"),
    "visibility": (
        in_json(f"{CHUNK}/scene_gt_info.json", lambda c: c["0"][0].update(visib_fract=0.123)),
        "visib_fract",
    ),
    "viewpoint": (
        in_json(f"{CHUNK}/scene_gt_viewpoint.json", lambda c: c["0"][0].update(inplane_bins=[[0, 1]])),
        "soft bins",
    ),
    "chunk's COCO": (
        in_json(f"{CHUNK}/scene_gt_coco.json", lambda c: c["annotations"][0].update(area=1)),
        "scene_gt_coco.json",
    ),
    "split's COCO": (
        in_json("coco/val.json", lambda c: c["annotations"][0].update(category_id=77)),
        "val.json does not say",
    ),
    "truncated picture": (
        lambda root: (root / CHUNK / "rgb/000001.jpg").write_bytes(b"\xff\xd8"),
        "000001.jpg is damaged",
    ),
    "truncated table": (lambda root: (root / CHUNK / "scene_gt.json").write_text("{"), "scene_gt.json is damaged"),
    **{
        f"missing {name}": (remove(name), "is missing")
        for name in (
            f"{CHUNK}/mask/000001_000002.png",
            f"{CHUNK}/rgb_right/000003.jpg",
            f"{CHUNK}/scene_gt_info.json",
            "val_pbr/000000",
            "models/obj_000001.png",
            "models_eval/obj_000002.ply",
            "coco/train.json",
            "manifest.json",
        )
    },
}


def test_a_sound_dataset_passes(dataset):
    result = cli("verify", dataset.root)
    assert (result.returncode, result.stdout[:32]) == (0, "OK: 16 frames with 96 instances.")
    assert "16 of the 16" in result.stdout


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_is_caught(dataset, tmp_path, name):
    damage, message = DAMAGE[name]
    damage(shutil.copytree(dataset.root, tmp_path / "copy"))
    assert message in "\n".join(posefall.verify(tmp_path / "copy").problems)


def test_exit_codes(dataset, tmp_path):
    shift_pose(1, 2)(shutil.copytree(dataset.root, tmp_path / "copy"))
    damaged = cli("verify", tmp_path / "copy")
    assert damaged.returncode == 1
    assert f"{CHUNK}/rgb/000000.jpg: instance" in damaged.stdout
    assert cli("verify", tmp_path).returncode == 2
