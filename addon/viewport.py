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
    "shading": {
        "color_type": "TEXTURE",
        "use_scene_lights": True,
        "use_scene_world": True,
    },
    "overlay": dict.fromkeys(_BORROWED["overlay"], False),
}
_OVERVIEW = Euler((math.radians(62), 0, math.radians(30)))
_BESIDE_SIDEBAR = Vector((0.22, 0.13, 0.25))
_OVERVIEW_IN_REACHES = 3.2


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
        self._fitted: dict[int, tuple] = {}

    def follow(self, scene: Any, facts: dict[str, Any] | None) -> None:
        """Borrows the views that show `scene`, and hands back all others."""
        showing = {
            area.spaces.active.as_pointer(): area
            for window, area in areas("VIEW_3D")
            if facts and window.scene == scene
        }
        spaces = (space for screen in bpy.data.screens for area in screen.areas for space in area.spaces)
        for space in (space for space in spaces if space.type == "VIEW_3D"):
            key = space.as_pointer()
            if key in showing and facts:
                if key not in self._theirs:
                    self._theirs[key] = _read(space)
                    _write(space, self._ours.pop(key, _FOR_PREVIEW))
                # A room's near walls are seen from behind, and so need not hide what is in it.
                if space.shading.show_backface_culling != (culls := facts["location"] is None):
                    space.shading.show_backface_culling = culls
                self._frame(space, facts)
                self._fit_camera(showing[key], facts["camera"]["render"])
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
        view.view_location, view.view_rotation = origin + reach_m * _BESIDE_SIDEBAR, _OVERVIEW.to_quaternion()
        view.view_distance = _OVERVIEW_IN_REACHES * reach_m
        if not last:
            # From outside, a place is its walls, and a photograph is not there at all.
            view.view_perspective = "CAMERA" if facts["location"] or facts["backdrop"] else "PERSP"

    def _fit_camera(self, area: Any, render: dict[str, Any]) -> None:
        """Its picture goes between the toolbar and the sidebar, whenever there is another room for it."""
        widths = {region.type: region.width for region in area.regions}
        whole, tools, sidebar = widths["WINDOW"], widths["TOOLS"], widths["UI"]
        shape = render["resolution_x"] * render["pixel_aspect_x"] / (render["resolution_y"] * render["pixel_aspect_y"])
        room = (whole, tools, sidebar, area.height, round(shape, 2))
        if self._fitted.get(area.spaces.active.as_pointer()) != room:
            self._fitted[area.spaces.active.as_pointer()], view = room, area.spaces.active.region_3d
            share = max(min(0.95 * (whole - tools - sidebar), 0.8 * area.height * shape) / whole, 0.1)
            # Blender's own rule for the share of the view's width that a zoom gives the picture.
            view.view_camera_zoom = 50 * (2 * math.sqrt(share) - math.sqrt(2))
            view.view_camera_offset = ((sidebar - tools) / (4 * whole * share), 0)
