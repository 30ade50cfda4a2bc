"""A 3D view is borrowed while it shows the preview, and handed back as it was."""

import math
from collections.abc import Iterator
from copy import copy
from typing import Any

import bpy
from mathutils import Euler, Vector

Settings = dict[str, dict[str, Any]]

# By the path from a 3D view to what has them.
_BORROWED = {
    "": ("clip_start", "lock_camera", "show_object_viewport_light", "show_object_viewport_camera"),
    "shading": ("color_type", "show_backface_culling", "use_scene_lights", "use_scene_world"),
    "overlay": ("show_floor", "show_axis_x", "show_axis_y", "show_cursor", "show_object_origins"),
    "region_3d": (
        *("view_location", "view_rotation", "view_distance", "view_perspective"),
        *("view_camera_zoom", "view_camera_offset"),
    ),
}
_FOR_PREVIEW: Settings = {
    "": {"lock_camera": False, "show_object_viewport_light": False, "show_object_viewport_camera": False},
    # A room's near walls are seen from behind, and so do not hide what is in it.
    "shading": {
        "color_type": "TEXTURE",
        "show_backface_culling": True,
        "use_scene_lights": True,
        "use_scene_world": True,
    },
    "overlay": dict.fromkeys(_BORROWED["overlay"], False),
}
_OVERVIEW = Euler((math.radians(62), 0, math.radians(30)))
_OVERVIEW_IN_REACHES = 3.6


def areas(kind: str) -> Iterator[tuple[Any, Any]]:
    for window in bpy.context.window_manager.windows:
        yield from ((window, area) for area in window.screen.areas if area.type == kind)


def _read(space: Any) -> Settings:
    owners = {path: getattr(space, path) if path else space for path in _BORROWED}
    values = {path: {name: getattr(owners[path], name) for name in names} for path, names in _BORROWED.items()}
    return {
        path: {name: value[:] if name.endswith("offset") else copy(value) for name, value in own.items()}
        for path, own in values.items()
    }


def _write(space: Any, settings: Settings) -> None:
    for path, values in settings.items():
        for name, value in values.items():
            setattr(getattr(space, path) if path else space, name, value)


class Viewports:
    def __init__(self) -> None:
        # By each view's address: the user's settings, the preview's while it is away, and what it was framed on.
        self._theirs: dict[int, Settings] = {}
        self._ours: dict[int, Settings] = {}
        self._framed: dict[int, tuple[Vector, float]] = {}

    def follow(self, scene: Any, facts: dict[str, Any] | None) -> None:
        """Borrows the views that show `scene`, and hands back all others."""
        showing = {
            area.spaces.active.as_pointer() for window, area in areas("VIEW_3D") if facts and window.scene == scene
        }
        spaces = (space for screen in bpy.data.screens for area in screen.areas for space in area.spaces)
        for space in (space for space in spaces if space.type == "VIEW_3D"):
            key = space.as_pointer()
            if key in showing and facts:
                if key not in self._theirs:
                    self._theirs[key] = _read(space)
                    _write(space, self._ours.pop(key, _FOR_PREVIEW))
                self._frame(space, facts)
            elif key in self._theirs:
                self._ours[key] = _read(space)
                _write(space, self._theirs.pop(key))

    def _frame(self, space: Any, facts: dict[str, Any]) -> None:
        """At first, and when the scene is somewhere else or of another size."""
        key, origin, reach_m = space.as_pointer(), Vector(facts["origin"]), facts["reach"]
        last = self._framed.get(key)
        if last and (last[0] - origin).length < reach_m and 0.4 < last[1] / reach_m < 2.5:
            return
        self._framed[key], view = (origin, reach_m), space.region_3d
        space.clip_start = reach_m / 50
        view.view_location, view.view_rotation = origin + Vector((0, 0, reach_m / 4)), _OVERVIEW.to_quaternion()
        view.view_distance = _OVERVIEW_IN_REACHES * reach_m
        if not last:
            # From outside, a place is its walls, and a photograph is not there at all.
            view.view_perspective = "CAMERA" if facts["location"] or facts["backdrop"] else "PERSP"
            view.view_camera_zoom, view.view_camera_offset = 10, (0.06, 0)
