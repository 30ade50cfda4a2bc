"""Concave shapes: bins, bowls and a mug's handle."""

import numpy as np
import pytest
import trimesh

import posefall
from contacts import measure
from posefall import InputError, bundle
from posefall.blender.physics import BulletPhysics
from posefall.geometry.poses import rigid, rotation_about, transform
from posefall.models.shapes import lathe
from posefall.runner.gathering import load_assets
from support import HOUSEHOLD, PARTS, make_recipe, plan


def parts_of(scene):
    placed = zip(scene.bodies, scene.views[0].world_from_bodies, strict=True)
    return [transform(pose, body.mesh.vertices) for body, pose in placed if body.obj_id]


def test_a_hundred_parts_settle_inside_the_bin_and_none_sinks_in():
    scene = plan(posefall.load_recipe(bundle.RECIPES / "bin_picking.yaml", ["layout.count=100"]), 3)
    points = np.concatenate(parts_of(scene))
    assert len(parts_of(scene)) == 100
    assert len({body.obj_id for body in scene.bodies} - {None}) == 1
    assert (np.abs(points[:, :2]) < (0.201, 0.151)).all()
    assert points[:, 2].min() == pytest.approx(0.006, abs=0.001)
    assert measure(scene)[0] < 0.001


def test_a_mix_with_counts_falls_into_a_round_bin_from_a_file_that_has_y_up(tmp_path):
    tub = lathe(np.array([(0, 0), (120, 0), (150, 120), (145, 120), (116, 8), (0, 8)]), 40)
    trimesh.Trimesh(**trimesh.triangles.to_kwargs(tub @ rotation_about((1, 0, 0), -90).T + 500)).export(
        tmp_path / "tub.stl"
    )
    objects = [{"path": PARTS / "nut.stl", "count": 8}, {"path": PARTS / "bracket.stl", "count": 4}]
    scene = plan(make_recipe(tmp_path, objects=objects, layout={"container": {"path": "tub.stl", "up": "y"}}))
    assert sorted(body.obj_id for body in scene.bodies if body.obj_id) == [1] * 8 + [2] * 4
    points = np.concatenate(parts_of(scene))
    assert points[:, 2].min() == pytest.approx(0.008, abs=0.001)
    assert (np.hypot(points[:, 0], points[:, 1]) < 0.117 + (points[:, 2] - 0.008) * 29 / 112).all()
    assert all(view.world_from_rig[2, 3] > 0.12 for view in scene.views)


@pytest.mark.parametrize(
    ("container", "message"), [("lid.stl", "is not open at the top"), ({"size": [0.03, 0.03, 0.1]}, "too small for")]
)
def test_a_container_that_cannot_hold_them_is_refused(tmp_path, container, message):
    trimesh.creation.box((300, 300, 100)).export(tmp_path / "lid.stl")
    with pytest.raises(InputError, match=f"layout.container: .*{message}"):
        load_assets(make_recipe(tmp_path, layout={"container": container}))


def model(folder, name):
    return load_assets(make_recipe(folder, objects=HOUSEHOLD / name)).catalogue.items[0].model


def test_a_mug_hangs_by_its_handle(tmp_path):
    mug = model(tmp_path, "mug.obj")
    # Its handle is on +x, and a peg along y passes through it, well above the floor.
    peg = trimesh.creation.cylinder(0.003, 0.3).apply_transform(rigid(rotation_about((1, 0, 0), 90), (0, 0, 0.3)))
    start = rigid(rotation_about((0, 1, 0), -90), (0, 0, 0.3)) @ rigid(translation=(0.02 - mug.bounds_m[1, 0], 0, 0))
    trajectory = BulletPhysics().fall([mug], start[None], 1, 3, peg.triangles)
    assert 0.2 < trajectory[-1, 0, 2, 3] < 0.29


def test_bowls_nest(tmp_path):
    bowl = model(tmp_path, "bowl.obj")
    start = np.array([rigid(translation=(0.004 * k, 0, 0.03 + 0.07 * k)) for k in range(3)])
    heights_m = BulletPhysics().settle([bowl] * 3, start, None)[-1, :, 2, 3]
    assert (np.diff(heights_m) < 0.45 * bowl.size_m[2]).all()
