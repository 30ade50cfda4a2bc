"""Keeps the session true to undo, and the preview out of the user's file."""

from typing import Any

import bpy

from . import blocks, pictures, preview
from .session import session

# What was taken down for a save.
_windows: list[Any] = []


@bpy.app.handlers.persistent
def _before_undo(*_: Any) -> None:
    session.note_state()


@bpy.app.handlers.persistent
def _after_undo(*_: Any) -> None:
    session.follow_undo()
    if not pictures.image_of("all") and not bpy.app.background:
        bpy.app.timers.register(pictures.close_editor)


@bpy.app.handlers.persistent
def _before_save(*_: Any) -> None:
    if session.draft or preview.scene():
        session.viewports.follow(None, None)
        pictures.close_editor()
        _windows[:] = preview.remove()
        blocks.remove()


@bpy.app.handlers.persistent
def _after_save(*_: Any) -> None:
    if session.draft:
        session.show()
        while _windows:
            preview.enter(_windows.pop())
        session.viewports.follow(preview.scene(), session.draft.facts)


@bpy.app.handlers.persistent
def _before_load(*_: Any) -> None:
    session.viewports.follow(None, None)
    _windows[:] = []


@bpy.app.handlers.persistent
def _after_load(*_: Any) -> None:
    """The recipe stays open, with its edits. An autosaved file has a preview in it, whose textures are gone."""
    preview.recognise_loaded()
    if preview.scene():
        preview.remove()
        blocks.remove()
    if session.draft:
        session.show()


_HANDLERS = {
    "undo_pre": _before_undo,
    "redo_pre": _before_undo,
    "undo_post": _after_undo,
    "redo_post": _after_undo,
    "save_pre": _before_save,
    "save_post": _after_save,
    "save_post_fail": _after_save,
    "load_pre": _before_load,
    "load_post": _after_load,
}


def register() -> None:
    for name, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, name).append(handler)


def unregister() -> None:
    pictures.close_editor()
    for name, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, name).remove(handler)
