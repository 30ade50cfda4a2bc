"""`layout.kind: single` and the `crops` format."""

import io
import json
import shutil
import tarfile

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import binary_dilation, binary_erosion

import posefall
from posefall import InputError
from posefall.geometry.poses import invert
from posefall.geometry.viewpoint import angles_deg, rotation_from_angles, view_from_model
from posefall.plan.crops import CROPS_PER_ROUND, crop_scenes
from posefall.runner.gathering import load_assets
from support import HOUSEHOLD, PARTS, contents, make_recipe, psnr

OBJECTS = [HOUSEHOLD / "mug.obj", {"path": PARTS / "nut.stl", "symmetry": [{"axis": "z", "order": 6}]}]


def crops_recipe(folder, per_object, **keys):
    usual = {
        "objects": OBJECTS,
        "renderer": {},
        "splits": {"train": 1},
        "output": {"image": "png", "crop": {"size": 96}},
    }
    return make_recipe(folder, layout={"kind": "single", "per_object": per_object}, **usual | keys)


@pytest.fixture(scope="module")
def crops(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crops")
    return posefall.generate(crops_recipe(folder, 120), folder / "out")


def first(dataset, count):
    return [crop for crop in dataset.frames() if crop.image_id < count]


def test_a_shard_is_a_webdataset_whose_labels_agree_with_its_pictures(crops):
    with tarfile.open(crops.root / "train/obj_000002_000000.tar") as tar:
        assert tar.getnames()[:4] == [f"000002_00000000{name}" for name in ("0.json", "0.mask.png", "0.png", "1.json")]
        label = json.load(tar.extractfile("000002_000000007.json"))
        mask = np.asarray(Image.open(io.BytesIO(tar.extractfile("000002_000000007.mask.png").read())))
    turn = rotation_from_angles(label["azimuth"], label["elevation"], label["inplane"])
    assert np.allclose(turn.ravel(), label["cam_R_m2c"], atol=1e-6)
    assert np.allclose(label["cam_t_m2c"][:2], 0, atol=1e-3)
    assert max(label["bbox"][2:]) == pytest.approx(96 / 1.2, abs=2)
    assert label["area"] == np.count_nonzero(mask)
    joint = np.zeros(18 * 36)
    np.put(joint, *zip(*label["elevation_azimuth_bins"], strict=True))
    assert joint.sum() == pytest.approx(1)
    assert np.allclose(joint.reshape(18, 36), np.roll(joint.reshape(18, 36), 6, axis=1), atol=1e-6)
    verdict = posefall.verify(crops.root)
    assert (verdict.problems, verdict.frames) == ([], 240)
    assert verdict.frames_on_edges > 0.9 * verdict.frames_with_edges > 100


def test_tiled_crops_match_an_on_axis_camera_that_renders_each_alone(crops, tmp_path):
    plain = posefall.generate(crops_recipe(tmp_path, 5, renderer={"samples": 48}), tmp_path / "plain")
    pairs = list(zip(first(crops, 5), plain.frames(), strict=True))
    assert all(tiled.mask_file == alone.mask_file and np.array_equal(tiled.K, alone.K) for tiled, alone in pairs)
    assert np.mean([psnr(tiled.rgb(), alone.rgb()) for tiled, alone in pairs]) > 32


def test_eevee_shows_the_same_object_over_the_same_background(crops, tmp_path):
    # The mug's print must be in the same place, though the light is another.
    recipe = crops_recipe(tmp_path, 6, objects=OBJECTS[:1], renderer={"engine": "eevee"})
    for crop, other in zip(posefall.generate(recipe, tmp_path / "out").frames(), first(crops, 6), strict=False):
        assert crop.mask_file == other.mask_file
        outside, inside = ~binary_dilation(crop.whole_mask(), iterations=3), binary_erosion(crop.whole_mask())
        assert np.array_equal(crop.rgb()[outside], other.rgb()[outside])
        ours, theirs = (one.rgb()[inside] / one.rgb()[inside].sum(axis=1, keepdims=True) for one in (crop, other))
        assert np.abs(ours - theirs).mean() < 0.05
        assert crop.rgb()[inside].mean() > 30


def planned_views(folder, **keys):
    recipe = crops_recipe(folder, 1, **keys)
    assets = load_assets(recipe)
    rounds = [range(k * CROPS_PER_ROUND, (k + 1) * CROPS_PER_ROUND) for k in range(4)]
    scenes = [scene for numbers in rounds for scene in crop_scenes(recipe, assets, 1, "train", numbers)]
    views = [(scene, view) for scene in scenes for view in scene.views]
    poses = np.array([invert(view.world_from_rig) @ view.world_from_bodies[0] for _, view in views])
    assert sorted(view.crop_number for _, view in views) == list(range(4 * CROPS_PER_ROUND))
    return views, angles_deg(view_from_model(poses, np.zeros(3)), scenes[0].bodies[0].model.up)


def test_viewpoints_cover_the_sphere_evenly_and_light_comes_from_all_round(tmp_path):
    views, angles = planned_views(tmp_path)
    shares = np.column_stack([angles[:, 0] / 360, (np.sin(np.radians(angles[:, 1])) + 1) / 2, angles[:, 2] / 360])
    counts, _ = np.histogramdd(shares, 3, [(0, 1)] * 3)
    assert 45 < counts.min() < counts.max() < 110
    lamps = np.array([view.world_from_rig[:3, :3].T @ scene.lighting.lamps[0].position_m for scene, view in views])
    sides, _ = np.histogram(np.arctan2(lamps[:, 1], lamps[:, 0]), 8)
    assert sides.min() > 0.7 * sides.mean()
    assert np.mean(lamps[:, 2] < 0) > 0.8


def test_ranges_are_taken_about_the_objects_up(tmp_path):
    sphere = {"azimuth": [10, 50], "elevation": [0, 30], "roll": [5, 20]}
    _, angles = planned_views(tmp_path, objects={"path": OBJECTS[0], "up": "y"}, camera={"sphere": sphere})
    assert np.allclose([angles.min(axis=0), angles.max(axis=0)], [[10, 0, 5], [50, 30, 20]], atol=0.5)


@pytest.mark.slow
def test_it_grows_into_the_same_files_and_never_shrinks(crops, tmp_path):
    posefall.generate(crops_recipe(tmp_path, 3), tmp_path / "out")
    posefall.generate(crops_recipe(tmp_path, 120), tmp_path / "out", workers=2)
    assert contents(tmp_path / "out") == contents(crops.root)
    with pytest.raises(InputError, match="120 crops of each object, and a dataset can only grow"):
        posefall.generate(crops_recipe(tmp_path, 3), tmp_path / "out")
    posefall.generate(crops_recipe(tmp_path, 1, objects=OBJECTS[:1]), tmp_path / "out", replace=True)
    assert [path.name for path in (tmp_path / "out/train").glob("*.tar")] == ["obj_000001_000000.tar"]


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("azimuth", lambda angle: angle + 1, "viewpoint angles"),
        ("cam_t_m2c", lambda t: [t[0] + 3, *t[1:]], "its mask differs"),
        ("bbox", lambda box: [box[0] + 1, *box[1:]], "its bbox"),
        (None, None, "should hold 120"),
    ],
)
def test_verify_finds_a_damaged_crop(crops, tmp_path, key, change, message):
    shard = shutil.copytree(crops.root, tmp_path / "out") / "train/obj_000001_000000.tar"
    with tarfile.open(crops.root / "train" / shard.name) as source, tarfile.open(shard, "w") as target:
        for entry in source.getmembers()[0 if key else 3 :]:
            content = source.extractfile(entry).read()
            if entry.name == "000001_000000000.json":
                label = json.loads(content)
                content = json.dumps(label | {key: change(label[key])}).encode()
                entry.size = len(content)
            target.addfile(entry, io.BytesIO(content))
    assert message in "\n".join(posefall.verify(tmp_path / "out").problems)


def test_crops_have_a_report_but_no_export(crops, tmp_path):
    assert "<b>240</b> crops" in posefall.write_report(crops, tmp_path / "report.html").read_text()
    with pytest.raises(InputError, match="holds no whole frames"):
        posefall.export(crops, "fat", tmp_path / "fat")
