"""The `fat` and `ycbv` formats, read as their own tools read them."""

import json
import shutil

import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.io import loadmat
from scipy.spatial.transform import Rotation

import posefall
from posefall import InputError
from posefall.dataset.exports.files import chunk_folders, plain_names
from posefall.dataset.exports.records import inside
from posefall.listener import Listener
from support import HOUSEHOLD, cli, contents, make_recipe

SIGNS = np.array([[1, -1, 1], [-1, -1, 1], [-1, 1, 1], [1, 1, 1], [1, -1, -1], [-1, -1, -1], [-1, 1, -1], [1, 1, -1]])


@pytest.fixture(scope="module")
def fat(dataset, tmp_path_factory):
    return posefall.export(dataset, "fat", tmp_path_factory.mktemp("fat"))


@pytest.fixture(scope="module")
def ycbv(dataset, tmp_path_factory):
    return posefall.export(dataset, "ycbv", tmp_path_factory.mktemp("ycbv"))


def pixels(path):
    return np.asarray(Image.open(path))


def test_dope_finds_each_picture_and_nothing_else(dataset, fat):
    found = [path for path in fat.rglob("*.png") if path.with_suffix(".json").exists()]
    assert len(found) == len(list(dataset.frames())) == 16
    assert {Image.open(path).mode for path in found} == {"RGB"}


@pytest.mark.parametrize(("camera", "eye"), [("", "left"), ("right", "right")])
def test_fat_labels_put_the_users_own_mesh_on_its_pixels(dataset, fat, camera, eye):
    folder, checked = fat / "train/000000", 0
    (lens,) = (
        one
        for one in json.loads((folder / "_camera_settings.json").read_text())["camera_settings"]
        if one["name"] == eye
    )
    focal, centre = (np.array([lens["intrinsic_settings"][key + axis] for axis in "xy"]) for key in "fc")
    settings = {
        one["class"]: one for one in json.loads((folder / "_object_settings.json").read_text())["exported_objects"]
    }
    for frame in dataset.frames("train", camera):
        stem = f"{frame.image_id:06d}.{eye}"
        classes, label = pixels(folder / f"{stem}.seg.png"), json.loads((folder / f"{stem}.json").read_text())
        assert np.allclose(pixels(folder / f"{stem}.depth.png") / 10_000, frame.depth_m())
        for one in label["objects"]:
            own, turn = settings[one["class"]], Rotation.from_quat(one["quaternion_xyzw"]).as_matrix()
            permuted = np.array(one["pose_transform_permuted"])
            assert np.allclose(permuted[:3, :3].T @ [[0, 0, 1], [1, 0, 0], [0, -1, 0]], turn, atol=1e-6)
            assert permuted[3].tolist() == [*one["location"], 1]
            corners = SIGNS * own["cuboid_dimensions"] / 2 @ turn.T + one["location"]
            assert np.allclose(corners, one["cuboid"], atol=1e-5)
            assert np.allclose(corners[:, :2] / corners[:, 2:] * focal + centre, one["projected_cuboid"], atol=1e-3)
            assert (classes[frame.visible_mask(one["instance_id"])] == own["segmentation_class_id"]).all()
            if (HOUSEHOLD / f"{one['class']}.obj").exists():
                vertices = trimesh.load_mesh(HOUSEHOLD / f"{one['class']}.obj").vertices
                points = (
                    trimesh.transform_points(vertices, np.array(own["fixed_model_transform"]).T) @ turn.T
                    + one["location"]
                )
                outline = (points[:, :2] / points[:, 2:] * focal + centre)[:, ::-1]
                box = np.array([one["bounding_box"]["top_left"], one["bounding_box"]["bottom_right"]])
                assert np.allclose(box, [outline.min(axis=0), outline.max(axis=0)], atol=0.01)
                # In this format a pixel's centre is half a pixel from its corner.
                centres = np.argwhere(frame.whole_mask(one["instance_id"])) + 0.5
                assert ((centres >= box[0]) & (centres <= box[1])).all()
                checked += 1
        # Unreal's camera looks along its x, in a world whose y is turned round.
        forward = Rotation.from_quat(label["camera_data"]["quaternion_xyzw_worldframe"]).apply([1, 0, 0])
        assert np.allclose(forward * (1, -1, 1), frame.camera_from_world[2, :3], atol=1e-6)
    assert checked > 8


def test_ycbv_files_agree_with_one_another(ycbv):
    names, checked = (ycbv / "image_sets/classes.txt").read_text().split(), 0
    assert (ycbv / "image_sets/keyframe.txt").read_text() == (ycbv / "image_sets/test.txt").read_text()
    for line in (ycbv / "image_sets/train.txt").read_text().split():
        meta, label = loadmat(ycbv / f"data/{line}-meta.mat"), pixels(ycbv / f"data/{line}-label.png")
        depth_m, K = pixels(ycbv / f"data/{line}-depth.png") / meta["factor_depth"].item(), meta["intrinsic_matrix"]
        classes, boxes = meta["cls_indexes"][:, 0].tolist(), (ycbv / f"data/{line}-box.txt").read_text().splitlines()
        assert set(classes) == set(np.unique(label)) - {0}
        for k, number in ((k, number) for k, number in enumerate(classes) if classes.count(number) == 1):
            pose, (rows, columns) = meta["poses"][:, :, k], np.nonzero(label == number)
            seen = (meta["vertmap"][rows, columns] @ pose[:, :3].T + pose[:, 3]) @ K.T
            assert np.allclose(seen[:, :2] / seen[:, 2:], np.column_stack([columns, rows]), atol=0.01)
            assert np.allclose(seen[:, 2], depth_m[rows, columns], atol=1e-4)
            assert np.allclose(meta["center"][k], (K @ pose[:, 3])[:2] / pose[2, 3])
            name, *edges = boxes[k].split()
            points = (np.loadtxt(ycbv / "models" / name / "points.xyz") @ pose[:, :3].T + pose[:, 3]) @ K.T
            outline = np.clip(points[:, :2] / points[:, 2:], 0, (199, 259))
            assert name == names[number - 1]
            assert np.allclose([*outline.min(axis=0), *outline.max(axis=0)], np.array(edges, float), atol=3)
            checked += 1
    assert checked > 4


def test_ycbv_reads_back_as_the_dataset_it_came_from(dataset, ycbv):
    back, twins = posefall.open_dataset(ycbv), 0
    assert back.splits == dataset.splits
    assert np.allclose(back.models[4].bounds_m, dataset.models[9].bounds_m, atol=1e-6)
    for frame, source in zip(back.frames(), dataset.frames(), strict=True):
        assert np.array_equal(frame.rgb(), source.rgb())
        assert np.allclose(frame.depth_m(), source.depth_m())
        assert np.allclose(frame.camera_from_world, source.camera_from_world)
        shown = [k for k, one in enumerate(source.instances) if one.info["px_count_visib"]]
        for index, (one, k) in enumerate(zip(frame.instances, shown, strict=True)):
            assert back.models[one.obj_id].name == dataset.models[source.instances[k].obj_id].name
            assert np.allclose(one.camera_from_model, source.instances[k].camera_from_model)
            assert np.array_equal(frame.visible_mask(index), source.visible_mask(k))
        twins += len({one.obj_id for one in frame.instances}) < len(frame.instances)
    assert twins


def test_a_damaged_meta_file_is_named(ycbv, tmp_path):
    (shutil.copytree(ycbv, tmp_path / "ycbv") / "data/0000/000002-meta.mat").write_bytes(b"\0" * 300)
    with pytest.raises(InputError, match=r"000002-meta\.mat is damaged"):
        list(posefall.open_dataset(tmp_path / "ycbv").frames())


def test_a_dataset_without_masks_or_depth_is_exported_beside_itself(dataset, fat, tmp_path):
    lacking = shutil.ignore_patterns("mask*", "depth*", "manifest.json", "*_info.json", "*_right*", "val*", "test*")
    shutil.copytree(dataset.root, tmp_path / "real", ignore=lacking)
    shutil.copy(dataset.root / "models/models_info.json", tmp_path / "real/models")
    before = contents(tmp_path / "real")
    assert cli("export", "real", "--format", "fat", cwd=tmp_path).stdout == "real_fat\n"
    ours, theirs = (
        pixels(folder / "000000/000000.left.seg.png") for folder in (tmp_path / "real_fat/train", fat / "train")
    )
    assert np.array_equal(ours[theirs > 0], theirs[theirs > 0])
    assert contents(tmp_path / "real") == before


def test_an_export_never_takes_a_folder_that_holds_something_else(dataset, fat, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="something other than a Posefall export"):
        posefall.export(dataset, "fat", tmp_path)
    with pytest.raises(InputError, match="an export of another format"):
        posefall.export(dataset, "ycbv", fat)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
    with pytest.raises(InputError, match="an export of another dataset"):
        posefall.export(posefall.open_dataset(shutil.copytree(dataset.root, tmp_path / "other")), "fat", fat)


def test_a_lone_video_is_exported_inside_the_folder_that_was_named(ycbv, tmp_path, monkeypatch):
    monkeypatch.chdir(ycbv / "data/0001")
    assert list(chunk_folders(posefall.open_dataset("."))) == ["test/000000"]
    for name in ("/etc", "../x", "a/../../x", ""):
        with pytest.raises(InputError, match="cannot be the name"):
            inside(tmp_path, name)


def test_scenes_without_poses_are_not_exported_as_empty(dataset, tmp_path):
    copy = shutil.copytree(dataset.root, tmp_path / "copy")
    (copy / "test_pbr/000000/scene_gt.json").unlink()
    assert sorted(path.name for path in posefall.export(posefall.open_dataset(copy), "fat").glob("[!.]*")) == [
        "train",
        "val",
    ]
    (copy / "val_pbr/000000/scene_gt_info.json").unlink()
    with pytest.raises(InputError, match="disagree about image 0"):
        posefall.export(posefall.open_dataset(copy), "yolo")


def test_an_export_of_an_unfinished_dataset_says_so(dataset, tmp_path):
    copy, said = shutil.copytree(dataset.root, tmp_path / "copy"), []
    (listener := Listener()).say = said.append
    for is_complete in (True, False):
        (copy / "manifest.json").write_text(json.dumps(dataset.manifest | {"complete": is_complete}))
        posefall.export(posefall.open_dataset(copy), "coco", listener=listener)
        assert ["is unfinished" in one for one in said] == [True] * (not is_complete)


def test_a_recipes_exports_follow_the_dataset_as_it_grows_and_is_replaced(tmp_path):
    keys = {"splits": {"train": 1}, "output": {"formats": ["fat", "ycbv"], "image": "png"}}
    out = posefall.generate(make_recipe(tmp_path, **keys), tmp_path / "out").root
    (out / "fat/train/000000/notes.txt").write_text("mine")
    posefall.generate(make_recipe(tmp_path, scenes=2, **keys), out)
    assert posefall.verify(out).problems == []
    assert (out / "fat/train/000000/000003.left.png").samefile(out / "train/000000/rgb/000003.png")
    (out / "ycbv/data/0000/000001-box.txt").write_text("")
    assert posefall.verify(out).problems == [
        f"{out}/ycbv/data/0000/000001-box.txt is missing, or is not the file that was written"
    ]
    posefall.generate(make_recipe(tmp_path, seed=1, views=1, output={"formats": "fat"}), out, replace=True)
    assert sorted(path.name for path in out.glob("fat/train/000000/[0-9n]*.[jt]*")) == ["000000.left.json", "notes.txt"]
    assert not (out / "ycbv").exists()
    assert posefall.verify(out).problems == []


def test_names_become_safe_and_stay_distinct(dataset):
    names = ["../up", "a b", "A/B", "..", "Zahnrad ø8"]
    models = {k: type(dataset.models[1])(k, dataset.root, {"name": name}) for k, name in enumerate(names, 1)}
    plain = plain_names(posefall.Dataset(dataset.root, None, models, {}))
    assert list(plain.values()) == ["_up", "a_b", "A_B_3", "object", "Zahnrad_ø8"]
