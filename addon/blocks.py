"""The add-on's own data in the user's file: marked as it comes in, so that all of it can be taken out."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy

_MARK = "posefall_owner"
_KINDS = (
    *("scenes", "collections", "objects", "meshes", "materials", "images", "textures", "node_groups", "lights"),
    *("cameras", "worlds", "actions", "libraries"),
)


def _all() -> list[Any]:
    return [block for kind in _KINDS for block in getattr(bpy.data, kind)]


@contextmanager
def marking(purpose: str) -> Iterator[None]:
    """What is linked from a library cannot be marked, and goes with the library."""
    before = {block.session_uid for block in _all()}
    try:
        yield
    finally:
        for block in _all():
            if block.session_uid not in before and not block.library:
                block[_MARK] = f"{purpose} {block.name}"


def is_ours(block: Any, purpose: str = "") -> bool:
    """A copy that the user has made has the mark too, but another name."""
    mark = block.get(_MARK)
    return isinstance(mark, str) and mark.startswith(purpose) and mark.partition(" ")[2] == block.name


def remove(purpose: str = "") -> None:
    """But for what something of the user's has come to use."""
    ours = {block for block in _all() if is_ours(block, purpose)}
    libraries = {block for block in ours if isinstance(block, bpy.types.Library)}
    ours -= libraries
    users = bpy.data.user_map(subset=ours) if ours else {}
    ignored = (bpy.types.WindowManager, bpy.types.Screen, bpy.types.WorkSpace)
    while used := {
        block
        for block in ours
        if any(
            user not in ours and user.library not in libraries and not isinstance(user, ignored)
            for user in users[block]
        )
    }:
        ours -= used
        for block in used:
            del block[_MARK]
    bpy.data.batch_remove(ours)
    for library in libraries:
        bpy.data.libraries.remove(library)
