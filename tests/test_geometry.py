import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist

from posefall.dataset.annotations import viewpoint_entry
from posefall.geometry.camera import Camera
from posefall.geometry.convex import distance, small_hull
from posefall.geometry.poses import (
    AXES,
    invert,
    look_at,
    random_rotation,
    rigid,
    rotation_about,
    rotation_onto_z,
    transform,
)
from posefall.geometry.sphere import direction, grid_lattice
from posefall.geometry.symmetry import from_axes
from posefall.geometry.viewpoint import angles_deg, rotation_from_angles, soft_bins, view_from_model
from posefall.models.model import diameter
from posefall.recipe.labels import ViewpointSpec

seeds = pytest.mark.parametrize("seed", range(12))


@seeds
def test_projection_inverts_and_survives_resizing(seed):
    rng = np.random.default_rng(seed)
    camera = Camera(640, 480, *rng.uniform(200, 900, 4))
    pixels, depths = rng.uniform(0, 480, (20, 2)), rng.uniform(0.1, 5, 20)
    points = camera.unproject(pixels, depths)
    assert np.allclose(points[:, 2], depths)
    assert np.allclose(camera.project(points), pixels)
    assert np.allclose(camera.resized(320, 120).project(points) + 0.5, (pixels + 0.5) * (0.5, 0.25))


def test_field_of_view_gives_the_focal_length_of_falling_things():
    camera = Camera.from_fov(960, 540, 64)
    assert (round(camera.fx, 2), camera.cx, camera.cy) == (768.16, 479.5, 269.5)


@seeds
def test_rotation_onto_z_is_the_shortest(seed):
    towards = np.random.default_rng(seed).normal(size=3)
    towards /= np.linalg.norm(towards)
    rotation = rotation_onto_z(towards)
    assert np.allclose(rotation @ towards, AXES["z"])
    assert np.isclose((np.trace(rotation) - 1) / 2, towards[2])


@seeds
def test_a_camera_on_the_sphere_has_the_viewpoint_it_was_given(seed):
    azimuth, elevation, roll = np.random.default_rng(seed).uniform((0, -89, 0), (360, 89, 360))
    camera_from_world = invert(look_at(2 * direction(azimuth, elevation), np.zeros(3), roll, azimuth))
    assert np.allclose(angles_deg(view_from_model(camera_from_world, np.zeros(3))), (azimuth, elevation, roll))


def test_signs_are_those_of_pascal3d():
    assert np.allclose(direction(0, 0), (0, -1, 0))
    assert np.allclose(direction(90, 0), (1, 0, 0))
    # Seen from the front, up is up in the picture; a positive in-plane angle tips it to the left.
    assert np.allclose(rotation_from_angles(0, 0, 0) @ AXES["z"], (0, -1, 0))
    assert np.allclose(rotation_from_angles(0, 0, 90) @ AXES["z"], (-1, 0, 0))
    # glTF's front is +z and its up is +y.
    assert np.allclose(angles_deg(np.diag([1.0, -1, -1]), up="y"), 0)


@pytest.mark.parametrize("up", AXES)
@pytest.mark.parametrize("elevation", [-90, -31, 0, 89.99, 90])
def test_angles_give_back_the_rotation_even_at_the_poles(up, elevation):
    rotation = rotation_from_angles(200, elevation, 75, up)
    assert np.allclose(rotation_from_angles(*angles_deg(rotation, up), up), rotation)


@seeds
def test_viewpoint_does_not_depend_on_the_place_in_the_picture(seed):
    rng = np.random.default_rng(seed)
    centre, rotation = rng.normal(size=3) * 0.1, random_rotation(rng)
    on_axis = rigid(rotation, (0, 0, 1) - rotation @ centre)
    aside = rigid(rotation_about((*rng.normal(size=2), 0), 25)) @ on_axis
    assert np.allclose(view_from_model(aside, centre), rotation)


@pytest.mark.parametrize("angles", [(82.3, 31, 200.1), (0, 12, 0), (360 - 1e-9, -40, 360 - 1e-9)])
def test_a_stored_viewpoint_is_blind_to_the_last_digits_of_arithmetic(angles):
    pose, plain = rigid(rotation_from_angles(*angles), (0, 0, 1)), from_axes([], np.zeros(3))
    one, *others = (
        viewpoint_entry(pose + noise, np.zeros(3), "z", plain, ViewpointSpec())
        for noise in np.random.default_rng(0).normal(0, 1e-15, (20, 4, 4))
    )
    assert all(other == one for other in others)
    assert [one["azimuth"], one["elevation"], one["inplane"]] == np.fmod(np.round(angles, 1), 360).tolist()


def test_soft_bins_are_gaussians_that_wrap_and_are_cut_off():
    joint, inplane = soft_bins(np.array([2.0, 88.0, 359.0]), 10, 7)
    assert (len(joint), len(inplane)) == (18 * 36, 36)
    assert np.allclose([joint.sum(), inplane.sum()], 1)
    assert joint.argmax() == 17 * 36
    assert np.isclose(joint[17 * 36 + 35] / joint.max(), np.exp((3**2 - 7**2) / (2 * 7**2)))
    assert np.isclose(inplane[0] / inplane[35], np.exp((4**2 - 6**2) / (2 * 7**2)))
    assert not joint[: 14 * 36].any()


@seeds
def test_views_that_look_the_same_share_their_soft_bins(seed):
    rng = np.random.default_rng(seed)
    spool = from_axes([(np.array(AXES["z"]), None), (np.array(AXES["x"]), 2)], np.zeros(3))
    view = random_rotation(rng)
    twin = view @ rotation_about(AXES["z"], rng.uniform(0, 360)) @ rotation_about(AXES["x"], 180)
    labels = [soft_bins(angles_deg(rotation @ spool.rotations), 10, 7) for rotation in (view, twin)]
    assert np.allclose(np.concatenate(labels[0]), np.concatenate(labels[1]), atol=1e-5)


def test_axes_close_into_their_group_about_the_centre():
    centre = np.array([1.0, 2, 3])
    cube = from_axes([(np.array(AXES["z"]), 4), (np.array(AXES["x"]), 4)], centre)
    assert len(cube.discrete) == 23
    assert all(np.allclose(transform(motion, centre), centre) for motion in cube.discrete)
    with pytest.raises(ValueError, match="symmetry group"):
        from_axes([(np.array(AXES["z"]), 5), (np.array(AXES["x"]), 7)], centre)


@seeds
def test_convex_distance_equals_a_general_solvers(seed):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(9, 3)), rng.normal(size=(3 + seed, 3)) + rng.normal(size=3) * 2.5
    sums = [{"type": "eq", "fun": lambda w: [w[:9].sum() - 1, w[9:].sum() - 1]}]
    start = np.concatenate([np.full(len(points), 1 / len(points)) for points in (a, b)])
    best = minimize(
        lambda w: np.square(w[:9] @ a - w[9:] @ b).sum(),
        start,
        bounds=[(0, 1)] * len(start),
        constraints=sums,
        tol=1e-12,
    )
    assert distance(a, b) == pytest.approx(best.fun**0.5, abs=1e-4)


def test_convex_distance_between_parallel_faces():
    cube = np.array(np.meshgrid([0, 1.0], [0, 1.0], [0, 1.0])).reshape(3, -1).T
    assert distance(cube, cube + np.array([0.2, 0, 1.25])) == pytest.approx(0.25)
    assert distance(cube, cube + np.array([0.2, 0, 0.99])) == 0


@seeds
def test_small_hull_keeps_its_tolerance_and_diameter_is_exact(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(2000, 3))
    points *= rng.uniform(0.2, 1, 3) / np.linalg.norm(points, axis=1, keepdims=True)
    corners = small_hull(points, 0.02)
    planes = ConvexHull(corners).equations
    assert (points @ planes[:, :3].T + planes[:, 3]).max() <= 0.02
    assert len(corners) < 350
    assert diameter(points) == pytest.approx(pdist(points).max())


@pytest.mark.parametrize("count", [1, 2, 7, 24, 25])
@pytest.mark.parametrize("patch", [(360, 75), (0, 75), (360, 0), (0, 0)])
def test_grid_has_as_many_distinct_points_as_asked(count, patch):
    assert len(np.unique(grid_lattice(count, *patch), axis=0)) == count
