"""The add-on's operators and properties, without a window, on the bpy wheel and with its real helper processes."""

import json
import os
import shutil
import subprocess
import sys
import time

import addon
import bpy
import numpy as np
import psutil
import pytest
from addon.session import session

import posefall
from posefall import bundle
from posefall.geometry.poses import invert
from support import REPOSITORY, psnr, run

RECIPE = """\
# Two things on a floor.
scenes: 3  # few
views: 2
splits: {train: 0.6, val: 0.4}
objects: [bundled:household/tea_box.obj, bundled:household/mug.obj]
layout: {count: 3}
distractors: {count: 1}
camera:
  size: [160, 120]
  intrinsics: {fx: 150, fy: 160, cx: 70, cy: 66}
  stereo: {baseline: 0.05}
renderer: {quality: draft}
"""
ops = bpy.ops.posefall


def users_world():
    """All that is the user's."""
    scene = bpy.data.scenes["Scene"]
    settings = [scene.render, scene.view_settings, scene.cursor, bpy.context.preferences.filepaths]
    return {
        "blocks": sorted((block.id_type, block.name, block.users, *block.keys()) for block in bpy.data.user_map()),
        "objects": [(thing.name, thing.select_get(), np.array(thing.matrix_world).tolist()) for thing in scene.objects],
        "settings": [
            str(getattr(one, prop.identifier))
            for one in settings
            for prop in one.bl_rna.properties
            if not prop.is_readonly
        ],
        "window": (bpy.context.window.scene.name, scene.frame_current),
        "views": [
            (space.clip_start, space.shading.color_type, space.region_3d.view_distance, space.overlay.show_floor)
            for screen in bpy.data.screens
            for area in screen.areas
            for space in area.spaces
            if space.type == "VIEW_3D"
        ],
    }


@pytest.fixture(scope="module", autouse=True)
def _enabled():
    bpy.ops.wm.read_factory_settings()
    addon.register()
    yield
    addon.unregister()


@pytest.fixture
def recipe(tmp_path):
    (tmp_path / "r.yaml").write_bytes(b"\xef\xbb\xbf" + RECIPE.replace("\n", "\r\n").encode())
    ops.open(filepath=str(tmp_path / "r.yaml"))
    assert session.draft.error == ""
    yield tmp_path / "r.yaml"
    if session.is_modified:
        ops.reload()


def settings():
    return bpy.context.window_manager.posefall


def change(**values):
    for name, value in values.items():
        setattr(settings(), name, value)
    session.wait()


def poses():
    scene = bpy.context.scene
    bodies = sorted(
        (thing for thing in scene.objects if "posefall_body" in thing), key=lambda one: one["posefall_body"]
    )
    camera_from_world = invert(np.array(scene.camera.matrix_world) @ np.diag([1, -1, -1, 1]))
    return camera_from_world @ np.array([thing.matrix_world for thing in bodies])


def test_a_preview_is_the_very_scene_that_is_generated(recipe):
    from bpy_extras.object_utils import world_to_camera_view

    change(camera_sphere_elevation=(30, 50))
    ops.generate()
    session.wait()
    assert session.jobs["generate"].said["progress"] == [12, 12]
    dataset = posefall.open_dataset(recipe.parent / "datasets/r")
    assert posefall.verify(dataset.root).problems == []
    for split, camera in (("train", ""), ("val", "right")):
        for frame in dataset.read_chunk(split, dataset.chunks[split][0], camera):
            change(camera="right" if camera else "left")
            ops.preview(split=split, number=frame.image_id // 2, view=frame.image_id % 2)
            assert np.allclose(poses()[:3], [one.camera_from_model for one in frame.instances], atol=2e-6)
            visibilities = [one["visibility"] for one in session.draft.facts["instances"]]
            assert visibilities == [one.info["visib_fract"] for one in frame.instances]
    scene = bpy.context.scene
    first = next(thing for thing in scene.objects if thing.get("posefall_body") == 0)
    across, upward, _ = world_to_camera_view(scene, scene.camera, first.location)
    assert np.allclose(
        (160 * across - 0.5, 120 * (1 - upward) - 0.5), frame.camera.project(poses()[0, :3, 3]), atol=0.01
    )

    for engine, least_db in (("cycles", 27), ("eevee", 15)):
        ops.render(engine=engine)
        pixels = np.reshape(bpy.data.images["Posefall color"].pixels, (120, 160, 4))[::-1, :, :3]
        assert psnr((255 * pixels).round().astype(np.uint8), frame.rgb()) > least_db
    assert len([image for image in bpy.data.images if image.name.startswith("Posefall ")]) == 5
    ops.report()
    assert "tea_box" in (dataset.root / "report.html").read_text()


def test_the_drop_plays_on_the_timeline_and_the_guides_hold_what_was_drawn(recipe):
    change(camera_sphere_distance=(0.5, 0.7), camera_sphere_elevation=(20, 40), layout_spawn_radius=(0.2, 0.2))
    scene, guides = bpy.context.scene, {name: np.array(lines) for name, lines in session.draft.facts["guides"].items()}
    bodies = [thing for thing in scene.objects if thing.get("posefall_body", 9) < 4]
    assert scene.frame_current == scene.frame_end > 12
    resting = np.array([thing.location for thing in bodies])
    scene.frame_set(1)
    starting = np.array([thing.location for thing in bodies])
    assert starting[:, 2].mean() > resting[:, 2].mean() + 0.02
    axis = (guides["spawn"].min(axis=(0, 1)) + guides["spawn"].max(axis=(0, 1)))[:2] / 2
    assert np.allclose(np.linalg.norm(guides["spawn"][..., :2] - axis, axis=2), 0.2, atol=1e-4)
    assert (np.linalg.norm(starting[:, :2] - axis, axis=1) < 0.22).all()
    radii = np.linalg.norm(guides["sphere"], axis=2)
    elevations = np.degrees(np.arcsin(guides["sphere"][..., 2] / radii))
    assert np.allclose([radii.min(), radii.max(), elevations.min(), elevations.max()], [0.5, 0.7, 20, 40], atol=0.01)
    assert np.linalg.norm(guides["cameras"] - scene.camera.location, axis=2).min() < 1e-4


def test_edits_are_saved_with_comments_order_and_line_ends(recipe):
    before, seen = recipe.read_bytes(), poses()
    change(scenes=9, renderer_engine="eevee", camera_stereo=False, layout_count_text="all")
    assert recipe.read_bytes() == before
    ops.save()
    expected = before.replace(b"3  #", b"9  #").replace(b"draft", b"draft, engine: eevee").replace(b"t: 3", b"t: all")
    assert recipe.read_bytes() == expected.replace(b"  stereo: {baseline: 0.05}\r\n", b"")
    change(layout_count=(3, 3), camera_stereo=True, camera_stereo_baseline=0.05)
    assert np.allclose(poses(), seen)
    ops.reroll()
    assert not np.allclose(poses()[0], seen[0])
    ops.save()
    assert posefall.load_recipe(recipe).seed == settings().seed > 0


def test_a_text_editors_change_shows_on_reload_and_is_never_saved_over(recipe):
    change(views=5)
    recipe.write_text(RECIPE.replace("scenes: 3", "scenes: 30"))
    with pytest.raises(RuntimeError, match="changed by another program"):
        ops.save()
    ops.reload()
    assert (settings().scenes, settings().views) == (30, 2)
    recipe.write_text(RECIPE.replace("layout:", "layuot:"))
    ops.reload()
    assert session.draft.error.endswith("r.yaml, line 6: layuot: unknown key; did you mean `layout`?")
    assert not ops.generate.poll()
    recipe.write_text(RECIPE)
    ops.reload()
    change(camera_sphere_elevation=(-20, 40))
    assert "r.yaml, line 12: camera.sphere.elevation: reaches below the floor" in session.draft.error
    assert tuple(settings().camera_sphere_elevation) == (-20, 40)


def test_undo_takes_back_an_edit_and_its_preview_together(recipe):
    seen = poses()
    change(layout_count=(5, 5))
    bpy.ops.ed.undo()
    assert (tuple(settings().layout_count), session.is_modified) == ((3, 3), False)
    assert np.allclose(poses(), seen)
    bpy.ops.ed.redo()
    assert (tuple(settings().layout_count), len(poses())) == ((5, 5), len(seen) + 2)


def test_undoing_past_a_text_editors_change_does_not_save_over_it(recipe):
    recipe.write_text(theirs := RECIPE.replace("scenes: 3", "scenes: 30"))
    ops.reload()
    bpy.ops.ed.undo()
    assert settings().scenes == 3
    with pytest.raises(RuntimeError, match="changed by another program"):
        ops.save()
    assert recipe.read_text() == theirs


def test_an_edit_outlives_a_bad_one_and_the_deletion_of_the_camera_and_of_the_preview(recipe):
    seen = poses()
    change(scenes=7, layout_count_text="{normal: [1,")
    assert "scenes: 7" in session.draft.text
    assert "layout.count" in session.draft.error
    bpy.data.objects.remove(bpy.context.scene.camera)
    ops.preview()
    assert np.allclose(poses(), seen)
    ops.leave()
    bpy.data.scenes.remove(bpy.data.scenes["Posefall"])
    for step in ("deleted", "the user's own work"):
        bpy.ops.ed.undo_push(message=step)
    bpy.ops.ed.undo()
    assert settings().scenes == 7
    bpy.ops.wm.save_as_mainfile(filepath=str(recipe.with_suffix(".blend")), copy=True, compress=False)
    assert b"posefall_owner" not in recipe.with_suffix(".blend").read_bytes()


def test_a_desk_that_dies_is_reported_and_replaced(recipe):
    settings().number = 1
    psutil.Process(session._desk._process.pid).suspend()  # or it might answer first
    session._ask()
    session._desk._process.kill()
    session.wait()
    assert "Blender stopped with code" in session.draft.error
    ops.preview(number=1)
    assert (session.draft.error, session.draft.facts["place"]["number"]) == ("", 1)


@pytest.mark.slow
def test_generating_is_cancelled_and_resumed_and_refuses_another_recipe(recipe):
    def generate(**options):
        ops.generate(**options)
        session.wait()
        return session.jobs["generate"].said

    change(out=str(recipe.parent / "out"))
    ops.generate()
    job = session.jobs["generate"]
    while job.is_running and job.said.get("progress", [0])[0] < 9:
        session._tick()
        time.sleep(0.002)
    assert job.seconds_left >= 0
    ops.cancel()
    assert generate()["progress"][1] <= 4
    assert posefall.verify(recipe.parent / "out").problems == []
    change(seed=1, scenes=1)
    assert "seed" in generate()["error"]
    assert generate(replace=True)["progress"] == [4, 4]


@pytest.mark.parametrize("template", ["falling_things_mixed", "viewpoints", "bin_picking", "detection_low_realism"])
def test_templates_preview_and_leave_no_trace_in_the_file_or_after_clear(tmp_path, template):
    session.clear()
    bpy.ops.wm.read_factory_settings()
    before = users_world()
    ops.new(template=template, filepath=str(tmp_path / "new"))
    ops.preview(number=3, view=1)
    assert (tmp_path / "new.yaml").read_bytes() == (bundle.RECIPES / f"{template}.yaml").read_bytes()
    assert (session.draft.error, bpy.context.scene.name) == ("", "Posefall")
    assert max(one["visibility"] for one in session.draft.facts["instances"]) > 0.5
    assert not bpy.data.libraries
    seen = poses()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "mine.blend"), copy=True, compress=False)
    assert b"posefall_" not in (tmp_path / "mine.blend").read_bytes().replace(b"posefall_tests", b"")
    assert np.allclose(poses(), seen)
    ops.clear()
    assert users_world() == before
    with pytest.raises(RuntimeError, match="File exists"):
        ops.new(template=template, filepath=str(tmp_path / "new.yaml"))


def test_what_the_user_makes_in_the_preview_is_kept(recipe):
    copy = next(thing for thing in bpy.context.scene.objects if thing.get("posefall_body") == 0).copy()
    bpy.context.scene.collection.objects.link(copy)
    copy.name = "my copy"
    ops.preview(number=1)
    ops.clear()
    assert len(bpy.data.scenes["Scene"].objects["my copy"].data.polygons) > 10
    bpy.ops.wm.read_factory_settings()


def test_a_scene_that_the_user_makes_from_the_preview_is_kept(recipe):
    bpy.ops.scene.new(type="EMPTY")
    bpy.context.scene.name = "A studio"
    bpy.ops.wm.save_as_mainfile(filepath=str(recipe.with_suffix(".blend")), copy=True)
    ops.clear()
    bpy.ops.wm.open_mainfile(filepath=str(recipe.with_suffix(".blend")))
    assert sorted(bpy.data.scenes.keys()) == ["A studio", "Scene"]
    assert "posefall_state" not in bpy.data.scenes["A studio"]
    bpy.ops.wm.read_factory_settings()


@pytest.mark.slow
def test_an_object_that_is_taken_again_has_its_new_shape_and_its_old_settings(recipe):
    from posefall.runner.gathering import load_assets

    ops.leave()
    bpy.context.scene.background_set = bpy.data.scenes.new("Backdrop")
    bpy.ops.mesh.primitive_cone_add(radius1=0.05, depth=0.1)
    ops.use_selected()
    change(objects_unit="m")
    for width_mm in (200, 400):
        ops.leave()
        bpy.context.object.scale.x *= -2
        ops.use_selected()
        assert session.draft.facts["objects"][0]["size_mm"][0] == pytest.approx(width_mm, abs=0.01)
        loaded = posefall.load_recipe(recipe, text=session.draft.text)
        assert loaded.objects[0].unit == "m"
        # Mirrored or not, its tip is up.
        assert np.median(load_assets(loaded).catalogue.items[0].model.mesh.vertices[:, 2]) < 0
    ops.clear()
    bpy.ops.wm.read_factory_settings()


def test_selected_objects_become_models_and_the_scene_their_background(recipe):
    ops.leave()
    bpy.ops.mesh.primitive_plane_add(size=6, location=(3, 0, 1))
    bpy.ops.mesh.primitive_cube_add(size=0.1, location=(3, 0.3, 1.05), rotation=(0, 0, 0.5))
    part = bpy.context.object
    part.name, part.scale = "my: pärt", (1, 0.5, 0.2)
    part.modifiers.new("twice", "ARRAY").relative_offset_displace = (0, 0, 1)
    bpy.context.scene.cursor.location = (3, 0, 1)
    ops.use_scene()
    ops.leave()
    before = users_world()
    ops.use_selected()
    facts = session.draft.facts
    assert (session.draft.error, facts["location"], facts["origin"]) == ("", "background/3D cursor", [3, 0, 1])
    assert facts["objects"][0]["name"] == "my: pärt"
    assert np.allclose(facts["objects"][0]["size_mm"], (100, 50, 40), atol=0.01)
    # The part itself is no longer in the scenery, where it would have no label: the default cube and the plane are.
    scenery = [
        thing for thing in bpy.context.scene.objects if thing.type == "MESH" and thing.get("posefall_body", 9) >= 4
    ]
    assert sum(len(thing.data.loop_triangles) for thing in scenery) == 12 + 2
    ops.leave()
    assert {**users_world(), "blocks": 0} == {**before, "blocks": 0}
    ops.save()
    shutil.move(recipe.parent, moved := recipe.parent.with_name("moved"))
    assert run(sys.executable, "-m", "posefall", "check", moved / recipe.name).returncode == 0


def test_enabling_loads_nothing_heavy_and_disabling_leaves_nothing(tmp_path):
    (tmp_path / "r.yaml").write_text(RECIPE)
    program = """
import bpy, json, os, sys
def traces():
    lists = [getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers)]
    kinds = [name for name in dir(bpy.types) if "posefall" in name.lower()]
    left = [name for name in os.listdir() if name.startswith("posefall")]
    children = open(f"/proc/self/task/{os.getpid()}/children").read()
    return [sum(len(one) for one in lists if isinstance(one, list)), kinds, left, children, len(bpy.data.user_map()),
            hasattr(bpy.context.window_manager, "posefall")]
found = [traces()]
import addon
for _ in range(2):
    addon.register()
    bpy.ops.posefall.open(filepath="r.yaml")
    found.append(traces())
    addon.unregister()
    found.append(traces())
heavy = sorted({"numba", "scipy", "pydantic", "PIL"} & set(sys.modules))
print(json.dumps([found, heavy, bpy.app.timers.is_registered(addon.session._timer)]), flush=True)
os._exit(0)
"""
    environment = os.environ | {"PYTHONPATH": str(REPOSITORY), "TMPDIR": str(tmp_path)}
    result = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    (before, on, off, again, off_again), heavy, ticking = json.loads(result.stdout.splitlines()[-1])
    assert before == off == off_again
    assert all(during != usual for state in (on, again) for during, usual in zip(state, before, strict=True))
    assert (heavy, ticking) == ([], False)
