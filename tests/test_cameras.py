import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree

from posefall import InputError
from posefall.geometry.poses import invert, transform
from posefall.plan.cameras import eyes
from support import make_recipe, plan

UPRIGHT = {"kind": "upright", "count": 3}
LOOKING_DOWN = [[1, 0, 0, 0.1], [0, -1, 0, 0], [0, 0, -1, 0.9], [0, 0, 0, 1]]


def rigs(folder, views, **camera):
    scene = plan(make_recipe(folder, views=views, layout=UPRIGHT, camera=camera))
    return np.array([view.world_from_rig for view in scene.views])


@pytest.mark.parametrize(
    ("sampling", "share_above_45"), [("random", 0.29), ("fibonacci", 0.29), ("angles", 0.5), ("grid", 0.5)]
)
def test_sampling_keeps_its_ranges_and_its_density(tmp_path, sampling, share_above_45):
    sphere = {"azimuth": [-120, 120], "elevation": [2, 88], "distance": [1, 2], "sampling": sampling, "aim": "origin"}
    poses = rigs(tmp_path, 600, sphere=sphere)
    distances = np.linalg.norm(poses[:, :3, 3], axis=1)
    x, y, z = (poses[:, :3, 3] / distances[:, None]).T
    azimuths, elevations = np.degrees(np.arctan2(x, -y)), np.degrees(np.arcsin(z))
    assert 1 <= distances.min() < 1.05 < 1.95 < distances.max() <= 2
    assert 110 < np.abs(azimuths).max() <= 120
    assert 2 <= elevations.min() <= elevations.max() <= 88
    assert np.mean(elevations > 45) == pytest.approx(share_above_45, abs=0.06)
    assert np.allclose(poses[:, :3, 2], -np.column_stack([x, y, z]))
    assert np.allclose(poses[:, 2, 0], 0)
    assert (poses[:, 2, 1] < 0).all()
    places = np.column_stack([azimuths, elevations])
    assert (KDTree(places).query(places, 2)[0][:, 1].min() > 1.5) == (sampling in ("fibonacci", "grid"))


def test_a_fixed_camera_stays_within_its_jitter(tmp_path):
    assert np.allclose(rigs(tmp_path, 2, pose={"world_from_camera": LOOKING_DOWN}), LOOKING_DOWN)
    moves = invert(np.array(LOOKING_DOWN)) @ rigs(
        tmp_path, 200, pose={"world_from_camera": LOOKING_DOWN, "jitter": {"position": 0.02, "angle": 3}}
    )
    angles = np.degrees(np.arccos((np.trace(moves[:, :3, :3], axis1=1, axis2=2) - 1) / 2))
    assert 0.015 < np.linalg.norm(moves[:, :3, 3], axis=1).max() <= 0.02
    assert 2.5 < angles.max() <= 3


def test_a_fixed_camera_in_opengls_convention_is_refused(tmp_path):
    with pytest.raises(InputError, match="looks away from the objects"):
        rigs(tmp_path, 1, pose={"world_from_camera": [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 1], [0, 0, 0, 1]]})


@pytest.mark.parametrize("number", range(3))
def test_no_camera_or_lamp_is_behind_a_wall_under_the_floor_or_in_an_object(tmp_path, number):
    sphere = {"elevation": {"choice": [0, 5, 90]}, "distance": {"log": [0.06, 4]}, "roll": [-180, 180]}
    camera = {"stereo": {"baseline": 0.2}, "sphere": sphere}
    recipe = make_recipe(tmp_path, views=150, layout=UPRIGHT, camera=camera, background={"size": 1, "height": 0.5})
    scene = plan(recipe, number)
    places = np.concatenate([eyes(recipe.camera, view.world_from_rig) for view in scene.views])
    low, high = scene.bodies[-1].mesh.bounds
    assert ((places > low) & (places < high)).all()
    assert all(np.abs(lamp.position_m[:2]).max() + lamp.radius_m < high[0] for lamp in scene.lighting.lamps)
    for body, pose in zip(scene.bodies[:3], scene.views[0].world_from_bodies, strict=False):
        hull = trimesh.convex.convex_hull(transform(pose, body.mesh.vertices))
        heights = places @ hull.face_normals.T - (hull.face_normals * hull.triangles_center).sum(axis=1)
        assert heights.max(axis=1).min() > 0.003


@pytest.mark.parametrize("length_m", [0.005, 1.0])
@pytest.mark.parametrize("fov", [20, 90])
def test_the_default_distance_frames_objects_of_any_size(tmp_path, length_m, fov):
    trimesh.creation.box(np.array([1, 0.6, 0.4]) * length_m).export(tmp_path / "a.stl")
    recipe = make_recipe(
        tmp_path, objects={"path": "a.stl", "unit": "m"}, views=10, layout={"count": 1}, camera={"fov": fov}
    )
    scene = plan(recipe)
    for view in scene.views:
        camera_from_model = invert(view.world_from_rig) @ view.world_from_bodies[0]
        pixels = recipe.camera.lens.project(transform(camera_from_model, scene.bodies[0].mesh.vertices))
        assert np.allclose(pixels.mean(axis=0), (480, 270), atol=60)
        assert 60 < np.ptp(pixels, axis=0).max() < 800
