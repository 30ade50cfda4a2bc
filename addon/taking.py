"""The user's own objects and scene as a recipe's files. Only a copy is worked on, in another process."""

from typing import Any

import bpy

from posefall.errors import InputError

from . import preview
from .action import Action
from .session import session

_SURFACES = ("MESH", "CURVE", "SURFACE", "FONT", "META", "EMPTY")


class _Takes(Action):
    @classmethod
    def obstacle(cls, context: Any) -> str | None:
        if preview.is_shown(context):
            return "Go to your own scene first"
        if context.mode != "OBJECT":
            return "Go to Object Mode first"
        return "An edit is still under way" if session.has_edits_under_way else super().obstacle(context)

    def take(self, context: Any, job: str, **arguments: Any) -> None:
        assert session.draft
        painted = [
            image.name for image in bpy.data.images if image.is_dirty and image.users and image.type != "RENDER_RESULT"
        ]
        if painted:
            raise InputError(f"the picture {painted[0]} has changes that are not saved; save or pack it")
        folder, path = session.new_folder(), session.draft.path
        bpy.data.libraries.write(snapshot := str(folder / "scene.blend"), {context.scene}, path_remap="ABSOLUTE")

        def use(said: dict[str, Any]) -> None:
            if session.draft and session.draft.path == path:
                for key, yaml in said["edits"].items():
                    session.edit(key, yaml, None)
                session.bring_forward(afresh=True)

        arguments |= {"path": path, "text": session.draft.text, "snapshot": snapshot, "scene": context.scene.name}
        session.start_job(job, use, folder, **arguments)


def _roots(context: Any) -> list[str]:
    """A child is a part of its parent."""
    chosen = [thing for thing in context.selected_objects if thing.type in _SURFACES]
    parts = {child for thing in chosen for child in thing.children_recursive}
    return sorted(thing.name for thing in chosen if thing not in parts)


class UseSelected(_Takes):
    """Make each selected object, with its children, one of the recipe's models. Copies are saved beside the recipe"""

    bl_idname, bl_label = "posefall.use_selected", "Use Selected Objects"

    @classmethod
    def obstacle(cls, context: Any) -> str | None:
        chosen = any(thing.type in _SURFACES for thing in context.selected_objects)
        return super().obstacle(context) or (None if chosen else "Select one or more objects")

    def act(self, context: Any) -> None:
        self.take(context, "take_models", names=_roots(context))


class UseScene(_Takes):
    """Make this scene the background, with objects landing at the 3D cursor. A copy is saved beside the recipe"""

    bl_idname, bl_label = "posefall.use_scene", "Use Scene at 3D Cursor"

    def act(self, context: Any) -> None:
        self.take(context, "take_background")


CLASSES = (UseSelected, UseScene)
