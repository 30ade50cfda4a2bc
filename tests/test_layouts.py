from dataclasses import replace

import numpy as np
import pytest
import trimesh

from contacts import measure
from posefall import RunError
from posefall.blender.physics import BulletPhysics
from posefall.geometry.poses import rigid, transform
from posefall.plan.compose import compose_scene
from posefall.plan.resting import NotAtRest, in_contact
from posefall.runner.gathering import load_assets
from support import HOUSEHOLD, PARTS, make_recipe, plan


def labelled_poses(scene, view=0):
    return scene.views[view].world_from_bodies[[body.obj_id is not None for body in scene.bodies]]


@pytest.mark.parametrize("number", range(3))
def test_a_settled_pile_neither_floats_nor_sinks(tmp_path, number):
    layout = {"count": "all", "spawn": {"radius": 0.06}}
    scene = plan(make_recipe(tmp_path, objects=[HOUSEHOLD, PARTS], layout=layout, distractors={"count": 3}), number)
    deepest_m, gaps_m = measure(scene)
    assert len(gaps_m) == 15
    assert deepest_m < 0.001
    assert gaps_m.max() < 0.0015


def test_the_contact_measure_itself_notices_sinking(tmp_path):
    scene = plan(make_recipe(tmp_path, objects=[HOUSEHOLD / "tea_box.obj"], layout={"count": 2, "kind": "upright"}))
    poses = np.array([rigid(translation=(0, 0, 0.035)), rigid(translation=(0.01, 0.01, 0.102)), rigid(), rigid()])
    assert measure(replace(scene, views=[replace(scene.views[0], world_from_bodies=poses)]))[0] == pytest.approx(
        0.003, abs=1e-4
    )


@pytest.mark.parametrize("extents_m", [(0.002, 0.002, 0.005), (1.0, 0.6, 0.02)])
def test_tiny_and_large_objects_come_to_lie_flat(tmp_path, extents_m):
    trimesh.creation.box(extents_m).export(tmp_path / "a.stl")
    scene = plan(make_recipe(tmp_path, objects={"path": "a.stl", "unit": "m"}, layout={"count": 1}))
    heights_m = transform(labelled_poses(scene)[0], scene.bodies[0].mesh.vertices)[:, 2]
    assert np.allclose([heights_m.min(), heights_m.max()], [0, min(extents_m)], atol=min(0.001, min(extents_m) / 20))


@pytest.mark.parametrize("kind", ["upright", "scatter"])
def test_objects_that_do_not_fit_still_start_apart(tmp_path, kind):
    layout = {"kind": kind, "count": 12, "spawn": {"radius": 0.02, "height": 0.02}}
    scene = plan(make_recipe(tmp_path, objects=[HOUSEHOLD], layout=layout))
    poses = labelled_poses(scene)
    deepest_m, gaps_m = measure(scene)
    assert deepest_m < 1e-9
    if kind == "upright":
        assert np.allclose(poses[:, 2, 2], 1)
        assert np.allclose(gaps_m, 0, atol=1e-9)
    else:
        assert np.linalg.norm(poses[:, :2, 3], axis=1).max() < 0.05
        assert poses[:, 2, 3].max() > 0.5


def test_a_fall_follows_gravity_and_gives_each_view_its_moment(tmp_path):
    layout = {"count": 4, "spawn": {"radius": 0.01, "height": 1}, "capture": {"falling": {"rate": 20, "seconds": 1.5}}}
    scene = plan(make_recipe(tmp_path, objects=[HOUSEHOLD / "tea_box.obj"], layout=layout))
    heights_m = np.array([labelled_poses(scene, view)[:, 2, 3] for view in range(30)])
    top = heights_m[0].argmax()
    assert len(scene.views) == 30
    assert np.diff(heights_m[:3, top], 2)[0] * 20**2 == pytest.approx(-9.81, rel=0.03)
    assert heights_m[-1].max() < 0.25


def test_the_resting_check_lowers_a_near_miss_and_refuses_the_rest(tmp_path):
    box = load_assets(make_recipe(tmp_path)).catalogue.items[0].model

    def stacked(bottom_m, gap_m):
        return np.array([rigid(translation=(0, 0, 0.035 + bottom_m + z)) for z in (0, 0.07 + gap_m)])

    assert in_contact([box, box], stacked(0, 0.004), None)[1, 2, 3] == pytest.approx(0.105, abs=0.001)
    for poses, fault in (
        (stacked(-0.002, 0), "floor"),
        (stacked(0, -0.002), "sank into tea_box"),
        (stacked(0.05, 0.0005), "nothing"),
    ):
        with pytest.raises(NotAtRest, match=fault):
            in_contact([box, box], poses, None)


@pytest.mark.parametrize(
    ("layout", "place_m", "fault"),
    [
        ({"capture": {"falling": {}}}, (0, 0, -1), "fell through the floor"),
        ({"container": {"size": [0.4, 0.3, 0.15]}}, (1, 0, 0.035), "fell outside the container"),
    ],
)
def test_a_body_that_leaves_its_bounds_fails_the_drop(tmp_path, layout, place_m, fault):
    class Astray:
        def settle(self, *_):
            return rigid(translation=place_m)[None, None]

        def fall(self, models, start, step_s, steps, ground):
            return self.settle().repeat(steps, axis=0)

    recipe = make_recipe(tmp_path, objects=[HOUSEHOLD / "tea_box.obj"], views=20, layout=layout | {"count": 1})
    with pytest.raises(RunError, match=fault):
        compose_scene(recipe, load_assets(recipe), "train", 0, Astray())


@pytest.mark.parametrize("failures", [2, 1000])
def test_a_failed_drop_is_redone_but_not_forever(tmp_path, failures):
    starts = []

    class Flaky(BulletPhysics):
        def settle(self, models, world_from_models, ground):
            starts.append(world_from_models.tobytes())
            return None if len(starts) <= failures else super().settle(models, world_from_models, ground)

    recipe = make_recipe(tmp_path)
    if failures == 2:
        assert measure(compose_scene(recipe, load_assets(recipe), "train", 0, Flaky()))[1].max() < 0.0015
    else:
        with pytest.raises(RunError, match="train scene 0 failed 30 drops"):
            compose_scene(recipe, load_assets(recipe), "train", 0, Flaky())
    assert len(set(starts)) == len(starts) > 2


def test_counts_mix_and_materials(tmp_path):
    objects = [{"path": PARTS / "nut.stl", "count": 3, "material": {"color": {"grey": [0.1, 0.9]}}}, PARTS / "gear.stl"]
    scene = plan(
        make_recipe(tmp_path, objects=objects, layout={"kind": "scatter", "count": 2}, distractors={"count": 4})
    )
    assert [body.obj_id for body in scene.bodies if body.model] == [1, 1, 1, 2, 2, None, None, None, None]
    greys = [body.materials[0].color for body in scene.bodies[:3]]
    assert len(set(greys)) == 3
    assert all(red == green == blue for red, green, blue in greys)
    same = make_recipe(tmp_path, objects=objects, layout={"kind": "scatter", "count": 2, "mix": "same"})
    assert [[body.obj_id for body in plan(same, k).bodies if body.model] for k in range(3)] == [
        [1] * 3,
        [2] * 2,
        [1] * 3,
    ]


def test_a_scene_depends_on_seed_split_and_number_alone(tmp_path):
    def poses(number=1, split="train", **keys):
        scene = plan(make_recipe(tmp_path, **keys), number, split)
        return np.concatenate([labelled_poses(scene), [view.world_from_rig for view in scene.views[:2]]]).tobytes()

    first = poses()
    assert len({first, poses(seed=1), poses(number=2), poses(split="val")}) == 4
    assert first == poses(scenes=50, views=5, renderer={"engine": "eevee"}, lights={"lamps": None}, background="ground")
