"""The Posefall panel. It edits and shows; recipes, physics and rendering are the generator's, in other processes."""

import bpy

from . import controls, handlers, operators, overlay, panels, pictures, taking
from .session import session

_CLASSES = (*operators.CLASSES, *taking.CLASSES, *pictures.CLASSES, *panels.CLASSES)


def register() -> None:
    for kind in _CLASSES:
        bpy.utils.register_class(kind)
    handlers.register()
    overlay.register()


def unregister() -> None:
    overlay.unregister()
    handlers.unregister()
    session.end()
    controls.unregister()
    for kind in reversed(_CLASSES):
        bpy.utils.unregister_class(kind)
