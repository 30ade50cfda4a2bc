"""The add-on's own data in the user's file: marked as it comes in, so that all of it can be taken out."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy

_MARK = "posefall_owner"
# Each comes before what it may use.
_KINDS = (
    *("scenes", "collections", "objects", "meshes", "lights", "cameras", "worlds", "materials", "node_groups"),
    *("textures", "images", "actions", "libraries"),
)
_INTERFACE = (bpy.types.WindowManager, bpy.types.Screen, bpy.types.WorkSpace)
_DEEPEST_NESTING = 20


def _all() -> list[Any]:
    return [block for kind in _KINDS for block in getattr(bpy.data, kind)]


@contextmanager
def marking(purpose: str) -> Iterator[None]:
    """Nothing stays linked, since undo does not cope with libraries that come and go."""
    before = {block.session_uid for block in _all()}

    def new() -> list[Any]:
        return [block for block in _all() if block.session_uid not in before]

    try:
        yield
    finally:
        for _ in range(_DEEPEST_NESTING):
            for block in (linked := [block for block in new() if block.library and block.users]):
                block.make_local()
            if not linked:
                break
        for library in [block for block in new() if isinstance(block, bpy.types.Library)]:
            bpy.data.libraries.remove(library)
        for block in new():
            block[_MARK] = f"{purpose} {block.name}"


def is_ours(block: Any, purpose: str = "") -> bool:
    """A copy that the user has made has the mark too, but another name."""
    mark = block.get(_MARK)
    return isinstance(mark, str) and mark.startswith(purpose) and mark.partition(" ")[2] == block.name


def remove(purpose: str = "") -> None:
    """But for what something of the user's has come to use."""
    ours = {block for block in _all() if is_ours(block, purpose)}
    users = bpy.data.user_map(subset=ours) if ours else {}
    while used := {block for block in ours if any(not isinstance(user, _INTERFACE) for user in users[block] - ours)}:
        ours -= used
        for block in used:
            del block[_MARK]
    bpy.data.batch_remove(ours)
