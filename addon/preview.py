"""The scene of its own in which a preview is shown. It also holds the panel's state, which gives that to undo."""

from typing import Any

import bpy
from mathutils import Matrix

from . import blocks

_PURPOSE, _FILE, _STATE, _HOME, _SELF = "preview", "posefall_file", "posefall_state", "posefall_home", "posefall_self"


def _is_preview(one: Any) -> bool:
    """A scene that the user makes from it has its properties too, but not its identity."""
    return one.get(_SELF) == str(one.session_uid)


def scene() -> Any:
    return next((one for one in bpy.data.scenes if _is_preview(one)), None)


def is_shown(context: Any) -> bool:
    return _is_preview(context.scene)


def stored_state() -> str | None:
    return own[_STATE] if (own := scene()) else None


def home_scene() -> Any:
    """The user's, from which the preview was entered."""
    theirs = [one for one in bpy.data.scenes if not _is_preview(one)]
    name = scene().get(_HOME) if scene() else None
    return next((one for one in theirs if one.name == name), theirs[0]) if theirs else bpy.data.scenes.new("Scene")


def enter(window: Any) -> None:
    if window and (own := scene()) and window.scene != own:
        own[_HOME], window.scene = window.scene.name, own


def show(facts: dict[str, Any] | None, state: str) -> None:
    """`facts` are the desk's. Without any there is only an empty scene, for the state."""
    own = scene()
    if not own or (facts and (own.get(_FILE) != facts["file"] or not own.camera)):
        home = home_scene().name
        windows, strays = _take_down()
        with blocks.marking(_PURPOSE):
            own = _appended(facts["file"]) if facts else bpy.data.scenes.new("Posefall")
        own[_SELF], own[_HOME] = str(own.session_uid), home
        for thing in strays:
            own.collection.objects.link(thing)
        for window in windows:
            window.scene = own
    own[_STATE] = state
    if facts:
        _look(own, facts)


def recognise_loaded() -> None:
    """An autosaved file holds a preview, which has another identity once it is loaded."""
    for one in bpy.data.scenes:
        if _STATE in one and blocks.is_ours(one):
            one[_SELF] = str(one.session_uid)


def remove() -> list[Any]:
    """Returns the windows that showed it. Objects that the user added to it move to the user's scene."""
    home = home_scene()
    windows, strays = _take_down()
    for thing in strays:
        home.collection.objects.link(thing)
    for copy in bpy.data.scenes:
        for key in [key for key in copy.keys() if key.startswith("posefall_")] if _STATE in copy else ():  # noqa: SIM118
            del copy[key]
    return windows


def _take_down() -> tuple[list[Any], list[Any]]:
    windows, strays = [], []
    if own := scene():
        home = home_scene()
        windows = [window for window in bpy.context.window_manager.windows if window.scene == own]
        for window in windows:
            window.scene = home
        strays = [thing for thing in own.objects if not (blocks.is_ours(thing) or len(thing.users_scene) > 1)]
        # `scenes.remove` crashes where the context has no window, as during a Save As.
        bpy.data.batch_remove([own])
    blocks.remove(_PURPOSE)
    return windows, strays


def _appended(file: str) -> Any:
    with bpy.data.libraries.load(file) as (offered, taken):
        taken.scenes = offered.scenes
    (own,) = taken.scenes
    # This first, since it is what lets the objects learn their evaluated poses.
    own.view_layers[0].update()
    own[_FILE], own.use_fake_user = file, False
    # The guides draw it with the others, and its own outline would be a metre long.
    own.camera.data.display_size, own.camera.data.passepartout_alpha = 0.01, 0.85
    return own


def _look(own: Any, facts: dict[str, Any]) -> None:
    camera, settings = own.camera, facts["camera"]
    camera.matrix_world = Matrix(settings["matrix"])
    for target, values in ((camera.data, settings["data"]), (own.render, settings["render"])):
        for name, value in values.items():
            setattr(target, name, value)
    own.view_settings.exposure = facts["exposure"]
    own.frame_set(facts["frame"])
    if facts["backdrop"]:
        backdrops = camera.data.background_images
        if not len(backdrops):
            with blocks.marking(_PURPOSE):
                backdrops.new().image = bpy.data.images.load(facts["backdrop"])
        backdrops[0].image.filepath, backdrops[0].alpha = facts["backdrop"], 1
        camera.data.show_background_images = True
