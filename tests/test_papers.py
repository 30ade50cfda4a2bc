"""The shipped recipes say what their papers say."""

from collections import Counter

import numpy as np
import pytest

import posefall
from posefall import bundle
from posefall.geometry.poses import transform
from posefall.plan.cast import choose_cast
from posefall.plan.randomness import SceneSeed
from posefall.runner.gathering import load_assets
from posefall.runner.initializing import init
from support import HOUSEHOLD, contents, plan


def shipped(name, *settings):
    return posefall.load_recipe(bundle.RECIPES / f"{name}.yaml", settings)


def casts(recipe):
    assets = load_assets(recipe)
    seeds = [SceneSeed(recipe.seed, split, k) for split, count in assets.schedule.counts.items() for k in range(count)]
    return [[body.obj_id for body in choose_cast(recipe, assets.catalogue, seed)] for seed in seeds]


def test_falling_things_has_the_papers_size_and_shares():
    single, mixed = shipped("falling_things_single"), shipped("falling_things_mixed")
    assert (single.scenes * single.view_count, mixed.scenes * mixed.view_count) == (31_500, 30_000)
    assert Counter(map(tuple, casts(single))) == {(obj_id,): 225 for obj_id in range(1, 8)}
    drawn = casts(mixed)
    assert set(map(len, drawn)) == set(range(2, 11))
    assert any(len(set(cast)) == 1 for cast in drawn)


@pytest.mark.parametrize("number", [0, 1, 2])
def test_falling_things_has_the_papers_cameras_and_fall(number):
    scene = plan(shipped("falling_things_single"), number)
    left, right = scene.views[0].rig
    assert (left.camera.width, left.camera.height, round(left.camera.fx, 1)) == (960, 540, 768.2)
    assert right.rig_from_camera[:3, 3].tolist() == [0.06, 0, 0]
    x, y, z = np.array([view.world_from_rig[:3, 3] for view in scene.views]).T
    distances = np.sqrt(x * x + y * y + z * z)
    assert len(set(distances)) == 20
    assert ((distances >= 0.5) & (distances <= 1.5)).all()
    assert (np.abs(np.degrees(np.arctan2(x, -y))) <= 120).all()
    assert (np.abs(np.degrees(np.arcsin(z / distances)) - 45) <= 40).all()
    first, last = (transform(scene.views[k].world_from_bodies[0], scene.bodies[0].mesh.vertices) for k in (0, -1))
    assert np.linalg.norm(first.mean(axis=0)[:2]) < 0.08
    assert np.abs(first - last).max() > 0.005
    assert abs(last[:, 2].min()) < 0.01


def test_low_and_high_realism_differ_in_nothing_but_the_objects_looks(tmp_path):
    settings = ("scenes=2", "camera.size=[160,120]", "output.image=png")
    low, high = (
        posefall.generate(shipped(f"detection_{name}_realism", *settings), tmp_path / name) for name in ("low", "high")
    )
    labels = [
        {name: digest for name, digest in contents(one.root).items() if "/rgb/" not in name} for one in (low, high)
    ]
    assert labels[0] == labels[1]
    for one, other in zip(low.frames(), high.frames(), strict=True):
        same, objects = (one.rgb() == other.rgb()).all(axis=2), one.depth_m() > 0
        assert same[~objects].mean() > 0.9
        assert same[objects].mean() < 0.05


@pytest.mark.parametrize("path", sorted(bundle.RECIPES.glob("*.yaml")), ids=lambda path: path.stem)
def test_each_is_a_template_for_the_users_own_objects(tmp_path, path):
    init(path.stem, tmp_path / "recipe.yaml", HOUSEHOLD / "mug.obj")
    recipe = posefall.load_recipe(tmp_path / "recipe.yaml")
    assert [entry.path for entry in recipe.objects] == [(HOUSEHOLD / "mug.obj",)]
    assert recipe.layout == posefall.load_recipe(path).layout
