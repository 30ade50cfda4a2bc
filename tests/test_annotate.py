import json
import shutil

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import posefall
from posefall import InputError
from posefall.dataset.annotations import nominal_camera, pose_entries
from posefall.dataset.storage import write_png
from posefall.geometry.poses import invert, look_at, rigid, rotation_about
from posefall.labels.depth_sensor import sensed_depth_m
from posefall.recipe.sensor import DepthSensor
from still_lifes import BLOCK, CAMERA, SHAPES, STAIRS, box, nudged, write_scene
from support import cli, contents

SMALL = CAMERA.resized(320, 240)
PLACED = [
    (STAIRS, rigid(rotation_about((0, 0, 1), 20), (-0.06, 0, 0.035))),
    (BLOCK, rigid(rotation_about((0, 0, 1), -50), (0.07, 0.03, 0.02))),
]
SCENERY = [box((-900, -900, -10), (900, 900, 0)), box((-20, -130, 0), (20, -100, 70))]
# With a jump, as where a recorder has dropped frames.
AZIMUTHS_DEG = [0, 3, 6, 10, 14, 44, 47, 50]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    rng, frames = np.random.default_rng(0), []
    for azimuth in AZIMUTHS_DEG:
        eye = rotation_about((0, 0, 1), azimuth) @ (0, -0.42, 0.36)
        camera_from_world = invert(look_at(eye, rng.normal(0, 0.005, 3), rng.normal(), azimuth))
        frames.append(
            ([(key, camera_from_world @ pose) for key, pose in PLACED], [(one, camera_from_world) for one in SCENERY])
        )

    def sensor(depth_m):
        return sensed_depth_m(depth_m, np.ones_like(depth_m), np.zeros(depth_m.shape, bool), DepthSensor(), rng)

    dataset = write_scene(tmp_path_factory.mktemp("video"), frames, SMALL, sensor)
    rough = [{"obj_id": key, **pose_entries(nudged(pose, rng, 10, 0.02), "m2c")} for key, pose in frames[0][0]]
    (dataset.root / "rough.json").write_text(json.dumps(rough))
    return dataset


def assert_close(ours, video):
    truths = {frame.image_id: frame for frame in video.frames()}
    for frame in ours:
        for one, true in zip(frame.instances, truths[frame.image_id].instances, strict=True):
            error = invert(true.camera_from_model) @ one.camera_from_model
            assert np.linalg.norm(error[:3, 3]) < 0.003
            assert Rotation.from_matrix(error[:3, :3]).magnitude() < np.radians(2)


def test_from_2_cm_and_10_degrees_off_every_frame_ends_within_3_mm_and_2_degrees(video, tmp_path):
    result = cli("annotate", video.root / "test/000002", "--poses", video.root / "rough.json", "--out", tmp_path)
    assert (result.returncode, result.stdout.strip()) == (0, str(tmp_path / "test/000000")), result.stderr
    frames = list(posefall.open_dataset(tmp_path).frames())
    assert len(frames) == len(AZIMUTHS_DEG)
    assert_close(frames, video)
    for frame, true in zip(frames, video.frames(), strict=True):
        assert np.array_equal(frame.depth_m(), true.depth_m())
        assert np.allclose(
            frame.camera_from_world @ frames[0].instances[0].camera_from_model, frame.instances[0].camera_from_model
        )
        assert np.mean(frame.whole_mask(0) != true.whole_mask(0)) < 1e-3
    assert len(json.loads((tmp_path / "test_targets_bop19.json").read_text())) == 2 * len(frames)


def test_a_recorders_folders_are_added_to_a_dataset_without_the_frames_that_do_not_fit(video, tmp_path):
    out, recording = shutil.copytree(video.root, tmp_path / "out"), tmp_path / "my video"
    before = contents(out)
    for kind in ("color", "depth"):
        (recording / kind).mkdir(parents=True)
    for frame in video.frames():
        shutil.copy(frame.rgb_path, recording / f"color/color_{frame.image_id}.png")
        # A hand covers the lens, and then the scene is gone.
        depth_m = {2: 0 * frame.depth_m(), 3: 0 * frame.depth_m() + 2}.get(frame.image_id, frame.depth_m())
        np.save(recording / f"depth/depth_{frame.image_id}.npy", np.where(depth_m, depth_m, np.nan))
    (tmp_path / "camera.json").write_text(json.dumps(nominal_camera(SMALL)))
    options = {"models": out, "calibration": tmp_path / "camera.json", "depth_scale": 1000}
    done = posefall.annotate(recording, out / "rough.json", out, **options)
    assert (done.scene.name, [one.name for one in done.left_out]) == ("000003", ["color_2.png", "color_3.png"])
    assert_close(posefall.open_dataset(out).read_chunk("test", done.scene), video)
    assert {name for name, digest in before.items() if contents(out)[name] != digest} == {"test_targets_bop19.json"}
    assert {one["scene_id"] for one in json.loads((out / "test_targets_bop19.json").read_text())} == {2, 3}


def test_a_plate_that_does_not_stand_out_of_its_table_is_refused(tmp_path, monkeypatch):
    monkeypatch.setitem(SHAPES, STAIRS, (box((-40, -25, -1), (40, 25, 1)), [], (0, 0, 0)))
    camera_from_world = invert(look_at(np.array([0, -0.5, 0.5]), np.zeros(3), 0, 0))
    pose = camera_from_world @ rigid(None, (0, 0, 0.001))
    write_scene(tmp_path, [([(STAIRS, pose)], [(SCENERY[0], camera_from_world)])] * 2, SMALL)
    (tmp_path / "rough.json").write_text(json.dumps({"obj_id": STAIRS, **pose_entries(pose, "m2c")}))
    with pytest.raises(InputError, match="too flat"):
        posefall.annotate(tmp_path, tmp_path / "rough.json", tmp_path / "out")


def test_mistakes_are_named_and_nothing_is_written(video, tmp_path):
    first, second = json.loads((video.root / "rough.json").read_text())
    (tmp_path / "mine").mkdir()
    write_png(tmp_path / "mine/a.png", np.zeros((2, 2), np.uint8))
    for poses, options, message in [
        ([first, second | {"cam_t_m2c": [-150, -100, 450]}], {}, "object 10 at or near pose 2"),
        ([first], {"depth_scale": 1}, "models do not fit"),
        ([first | {"cam_t_m2c": [0, 0, 0.5]}], {}, "is in mm"),
        ([first | {"obj_id": 4}], {}, "of object 4"),
        ([{"obj_id": 1}], {}, "each pose needs"),
        ([first], {"out": tmp_path / "mine"}, "holds something other"),
        ([first], {"out": video.root, "scene": 2}, "already has a scene 2"),
    ]:
        (tmp_path / "poses.json").write_text(json.dumps(poses))
        with pytest.raises(InputError, match=message):
            posefall.annotate(video.root, tmp_path / "poses.json", **{"out": tmp_path / "out"} | options)
    assert not list(tmp_path.glob("out/[!.]*"))
