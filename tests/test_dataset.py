import json

import numpy as np
import pytest
import trimesh
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scipy.ndimage import binary_erosion, map_coordinates

import posefall
from posefall.dataset.storage import read_mask
from posefall.geometry.poses import invert, transform
from posefall.geometry.viewpoint import rotation_from_angles
from support import BOTH_CAMERAS, HOUSEHOLD, make_recipe, plan


def test_the_tree_is_complete(dataset):
    top = {path.name for path in dataset.root.iterdir() if not path.name.startswith(".")}
    files = {"manifest.json", "camera.json", "dataset_info.md", "test_targets_bop19.json", "blender.log"}
    assert top == files | {"models", "models_eval", "coco", "train_pbr", "val_pbr", "test_pbr"}
    assert [len(list(dataset.frames(split))) for split in dataset.splits] == [8, 4, 4]
    assert {obj_id: model.name for obj_id, model in dataset.models.items()} == {
        1: "tea_box",
        2: "mug",
        3: "bowl",
        9: "nut",
    }
    assert str(dataset.root.parent) not in (dataset.root / "manifest.json").read_text()
    assert set(dataset.manifest["seconds"]) == {"layout", "tracing", "developing", "labels_and_files"}


def test_the_k_written_is_the_k_given(dataset):
    assert {tuple(frame.K.ravel()) for frame in dataset.frames()} == {(300, 0, 91.3, 0, 330, 140.8, 0, 0, 1)}
    assert {frame.rgb().shape for frame in dataset.frames()} == {(260, 200, 3)}


def test_the_stored_model_is_the_users_file_with_its_texture(dataset):
    stored, own = trimesh.load_mesh(dataset.models[2].path), trimesh.load_mesh(HOUSEHOLD / "mug.obj")
    model_from_file = np.reshape(dataset.models[2].info["model_from_file"], (4, 4))
    assert np.allclose(
        transform(model_from_file, own.triangles.reshape(-1, 3)), stored.triangles.reshape(-1, 3), atol=1e-4
    )
    assert np.allclose(stored.visual.uv[stored.faces], own.visual.uv[own.faces], atol=1e-6)
    assert np.array_equal(stored.visual.material.image, own.visual.material.image)
    assert len(dataset.models[9].info["symmetries_discrete"]) == 5


def test_depth_is_z_so_that_the_floor_comes_out_flat(dataset):
    for frame in dataset.frames():
        rows, columns = np.nonzero(frame.depth_m())
        points = frame.camera.unproject(np.column_stack([columns, rows]), frame.depth_m()[rows, columns])
        heights_m = transform(invert(frame.camera_from_world), points)[:, 2]
        assert heights_m.min() > -1e-4
        assert np.mean(np.abs(heights_m) < 1e-4) > 0.1


def test_the_stereo_pair_obeys_disparity(dataset):
    for left, right in zip(dataset.frames(camera=""), dataset.frames(camera="right"), strict=True):
        assert np.allclose(right.camera_from_world @ invert(left.camera_from_world) @ (0, 0, 0, 1), (-0.05, 0, 0, 1))
        rows, columns = np.nonzero(binary_erosion(left.depth_m() > 0))
        z = left.depth_m()[rows, columns]
        there = columns - 300 * 0.05 / z
        rows, columns, z, there = (values[there > 1] for values in (rows, columns, z, there))
        assert np.median(np.abs(map_coordinates(right.depth_m(), [rows, there], order=1) - z)) < 1e-4
        seen, other = left.rgb()[rows, columns, 1], right.rgb()[..., 1].astype(float)
        mismatch = [
            np.minimum(np.abs(map_coordinates(other, [rows, there + off], order=1) - seen), 30).mean()
            for off in (-1, 0, 1)
        ]
        assert np.argmin(mismatch) == 1


def test_viewpoints_say_where_the_camera_is_and_honour_symmetry(dataset):
    instances = [one for frame in dataset.frames() for one in frame.instances]
    assert {3, 9} <= {one.obj_id for one in instances}
    for one in instances:
        eye = invert(one.camera_from_model)[:3, 3]
        rotation = rotation_from_angles(*(one.viewpoint[key] for key in ("azimuth", "elevation", "inplane")))
        assert np.allclose(-rotation[2], eye / np.linalg.norm(eye), atol=1e-6)
        indices, weights = np.array(one.viewpoint["elevation_azimuth_bins"]).T
        by_azimuth = np.bincount(indices.astype(int) % 36, weights, 36)
        assert by_azimuth.sum() == pytest.approx(1, abs=1e-6)
        assert np.allclose(by_azimuth, np.roll(by_azimuth, 6), atol=1e-5) == (one.obj_id in (3, 9))


@pytest.mark.parametrize("name", ["coco/train.json", "coco/test.json", "val_pbr/000000/scene_gt_coco_right.json"])
@pytest.mark.parametrize("kind", ["bbox", "segm"])
def test_pycocotools_scores_the_coco_files_against_themselves_at_1(dataset, name, kind):
    truth = COCO(dataset.root / name)
    found = [
        {"image_id": entry["image_id"], "category_id": entry["category_id"], "score": 1}
        | ({"bbox": entry["bbox"]} if kind == "bbox" else {"segmentation": truth.annToRLE(entry)})
        for entry in truth.anns.values()
        if not entry["iscrowd"]
    ]
    scoring = COCOeval(truth, truth.loadRes(found), kind)
    scoring.evaluate()
    scoring.accumulate()
    scoring.summarize()
    assert scoring.stats[0] == pytest.approx(1)


def test_coco_masks_and_boxes_are_those_of_the_mask_files(dataset):
    coco = COCO(dataset.root / "coco/train.json")
    frames = {frame.rgb_path: frame for frame in dataset.frames("train")}
    assert len(coco.anns) > 20
    for entry in coco.anns.values():
        frame = frames[dataset.root / coco.imgs[entry["image_id"]]["file_name"]]
        assert np.array_equal(coco.annToMask(entry), frame.visible_mask(entry["gt_index"]))
        for key, mask in (("bbox", frame.visible_mask), ("bbox_whole", frame.whole_mask)):
            corners = np.argwhere(mask(entry["gt_index"]))[:, ::-1]
            assert entry[key] == [*corners.min(axis=0), *(np.ptp(corners, axis=0) + 1)]
        assert "ignore" not in entry
        assert entry["iscrowd"] == (entry["visibility"] < 0.1)


def test_masks_read_as_pillow_reads_them_whoever_wrote_them(dataset, tmp_path):
    ours = max(dataset.root.glob("train_pbr/*/mask/*.png"), key=lambda path: path.stat().st_size)
    with Image.open(ours) as image:
        image.save(filtered := tmp_path / "filtered.png", compress_level=1)
        for path in (ours, filtered):
            assert np.array_equal(read_mask(path), np.asarray(image) > 0)
    (cut := tmp_path / "cut.png").write_bytes(ours.read_bytes()[:100])
    with pytest.raises(posefall.InputError, match="is damaged"):
        read_mask(cut)


def test_stored_poses_are_the_planned_ones(dataset, tmp_path):
    scene = plan(make_recipe(tmp_path, **BOTH_CAMERAS), 1)
    frame = list(dataset.frames("train", camera=""))[3]
    expected = invert(scene.views[1].world_from_rig) @ scene.views[1].world_from_bodies[:6]
    assert np.allclose([one.camera_from_model for one in frame.instances], expected, atol=1e-9)


def test_a_bare_bop_dataset_opens(tmp_path):
    chunk = tmp_path / "test/000002"
    chunk.mkdir(parents=True)
    (tmp_path / "models").mkdir()
    (tmp_path / "models/models_info.json").write_text('{"6": {"diameter": 1}}')
    (chunk / "scene_camera.json").write_text(json.dumps({"12": {"cam_K": [5, 0, 1, 0, 5, 1, 0, 0, 1]}}))
    pose = {"obj_id": 6, "cam_R_m2c": np.eye(3).ravel().tolist(), "cam_t_m2c": [0, 0, 700]}
    (chunk / "scene_gt.json").write_text(json.dumps({"12": [pose]}))
    (frame,) = posefall.open_dataset(tmp_path).frames("test")
    assert (frame.image_id, frame.instances[0].camera_from_model[2, 3], frame.instances[0].info) == (12, 0.7, None)
    with pytest.raises(posefall.InputError, match="has no split 'train'"):
        posefall.open_dataset(tmp_path).frames("train")
