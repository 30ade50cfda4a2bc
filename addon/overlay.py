"""Draws the desk's guides and labels over the preview."""

from collections.abc import Iterator, Sequence
from typing import Any

import blf
import bpy
import gpu
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d
from gpu_extras.batch import batch_for_shader
from mathutils import Vector

from . import preview
from .controls import shown_guides
from .session import session

_BODY_INDEX = "posefall_body"
_COLORS = {"sphere": (0.3, 0.65, 1, 0.55), "cameras": (1, 1, 1, 0.9), "spawn": (0.35, 1, 0.45, 0.9)}
_PRESENT_RIG = (1, 0.62, 0.1, 1)
_handles: list[Any] = []


def _facts() -> dict[str, Any] | None:
    shown = preview.is_shown(bpy.context) and bpy.context.space_data.overlay.show_overlays
    return session.facts if shown else None


def _labelled(facts: dict[str, Any]) -> Iterator[tuple[dict[str, Any], np.ndarray]]:
    """Each instance and its cuboid's lines, where its object now is."""
    for thing in bpy.context.scene.objects if "labels" in shown_guides else ():
        if (index := thing.get(_BODY_INDEX)) is not None and index < len(facts["instances"]):
            instance, pose = facts["instances"][index], np.array(thing.matrix_world)
            yield instance, np.array(instance["box"]) @ pose[:3, :3].T + pose[:3, 3]


def _draw_lines(lines: Any, color: Sequence[float], width_px: float) -> None:
    shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    batch = batch_for_shader(shader, "LINES", {"pos": np.array(lines, np.float32).reshape(-1, 3)})
    shader.bind()
    shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    shader.uniform_float("lineWidth", width_px * bpy.context.preferences.system.ui_scale)
    shader.uniform_float("color", color)
    batch.draw(shader)


def _draw_guides() -> None:
    if not (facts := _facts()):
        return
    gpu.state.blend_set("ALPHA")
    gpu.state.depth_test_set("NONE")
    through_camera = bpy.context.region_data.view_perspective == "CAMERA"
    for name, lines in facts["guides"].items():
        if name in shown_guides and not through_camera:
            _draw_lines(lines, _COLORS[name], 1.2)
    if "cameras" in shown_guides and not through_camera:
        _draw_lines(facts["rig"], _PRESENT_RIG, 2.2)
    for instance, lines in _labelled(facts) if through_camera else ():
        _draw_lines(lines, (*instance["color"], 1 if instance["visibility"] else 0.3), 1.5)
    gpu.state.blend_set("NONE")


def _draw_names() -> None:
    context = bpy.context
    if not (facts := _facts()) or context.region_data.view_perspective != "CAMERA":
        return
    blf.size(0, 12 * context.preferences.system.ui_scale)
    blf.enable(0, blf.SHADOW)
    blf.shadow(0, 6, 0, 0, 0, 1)
    blf.shadow_offset(0, 0, 0)
    # Visibility belongs to the view's own moment, and not to the rest of the drop.
    in_its_moment = context.scene.frame_current == facts["frame"]
    for instance, lines in _labelled(facts):
        spot = location_3d_to_region_2d(context.region, context.region_data, Vector(lines.mean(axis=(0, 1))))
        if spot is not None and instance["visibility"]:
            words = instance["name"] + f" {instance['visibility']:.0%}" * in_its_moment
            blf.position(0, spot.x - blf.dimensions(0, words)[0] / 2, spot.y, 0)
            blf.color(0, *(0.65 + 0.35 * share for share in instance["color"]), 1)
            blf.draw(0, words)
    blf.disable(0, blf.SHADOW)


def register() -> None:
    for draw, stage in ((_draw_guides, "POST_VIEW"), (_draw_names, "POST_PIXEL")):
        _handles.append(bpy.types.SpaceView3D.draw_handler_add(draw, (), "WINDOW", stage))


def unregister() -> None:
    while _handles:
        bpy.types.SpaceView3D.draw_handler_remove(_handles.pop(), "WINDOW")
