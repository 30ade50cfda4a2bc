"""Runs in a Blender that has a window and the installed add-on: every panel is drawn, in the states that it has."""

import importlib
import json
import sys
import traceback
from pathlib import Path

import bpy

folder, ops = Path(sys.argv[-1]), bpy.ops.posefall
addon = importlib.import_module("bl_ext.user_default.posefall")
window = bpy.context.window_manager.windows[0]


def view():
    return next(area for area in window.screen.areas if area.type == "VIEW_3D")


def steps():
    for panel in addon.panels.CLASSES:
        bpy.utils.unregister_class(panel)
        panel.bl_options = set()
        bpy.utils.register_class(panel)
    drawn, usual = set(), addon.controls.draw
    addon.controls.draw = lambda layout, setting: (drawn.add(setting.key), usual(layout, setting))
    view().spaces.active.show_region_ui = True
    yield
    next(region for region in view().regions if region.type == "UI").active_panel_category = "Posefall"
    areas = len(window.screen.areas)
    yield
    ops.open(filepath=str(folder / "recipe.yaml"))
    yield
    bodies = [thing for thing in window.scene.objects if "posefall_body" in thing]
    bodies.sort(key=lambda thing: thing["posefall_body"])
    found = {"positions": [thing.matrix_world.translation[:] for thing in bodies], "error": addon.session.draft.error}
    bpy.ops.view3d.view_camera()
    ops.render(engine="cycles")
    yield
    found["picture"] = [area.spaces.active.image.name for area in window.screen.areas if area.type == "IMAGE_EDITOR"]
    bpy.context.window_manager.posefall.camera_sphere_elevation = (-5, 5)
    yield
    found["mistake"] = addon.session.draft.error
    bpy.ops.ed.undo()
    yield
    ops.generate()
    yield
    with bpy.context.temp_override(window=None):
        bpy.ops.wm.save_as_mainfile(filepath=str(folder / "mine.blend"), compress=False)
    yield
    ops.clear()
    yield
    found |= {"drawn": len(drawn), "scenes": len(bpy.data.scenes), "new areas": len(window.screen.areas) - areas}
    (folder / "found.json").write_text(json.dumps(found))


def go_on():
    if addon.session.is_busy or any(job.is_running for job in addon.session.jobs.values()):
        return 0.2
    try:
        region = next(region for region in view().regions if region.type == "WINDOW")
        with bpy.context.temp_override(window=window, area=view(), region=region):
            next(walk)
    except Exception as error:
        if not isinstance(error, StopIteration):
            traceback.print_exc()
        bpy.ops.wm.quit_blender()
        return None
    view().tag_redraw()
    return 1.0


walk = steps()
bpy.context.preferences.view.use_save_prompt = bpy.context.preferences.view.show_splash = False
bpy.app.timers.register(go_on, first_interval=1, persistent=True)
