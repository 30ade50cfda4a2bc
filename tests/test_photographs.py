"""Objects over photographs: clean edges, covered objects, and replayed poses."""

import json
import shutil

import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.ndimage import binary_dilation, binary_erosion

import posefall
from posefall import InputError
from posefall.geometry.camera import Camera
from posefall.picture.backdrops import backdrop_pixels
from posefall.plan.covering import can_be_covered, patches
from posefall.plan.scene import Backdrop, Photo
from posefall.runner.gathering import load_assets
from support import HOUSEHOLD, make_recipe


@pytest.mark.parametrize(
    ("engine", "layout"),
    [("cycles", {"kind": "scatter"}), ("eevee", {"kind": "scatter"}), ("cycles", {"kind": "single", "per_object": 3})],
)
def test_an_object_as_bright_as_its_background_has_no_outline(tmp_path, engine, layout):
    """A ball of albedo 0.5 in an even light of 0.8 comes out at 0.4, which is 170 in sRGB."""
    trimesh.creation.icosphere(3, 0.05).export(tmp_path / "ball.stl")
    Image.new("RGB", (64, 64), (170, 170, 170)).save(tmp_path / "grey.png")
    recipe = make_recipe(
        tmp_path,
        objects={"path": "ball.stl", "count": 1, "material": {"color": {"grey": 0.7354}, "specular": 0}},
        layout=layout,
        background={"kind": "photo", "path": "grey.png"},
        lights={"hdri": None, "lamps": None, "ambient": 0.8, "exposure": 0},
        renderer={"engine": engine},
        output={"image": "png"},
    )
    for frame in posefall.generate(recipe, tmp_path / "out").frames():
        mask = frame.visible_mask(0)
        rim = np.abs(frame.rgb().astype(int) - 170)[binary_dilation(mask) & ~binary_erosion(mask)]
        assert len(rim) > 200
        assert rim.mean() < 1.5
        assert np.quantile(rim, 0.98) <= 3


@pytest.fixture
def real(dataset, tmp_path):
    """As a published dataset: no manifest or masks, ids with gaps, a K for each image, and rounded rotations."""
    scene = tmp_path / "real/test_camera/000007"
    shutil.copytree(dataset.root / "models", tmp_path / "real/models")
    (scene / "rgb").mkdir(parents=True)
    cameras, poses = {}, {}
    for image_id, frame in zip((3, 40, 41), dataset.frames("train", ""), strict=False):
        Image.fromarray(frame.rgb()[image_id % 7 :][:250]).save(scene / f"rgb/{image_id:06d}.png")
        cameras[image_id] = {"cam_K": (frame.K - np.outer([0, image_id % 7, 0], [0, 0, 1])).ravel().tolist()}
        poses[image_id] = [
            {
                "obj_id": one.obj_id,
                "cam_R_m2c": one.camera_from_model[:3, :3].round(5).ravel().tolist(),
                "cam_t_m2c": (one.camera_from_model[:3, 3] * 1000).tolist(),
            }
            for one in frame.instances
        ]
    (scene / "scene_camera.json").write_text(json.dumps(cameras))
    (scene / "scene_gt.json").write_text(json.dumps(poses))
    return tmp_path / "real"


def replay_recipe(folder, real, objects=None, **layout):
    (folder / "recipe.yaml").write_text(
        json.dumps(
            {"layout": {"kind": "replay", "dataset": real, **layout}, "output": {"image": "png"}}
            | ({"objects": objects} if objects else {}),
            default=str,
        )
    )
    return posefall.load_recipe(folder / "recipe.yaml")


def test_a_replay_is_a_twin_with_the_models_drawn_on_the_real_objects(dataset, real, tmp_path):
    twin = posefall.generate(replay_recipe(tmp_path, real), tmp_path / "twin")
    assert posefall.verify(twin.root).problems == []
    for ours, theirs, source in zip(
        twin.frames("test"), posefall.open_dataset(real).frames(), dataset.frames("train", ""), strict=False
    ):
        assert (ours.files.chunk.name, ours.image_id) == ("000007", theirs.image_id)
        assert np.array_equal(ours.K, theirs.K)
        drawn = np.zeros((250, 200), bool)
        for index, (one, other) in enumerate(zip(ours.instances, theirs.instances, strict=True)):
            assert one.obj_id == other.obj_id
            assert np.allclose(one.camera_from_model, other.camera_from_model, atol=2e-5)
            assert (ours.whole_mask(index) != source.whole_mask(index)[ours.image_id % 7 :][:250]).sum() < 5
            drawn |= ours.whole_mask(index)
        changed = (ours.rgb() != theirs.rgb()).any(axis=2)
        assert changed[drawn].mean() > 0.95
        assert not changed[~binary_dilation(drawn, np.ones((5, 5)))].any()
    assert ours.image_id == 41


def test_a_replay_of_some_objects_in_another_frame_still_sits_on_them(real, tmp_path):
    moved = {"path": real, "ids": [1], "origin": {"rotate": [90, 0, 30], "translate": [0.1, 0, 0]}}
    assets = load_assets(replay_recipe(tmp_path, real, moved, images=[3, 41]))
    theirs = posefall.open_dataset(real)
    assert list(assets.replayed[7]) == [3, 41]
    view, frame = next(
        (assets.replayed[7][f.image_id], f)
        for f in theirs.frames()
        if f.image_id in (3, 41) and assets.replayed[7][f.image_id].obj_ids
    )
    true_pose = next(one.camera_from_model for one in frame.instances if one.obj_id == 1)
    ours = trimesh.transform_points(assets.catalogue.items[0].model.mesh.vertices, view.camera_from_models[0])
    true = trimesh.transform_points(theirs.models[1].geometry[0], true_pose)
    assert set(view.obj_ids) == {1}
    assert np.allclose([ours.min(axis=0), ours.max(axis=0)], [true.min(axis=0), true.max(axis=0)], atol=1e-5)


@pytest.mark.parametrize(
    ("objects", "layout", "message"),
    [
        (None, {"split": "train"}, "layout.split: .*has no split `train`"),
        (None, {"scenes": [2]}, r"layout.scenes: the split has no scene 2; it has \[7\]"),
        (None, {"images": [4]}, "layout.images: no chosen scene has an image 4"),
        ({"path": HOUSEHOLD / "bottle.obj", "id": 1}, {}, "mm off that of the dataset's object 1"),
        ({"path": HOUSEHOLD / "bottle.obj", "id": 77}, {}, "objects: none of them has an id"),
    ],
)
def test_a_replay_that_cannot_be_right_is_refused(real, tmp_path, objects, layout, message):
    with pytest.raises(InputError, match=message):
        load_assets(replay_recipe(tmp_path, real, objects, **layout))


def test_no_pixel_of_an_annotated_object_is_left_in_a_background(dataset, real, tmp_path):
    for frame, source in zip(posefall.open_dataset(real).frames(), dataset.frames("train", ""), strict=False):
        marked = np.minimum(frame.rgb(), 250)
        for index in range(len(source.instances)):
            marked[source.whole_mask(index)[frame.image_id % 7 :][:250]] = 255
        Image.fromarray(marked).save(frame.rgb_path)
    recipe = make_recipe(tmp_path, background={"kind": "photo", "dataset": real, "scenes": [7]})
    (photos,) = load_assets(recipe).photos
    camera = Camera.from_fov(200, 250, 60)
    assert photos
    for photo in photos:
        one, other = (backdrop_pixels(Backdrop(photo, patch_seed=seed), camera) for seed in (1, 2))
        assert backdrop_pixels(Backdrop(Photo(photo.path)), camera).max() == 255
        assert one.max() <= 250
        assert not np.array_equal(one, other)
    (real / "test_camera/000007/scene_gt.json").unlink()
    with pytest.raises(InputError, match=r"background.dataset: .*has no poses"):
        load_assets(recipe)


@pytest.mark.parametrize("seed", range(30))
def test_patches_cover_every_box_and_come_from_none(tmp_path, seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(64, 500, 2).tolist()
    corners = np.sort(rng.uniform(-0.2, 1.2, (rng.integers(1, 7), 2, 2)).clip(0, 1), axis=1)
    photo = Photo(tmp_path, tuple(tuple(box.ravel()) for box in corners if np.ptp(box, axis=0).all()))
    y, x = (np.arange(height)[:, None] + 0.5) / height, (np.arange(width) + 0.5) / width
    objects = np.zeros((height, width), bool)
    for left, top, right, bottom in photo.covered:
        objects |= (x > left) & (x < right) & (y > top) & (y < bottom)
    if not can_be_covered(photo):
        assert objects.mean() > 0.8
        return
    for target, source in patches(photo, objects.shape, rng):
        objects[target] = objects[source]
    assert not objects.any()
