"""Distortion, rigs, the sensor and the further labels, against OpenCV and against one another."""

import json
import tarfile

import cv2
import numpy as np
import pytest
import trimesh
from PIL import Image
from pycocotools.coco import COCO
from scipy.ndimage import binary_dilation, binary_erosion

import posefall
from posefall import InputError
from posefall.geometry.camera import Camera, pixel_rays
from posefall.geometry.distortion import Distortion
from posefall.geometry.poses import invert, random_rotation, rigid, rotation_about, transform
from posefall.labels.depth_sensor import sensed_depth_m
from posefall.labels.masks import label_view
from posefall.picture.sensor import as_sensed
from posefall.plan.randomness import SceneSeed
from posefall.recipe.sensor import DepthSensor, Sensor
from support import HOUSEHOLD, PARTS, make_recipe

LENSES = {
    "barrel": (150, Distortion("opencv", (-0.28, 0.09, 2e-3, -1e-3, -0.01))),
    "pincushion": (170, Distortion("opencv", (0.2, 0.05, 0, 0))),
    "rational": (120, Distortion("opencv", (0.6, -0.1, 1e-3, 5e-4, 0.02, 0.95, 0.03, 0.01))),
    "thin prism": (170, Distortion("opencv", (-0.1, 0, 0, 0, 0, 0, 0, 0, 0.01, -0.002, 0.005, 0.001))),
    "fisheye": (85, Distortion("fisheye", (-0.01, 0.04, -0.03, 0.005))),
}


def lens(name):
    focal, distortion = LENSES[name]
    return Camera(200, 150, focal, 1.02 * focal, 103.2, 71.6, distortion)


def opencv_projection(camera, points):
    project = cv2.fisheye.projectPoints if camera.distortion.model == "fisheye" else cv2.projectPoints
    return project(
        points.reshape(-1, 1, 3).astype(float),
        np.zeros(3),
        np.zeros(3),
        camera.K,
        np.array(camera.distortion.coefficients),
    )[0][:, 0]


@pytest.mark.parametrize("name", LENSES)
def test_each_pixels_ray_projects_back_onto_it_in_opencv(name):
    camera = lens(name)
    reached = camera.reaches(rays := camera.unproject(camera.pixel_grid()))
    assert reached.mean() > 0.95
    assert np.abs(opencv_projection(camera, rays[reached]) - camera.pixel_grid()[reached]).max() < 0.001
    assert np.abs(camera.project(rays) - camera.pixel_grid()).max() < 0.001


@pytest.mark.parametrize("name", LENSES)
@pytest.mark.parametrize("seed", range(4))
def test_labels_through_a_lens_are_where_each_ray_meets_a_box(name, seed):
    camera, rng, box = lens(name), np.random.default_rng(seed), trimesh.creation.box((0.5, 0.3, 0.9))
    pose = rigid(random_rotation(rng), (rng.uniform(-0.5, 0.5), rng.uniform(-0.3, 0.3), (0.55, 0.7, 0.9, 1.2)[seed]))
    labels = label_view(camera, [(np.array(box.vertices), np.array(box.faces, np.int32), pose)], 1)
    rays = camera.unproject(camera.pixel_grid())
    crossings = np.sort((box.bounds[:, None, None] - invert(pose)[:3, 3]) / (rays @ pose[:3, :3]), axis=0)
    enter, leave = crossings[0].max(axis=2), crossings[1].min(axis=2)
    expected = np.where((enter < leave) & (enter > 0) & camera.reaches(rays), enter, 0)
    assert np.count_nonzero(expected) > 500
    assert np.allclose(labels.depth_m, expected, atol=1e-5)
    assert labels.silhouettes[0].full_area_px >= np.count_nonzero(expected)


@pytest.mark.parametrize("name", ["barrel", "fisheye"])
def test_the_picture_is_bent_as_its_labels_are(tmp_path, name):
    camera = lens(name)
    Image.new("RGB", (8, 8)).save(tmp_path / "black.png")
    recipe = make_recipe(
        tmp_path,
        views=3,
        objects={"path": HOUSEHOLD / "tea_box.obj", "material": {"color": [1, 1, 1], "specular": 0}},
        layout={"kind": "scatter", "count": 1},
        background={"kind": "photo", "path": "black.png"},
        lights={"hdri": None, "lamps": None, "ambient": 0.4, "exposure": 0},
        camera={
            "size": [200, 150],
            "intrinsics": {key: getattr(camera, key) for key in ("fx", "fy", "cx", "cy")},
            "distortion": {"model": camera.distortion.model, "coefficients": camera.distortion.coefficients},
            "pose": {
                "world_from_camera": rigid(rotation_about((0.5, 1, 0), 20), (0, 0, -0.2)).tolist(),
                "jitter": {"angle": 8},
            },
        },
        renderer={},
        labels={"keypoints": True, "coordinates": True},
        output={"image": "png"},
    )
    dataset = posefall.generate(recipe, tmp_path / "out")
    assert posefall.verify(dataset.root).problems == []
    for frame in dataset.frames():
        entry = json.loads(frame.files.table("scene_camera").read_text())[str(frame.image_id)]
        assert "cam_K" not in entry
        assert frame.camera == camera
        mask, cover = (
            frame.visible_mask(0),
            ((frame.rgb()[..., 1] / 255 + 0.055) / 1.055) ** 2.4 * (frame.rgb()[..., 1] > 0),
        )
        centres = [np.average(camera.pixel_grid().reshape(-1, 2), axis=0, weights=one.ravel()) for one in (mask, cover)]
        assert np.abs(centres[0] - centres[1]).max() < 0.1
        pose = frame.instances[0].camera_from_model
        points = transform(pose, frame.label_map("coordinates")[mask] / 1000)
        assert np.abs(opencv_projection(camera, points) - np.argwhere(mask)[:, ::-1]).max() < 0.01
        rows = np.array(json.loads(frame.files.table("scene_gt_keypoints").read_text())[str(frame.image_id)][0])
        corners = transform(pose, np.array(dataset.models[1].info["keypoints"]) / 1000)
        assert np.abs(opencv_projection(camera, corners) - rows[:, :2])[rows[:, 2] > 0].max() < 0.01
    with pytest.raises(InputError, match="distortion, for which this format has no place"):
        posefall.export(dataset, "fat")
    with tarfile.open(next(posefall.export(dataset, "webdataset").rglob("*.tar"))) as shard:
        stored = json.load(shard.extractfile(next(name for name in shard.getnames() if name.endswith("camera.json"))))
    assert ("cam_model" in stored, "cam_K" in stored) == (True, False)


@pytest.fixture(scope="module")
def rich(tmp_path_factory):
    """A stereo pair and a third camera, with every further label."""
    folder = tmp_path_factory.mktemp("rich")
    third = {
        "name": "side",
        "fov": 70,
        "size": [120, 160],
        "rig_from_camera": rigid(rotation_about((0, 1, 0), -15), (0.1, 0, 0)).tolist(),
    }
    recipe = make_recipe(
        folder,
        objects=[
            {"path": HOUSEHOLD / "tea_box.obj", "count": 1},
            {"path": PARTS / "nut.stl", "count": 1, "material": "glass", "keypoints": [[0, 0, 0], [20, 0, 5]]},
        ],
        layout={"kind": "upright"},
        background="ground",
        camera={"size": [200, 150], "stereo": {"baseline": 0.03}, "rig": third, "sphere": {"elevation": 50}},
        sensor={"noise": 0.02, "depth": True},
        labels={"normals": True, "coordinates": True, "disparity": True, "keypoints": {"count": 12}},
    )
    return posefall.generate(recipe, folder / "out")


def test_a_rigs_cameras_each_have_their_own_files(rich):
    assert rich.cameras == ["", "right", "side"]
    first, side = (next(rich.frames(camera=name)) for name in ("", "side"))
    assert side.rgb().shape == (160, 120, 3)
    assert np.allclose((first.camera_from_world @ invert(side.camera_from_world))[:3, 3], [0.1, 0, 0])
    assert posefall.verify(rich.root).problems == []


def test_normals_coordinates_and_disparity_agree_with_depth(rich):
    for left, right in zip(rich.frames(camera=""), rich.frames(camera="right"), strict=True):
        normals, box = left.label_map("normals").astype(float), left.visible_mask(0)
        floor = ~box & ~left.visible_mask(1) & (left.depth_m() > 0)
        assert np.allclose(normals[floor], left.camera_from_world[:3, 2], atol=1e-3)
        assert ((normals * pixel_rays(left.camera)).sum(axis=2)[box] < 0).all()
        points = left.label_map("coordinates")
        assert not points[floor].any()
        assert np.allclose(
            transform(left.instances[0].camera_from_model, points[box] / 1000)[:, 2], left.depth_m()[box], atol=1e-4
        )
        there = right.camera.project(transform(right.instances[0].camera_from_model, points[box] / 1000))
        assert np.allclose(there[:, 0], np.nonzero(box)[1] - left.label_map("disparity")[box], atol=0.01)


def test_keypoints_say_which_are_hidden_and_reach_coco(rich):
    coco, frame = COCO(rich.root / "coco/train.json"), next(rich.frames())
    rows = np.array(json.loads(frame.files.table("scene_gt_keypoints").read_text())["0"][0])
    points = transform(frame.instances[0].camera_from_model, np.array(rich.models[1].info["keypoints"]) / 1000)
    assert rows[points[:, 2].argmin(), 2] == 2
    assert rows[points[:, 2].argmax(), 2] == 1
    own = np.reshape(rich.models[2].info["model_from_file"], (4, 4))
    assert np.allclose(rich.models[2].info["keypoints"], transform(own, np.array([[0, 0, 0], [20, 0, 5]])), atol=1e-4)
    assert np.allclose(
        np.reshape(coco.anns[1]["keypoints"], (12, 3))[rows[:, 2] > 0], (rows + np.array([0.5, 0.5, 0]))[rows[:, 2] > 0]
    )
    assert len(coco.cats[2]["keypoints"]) == 2


def test_sensor_depth_lies_beside_the_exact_one_and_misses_glass(rich):
    frame = next(rich.frames())
    sensed, exact, glass = frame.sensor_depth_m(), frame.depth_m(), frame.visible_mask(1)
    assert exact[glass].all()
    assert not sensed[glass].any()
    inner = binary_erosion(frame.visible_mask(0), iterations=3) & (sensed > 0)
    assert 0 < np.abs(sensed - exact)[inner].mean() < 0.001


def test_sensor_depth_gets_worse_with_distance_and_has_holes_where_real_ones_do():
    depth_m = np.full((100, 300), 1, np.float32)
    depth_m[:, 150:], facing = 2, np.ones(depth_m.shape)
    facing[:10] = 0.05

    def sensed(**keys):
        return sensed_depth_m(
            depth_m, facing, np.zeros(depth_m.shape, bool), DepthSensor(**keys), np.random.default_rng(0)
        )

    noisy = sensed(quantization=0)
    assert [noisy[10:, part].std() for part in (np.s_[:140], np.s_[160:])] == pytest.approx([0.0015, 0.006], rel=0.15)
    assert not noisy[:10].any()
    assert (noisy[10:, 149:151] == 0).mean() > 0.7
    assert noisy[10:, :145].all()
    steps = np.diff(np.unique(sensed(noise=0.01)[10:, 160:]))
    assert np.median(steps) == pytest.approx(0.008, rel=0.1)
    assert not sensed(range=[0, 1.5])[:, 150:].any()


def test_each_fault_of_a_colour_sensor_has_its_stated_size():
    grey = np.full((120, 160, 3), 124, np.uint8)  # 0.2 in linear light

    def linear(picture=grey, camera="", **keys):
        return ((as_sensed(picture, Sensor(**keys), SceneSeed(0, "train", 0), 0, camera) / 255 + 0.055) / 1.055) ** 2.4

    assert linear(noise=0.1).std() == pytest.approx(0.02, rel=0.05)
    assert not np.array_equal(linear(noise=0.1), linear(camera="right", noise=0.1))
    assert linear(vignetting=0.4)[0, 0, 0] / linear(vignetting=0.4)[60, 80, 0] == pytest.approx(0.6, abs=0.02)
    red, _, blue = linear(white_balance=1)[0, 0]
    assert red / blue == pytest.approx(2, rel=0.03)
    dot = np.zeros_like(grey)
    dot[58:63, 78:83] = 255
    assert linear(dot, blur=2)[binary_dilation(dot[..., 0] > 0, iterations=2)].min() > 0.05
    assert (
        np.abs(linear(dot, compression=10) - linear(dot)).max()
        > np.abs(linear(dot, compression=95) - linear(dot)).max()
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"labels": {"disparity": True}}, "needs a rectified stereo pair"),
        ({"camera": {"distortion": [0.1, 0, 0]}}, "must be 4 or 5 or 8 or 12 numbers"),
        (
            {"camera": {"distortion": [0.1, 0, 0, 0]}, "output": {"formats": "fat"}},
            "has no place for a lens's distortion",
        ),
        ({"camera": {"rig": {"name": "visib", "rig_from_camera": np.eye(4).tolist()}}}, "must be small letters"),
    ],
)
def test_what_does_not_go_together_is_refused(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        make_recipe(tmp_path, **keys)
