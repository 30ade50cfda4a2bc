from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import binary_dilation

from posefall.dataset.opening import stored_models
from posefall.fitting.icp import refined
from posefall.geometry.distortion import Distortion
from posefall.geometry.pnp import ransac_pose
from posefall.geometry.poses import random_rotation, rigid, rotation_about, transform
from posefall.metrics.pose_errors import Gauge
from still_lifes import CAMERA, DRUM, STAIRS, box, drawn, nudged, write_models

WALL = (box((-2000, -2000, 0), (2000, 2000, 10)), rigid(None, (0, 0, 0.95)))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    write_models(root := tmp_path_factory.mktemp("models"))
    return stored_models(root / "models")


def error_mm(model, estimated, true):
    return 1000 * Gauge(*model.geometry, model.diameter_m, model.symmetries).mssd_m(estimated, true)


def slanted(rng):
    """So that faces along all three axes are seen, without which depth leaves a pose free to slide."""
    rotation = rotation_about((0, 0, 1), rng.uniform(0, 360)) @ rotation_about((1, 0, 0), 130)
    return rigid(
        rotation @ rotation_about((0, 0, 1), rng.uniform(25, 65)), rng.uniform((-0.1, -0.1, 0.6), (0.1, 0.1, 0.8))
    )


def as_from_colour(true, rng):
    """Right to a few pixels, but turned by 25 degrees and a tenth too near or far."""
    guess = nudged(true, rng, 25, 0.005)
    return rigid(guess[:3, :3], guess[:3, 3] * rng.choice([0.9, 1.1]))


@pytest.mark.parametrize("seed", range(12))
def test_icp_recovers_a_pose_from_exact_depth(models, seed):
    rng, model = np.random.default_rng(seed), models[(STAIRS, DRUM)[seed % 2]]
    camera = CAMERA if seed < 8 else replace(CAMERA, distortion=Distortion("opencv", (-0.25, 0.08, 0.002, -0.001, 0)))
    depth_m = drawn(camera, [(model.obj_id, true := slanted(rng))], [WALL]).depth_m
    pose, agreement = refined(model, camera, depth_m, as_from_colour(true, rng))
    assert error_mm(model, pose, true) < (1.5 if camera.distortion else 0.7)
    assert agreement > 0.8


@pytest.mark.parametrize("seed", range(8))
def test_icp_keeps_to_the_object_behind_a_bar_under_noise_and_holes(models, seed):
    rng = np.random.default_rng(seed)
    true = slanted(rng)
    labels = drawn(
        CAMERA, [(STAIRS, true)], [WALL, (box((-14, -300, -5), (14, 300, 5)), rigid(None, true[:3, 3] * 0.85))]
    )
    depth_m = (labels.depth_m + rng.normal(0, 0.001, labels.depth_m.shape)) * (rng.random(labels.depth_m.shape) > 0.1)
    mask = labels.owners == 0 if seed % 2 else None
    assert (
        error_mm(models[STAIRS], refined(models[STAIRS], CAMERA, depth_m, as_from_colour(true, rng), mask)[0], true) < 2
    )


def test_icp_leaves_an_object_that_gives_no_readings_as_it_is(models):
    labels = drawn(CAMERA, [(STAIRS, true := slanted(np.random.default_rng(0)))], [WALL])
    for mask in (None, binary_dilation(labels.owners == 0, iterations=3)):
        assert refined(models[STAIRS], CAMERA, labels.depth_m * (labels.owners < 0), true, mask).agreement is None


def test_icp_refutes_a_pose_in_empty_space_and_leaves_one_that_it_cannot_see(models):
    near, wall_m = rigid(None, (0, 0, 0.5)), drawn(CAMERA, [], [WALL]).depth_m
    assert refined(models[STAIRS], CAMERA, wall_m, near).agreement == 0
    for pose, depth_m in ((near, 0 * wall_m), (rigid(None, (3, 0, 0.5)), wall_m), (rigid(None, (0, 0, -0.5)), wall_m)):
        fit = refined(models[STAIRS], CAMERA, depth_m, pose)
        assert (fit.agreement, fit.camera_from_model is pose) == (None, True)


@pytest.mark.parametrize("seed", range(20))
def test_ransac_recovers_a_pose_when_half_of_the_pairs_are_wrong(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(0, 0.04, (200, 3)) * (1, 1, seed % 4 > 0)  # some are flat
    true = rigid(random_rotation(rng), rng.uniform((-0.3, -0.3, 0.3), (0.3, 0.3, 1)))
    rays = transform(true, points) / transform(true, points)[:, 2:]
    points[:100] = rng.normal(0, 0.04, (100, 3))
    pose, fit = ransac_pose(points, rays, 0.003)
    assert np.abs(pose - true).max() < 2e-3
    assert 0.45 < fit < 0.55
