"""`background.kind: blend`, on the files that blends.py makes."""

import json
import math
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.ndimage import binary_erosion

import posefall
from posefall import InputError
from posefall.geometry.poses import invert, transform
from posefall.geometry.triangles import first_hit
from posefall.runner.gathering import load_assets
from support import cli, contents, make_recipe, plan, run, write_recipe

DOWN = math.radians(20)
FIXED_CAMERA = {
    "size": [240, 180],
    "fov": 40,
    "pose": {
        "world_from_camera": [
            [1, 0, 0, 0],
            [0, -math.sin(DOWN), math.cos(DOWN), -0.8],
            [0, -math.cos(DOWN), -math.sin(DOWN), 0.3],
            [0, 0, 0, 1],
        ]
    },
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("blends")
    result = run(sys.executable, Path(__file__).with_name("blends.py"), folder)
    assert result.returncode == 0, result.stderr
    trimesh.creation.cylinder(0.12, 0.2).export(folder / "drum.stl")
    return folder


def at_the_table(files, name="studio"):
    return {"kind": "blend", "path": files / f"{name}.blend", "locations": "table"}


def behind_the_slats(files, folder, name="studio", **renderer):
    """One yellow drum in the middle of the table, under the file's own light."""
    recipe = make_recipe(
        folder,
        views=1,
        objects={"path": files / "drum.stl", "material": {"color": [0.9, 0.9, 0], "specular": 0}},
        layout={"kind": "upright", "count": 1, "spawn": {"radius": 0}},
        background=at_the_table(files, name) | {"light": 0.6},
        lights={"lamps": None, "exposure": 0},
        camera=FIXED_CAMERA,
        renderer=renderer,
        output={"image": "png"},
    )
    return next(posefall.generate(recipe, folder / name).frames())


@pytest.fixture(scope="module")
def frame(files, tmp_path_factory):
    return behind_the_slats(files, tmp_path_factory.mktemp("frame"))


def assert_labels_follow_the_picture(frame):
    red, green, blue = frame.rgb().astype(int).transpose(2, 0, 1)
    yellow = (np.minimum(red, green) > blue + 25) & (np.abs(red - green) < 40)
    whole, visible = frame.whole_mask(0), frame.visible_mask(0)
    hidden = binary_erosion(whole & ~visible)
    assert yellow[binary_erosion(visible)].mean() > 0.99
    assert yellow[hidden].mean() < 0.03  # where red meets green
    # Each of the three hides a part: the array's copy, the native object, and the strands of the net.
    for own, others in ((red, (green, blue)), (blue, (red, green)), (green, (red, blue))):
        assert np.count_nonzero(hidden & (own > np.maximum(*others) + 40)) > 100
    assert 0.5 < frame.instances[0].info["visib_fract"] < 0.8


def test_what_the_file_renders_hides_objects_in_picture_and_labels_alike(frame):
    assert_labels_follow_the_picture(frame)
    assert posefall.verify(frame.files.chunk.parents[1]).problems == []
    assert json.loads(frame.files.table("scene_camera").read_text())["0"]["location"] == "studio/table"


def test_eevee_draws_the_same_things(files, frame, tmp_path):
    other = behind_the_slats(files, tmp_path, engine="eevee", quality="draft")
    assert_labels_follow_the_picture(other)
    assert np.array_equal(other.depth_m(), frame.depth_m())


def test_a_texture_lies_as_in_the_files_own_render(files, frame):
    own, ours = np.asarray(Image.open(files / "own_render.png"))[135:, :, 1], frame.rgb()[135:, :, 1]
    assert own.std() > 15
    assert np.corrcoef(own.ravel(), ours.ravel())[0, 1] > 0.85
    # The file's sun is stronger than the strength that was asked for.
    assert 0.7 < ours.mean() / own.mean() < 0.98


def test_a_file_in_centimetres_gives_the_same_frame(files, frame, tmp_path):
    other = behind_the_slats(files, tmp_path, "centimetres")
    assert np.mean(np.abs(other.depth_m() - frame.depth_m()) > 0.001) < 0.002
    assert np.abs(other.rgb().astype(int) - frame.rgb()).mean() < 3


def test_linked_sheared_and_unseen_things_keep_picture_and_labels_together(files, frame, tmp_path):
    other = behind_the_slats(files, tmp_path, "linked")
    assert_labels_follow_the_picture(other)
    assert np.count_nonzero(other.visible_mask(0) != frame.visible_mask(0)) > 300


def test_scripts_and_drivers_never_run(files, frame):
    load_assets(make_recipe(files, background=at_the_table(files, "linked")))
    assert not (files / "ran").exists()
    trusting = f"import bpy, os; bpy.ops.wm.open_mainfile(filepath={str(files / 'studio.blend')!r}, use_scripts=True)"
    run(sys.executable, "-c", f"{trusting}; os._exit(0)")
    assert (files / "ran").exists()


@pytest.mark.parametrize("layout", [{}, {"kind": "upright"}, {"capture": "falling", "count": 1}])
def test_objects_come_to_rest_on_the_table_and_cameras_stay_before_the_wall(files, tmp_path, layout):
    camera = {"stereo": {}, "sphere": {"distance": [0.8, 1.5], "elevation": [5, 40]}}
    layout = {"count": 3, "spawn": {"radius": 0.1}} | layout
    scene = plan(make_recipe(tmp_path, views=30, layout=layout, background=at_the_table(files), camera=camera))
    assert np.allclose(scene.location.blend_from_world[:3], [[0, -1, 0, 10], [1, 0, 0, 5], [0, 0, 1, 0.8]], atol=1e-5)
    placed = zip(scene.bodies, scene.views[-1].world_from_bodies, strict=True)
    lowest_m = [transform(pose, body.mesh.vertices)[:, 2].min() for body, pose in placed if body.model]
    assert abs(min(lowest_m)) < 0.001
    eyes = np.array([(view.world_from_rig @ one.rig_from_camera)[:3, 3] for view in scene.views for one in view.rig])
    assert 0 < eyes[:, 1].max() < 0.49
    assert max(lamp.position_m[1] for lamp in scene.lighting.lamps) < 0.5


def test_a_changed_texture_is_noticed(files, tmp_path):
    copy = shutil.copytree(files, tmp_path / "copy")
    recipe = make_recipe(tmp_path, background=at_the_table(copy))
    before = load_assets(recipe).digests()["environments"]
    assert before == load_assets(make_recipe(tmp_path, background=at_the_table(files))).digests()["environments"]
    Image.new("RGB", (8, 8), "red").save(copy / "table.png")
    assert load_assets(recipe).digests()["environments"] != before


@pytest.mark.parametrize(
    ("name", "locations", "message"),
    [
        ("no_locations", None, "has no locations; add an Empty"),
        ("void", None, "no surface under the empty `void`"),
        ("missing_picture", None, "gone.png, which is missing"),
        ("studio", ["tabel"], "no location or environment `tabel`; did you mean `table`"),
        ("truncated", None, "cannot (open|be read)"),
        ("text", None, "is not a .blend file"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(files, tmp_path, name, locations, message):
    (files / "truncated.blend").write_bytes((files / "void.blend").read_bytes()[:9000])
    (files / "text.blend").write_text("version https://git-lfs.github.com/spec/v1")
    recipe = make_recipe(tmp_path, background=at_the_table(files, name) | {"locations": locations})
    with pytest.raises(InputError, match=f"recipe.yaml, line .*background.*{message}"):
        load_assets(recipe)


def schedule(folder, **keys):
    return load_assets(make_recipe(folder, background="blend", **keys)).schedule


@pytest.mark.parametrize(
    ("splits", "counts", "held"),
    [
        ({"test": {"locations": "forest"}}, {"train": 20, "test": 10}, 5),
        ({"val": 0.1, "test": {"locations": ["island", "temple/steps", "log"]}}, {"train": 22, "val": 3, "test": 5}, 3),
        ({"train": 0.99, "test": {"locations": "log"}}, {"train": 29, "test": 1}, 1),
        ({"train": 0.5, "test": {"locations": "kitchen"}}, {"train": 15, "test": 15}, 5),
    ],
)
def test_held_out_locations_are_in_no_other_split(tmp_path, splits, counts, held):
    planned = schedule(tmp_path, scenes=30, splits=splits)
    assert planned.counts == counts
    names = {split: {planned.setting(split, k).location.full_name for k in range(60)} for split in counts}
    assert (len(names["test"]), len(names["train"])) == (held, 15 - held)
    assert not names["test"] & (names["train"] | names.get("val", set()))


def test_holding_out_too_much_is_refused(tmp_path):
    with pytest.raises(InputError, match="leaves no location to train on"):
        schedule(tmp_path, splits={"test": {"locations": ["forest", "kitchen", "temple"]}})
    with pytest.raises(InputError, match="shares a location with `val`"):
        schedule(tmp_path, splits={"val": {"locations": "forest"}, "test": {"locations": "log"}})


@pytest.mark.parametrize("objects", [5, 7, 21])
def test_objects_that_take_turns_meet_every_location_equally_often(tmp_path, objects):
    planned = schedule(tmp_path)
    pairs = {(k % objects, planned.setting("train", k, objects)) for k in range(15 * objects)}
    assert len(pairs) == 15 * objects


def test_check_lists_the_bundled_locations(tmp_path):
    listed = cli("check", write_recipe(tmp_path, background="blend")).stdout
    assert [listed.count(f"{name}/") for name in ("kitchen", "temple", "forest")] == [5, 5, 5]


def test_a_grown_dataset_is_the_same_as_one_made_at_once(files, tmp_path):
    keys = {"views": 1, "splits": {"train": 1}, "background": {"kind": "blend", "path": files / "studio.blend"}}
    posefall.generate(make_recipe(tmp_path, scenes=1, **keys), tmp_path / "grown")
    for name in ("grown", "whole"):
        posefall.generate(make_recipe(tmp_path, scenes=3, **keys), tmp_path / name)
    assert contents(tmp_path / "grown") == contents(tmp_path / "whole")


def test_rays_meet_a_turned_box_where_its_slabs_say():
    rng = np.random.default_rng(0)
    pose = trimesh.transformations.random_rotation_matrix(rng.random(3))
    triangles = transform(pose, trimesh.creation.box((2, 2, 2)).triangles)
    hits = 0
    for start, end in rng.normal(0, 2, (300, 2, 3)):
        a, b = transform(invert(pose), np.array([start, end]))
        crossings = np.sort([(-1 - a) / (b - a), (1 - a) / (b - a)], axis=0)
        enter, leave = crossings[0].max(), crossings[1].min()
        expected = min((share for share in (enter, leave) if enter < leave and 0 <= share <= 1), default=np.inf)
        assert first_hit(triangles, start, end) == pytest.approx(expected)
        hits += expected < np.inf
    assert 50 < hits < 250
