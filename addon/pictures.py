"""Rendering the present view, and showing it and its labels in an image editor."""

from typing import Any

import bpy
from bpy.props import EnumProperty

from . import blocks
from .action import Action, unsettled
from .session import push_undo, session
from .viewport import areas

_PURPOSE, _KIND = "picture", "posefall_picture"
KINDS = [
    ("all", "All", "The four side by side"),
    ("color", "Color", "The picture, as the dataset would have it"),
    ("depth", "Depth", "Yellow is near, and grey is no reading"),
    ("masks", "Masks", "Each object's visible pixels"),
    ("viewpoints", "Bins", "Each object's soft viewpoint bins"),
]
# The addresses of the editors that were opened for these pictures.
_opened: set[int] = set()


def image_of(kind: str) -> Any:
    return next((image for image in bpy.data.images if image.get(_KIND) == kind and blocks.is_ours(image)), None)


def shown_kind() -> str | None:
    images = (area.spaces.active.image for _, area in areas("IMAGE_EDITOR"))
    return next((image[_KIND] for image in images if image and _KIND in image), None)


def _take(said: dict[str, Any]) -> None:
    kind = shown_kind() or "all"
    blocks.remove(_PURPOSE)
    with blocks.marking(_PURPOSE):
        for name, file in said["pictures"].items():
            image = bpy.data.images.load(file)
            image.name, image[_KIND] = f"Posefall {name}", name
            image.pack()
    _show(kind)
    push_undo("Posefall Render")


def _show(kind: str) -> None:
    if bpy.app.background:
        return
    editors = [
        area
        for _, area in areas("IMAGE_EDITOR")
        if area.as_pointer() in _opened or (image := area.spaces.active.image) is None or _KIND in image
    ]
    area = editors[0] if editors else _split_off()
    area.spaces.active.image = image_of(kind)

    def fit() -> None:
        """Once the editor has been laid out."""
        for window, own in areas("IMAGE_EDITOR"):
            if own.as_pointer() == address:
                with bpy.context.temp_override(window=window, area=own, region=own.regions[-1]):
                    bpy.ops.image.view_all(fit_view=True)

    address = area.as_pointer()
    bpy.app.timers.register(fit, first_interval=0.1)


def _split_off() -> Any:
    window, view = max(areas("VIEW_3D"), key=lambda pair: pair[1].width * pair[1].height)
    before = {area.as_pointer() for area in window.screen.areas}
    with bpy.context.temp_override(window=window, area=view):
        bpy.ops.screen.area_split(direction="VERTICAL", factor=0.45)
    area = next(area for area in window.screen.areas if area.as_pointer() not in before)
    area.ui_type = "IMAGE_EDITOR"
    _opened.add(area.as_pointer())
    return area


def close_editor() -> None:
    for window, area in list(areas("IMAGE_EDITOR")):
        # Not the one under the pointer, whose key press Blender is still handling.
        if area.as_pointer() in _opened and area != bpy.context.area:
            _opened.remove(area.as_pointer())
            with bpy.context.temp_override(window=window, area=area):
                if bpy.ops.screen.area_close.poll():
                    bpy.ops.screen.area_close()


class Render(Action):
    """Render this view as the dataset would have it, with its depth, masks and soft bins"""

    bl_idname, bl_label = "posefall.render", "Render View"
    engine: EnumProperty(items=[("cycles", "Cycles", ""), ("eevee", "EEVEE", "")])

    @classmethod
    def obstacle(cls, context: Any) -> str | None:
        return unsettled()

    def act(self, context: Any) -> None:
        draft = session.draft
        assert draft
        session.start_job("render", _take, path=draft.path, text=draft.text, place=draft.place, engine=self.engine)


class ShowPicture(Action):
    bl_idname, bl_label = "posefall.show_picture", "Show Picture"
    kind: EnumProperty(items=KINDS)

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        return next(words for name, _, words in KINDS if name == properties.kind)

    @classmethod
    def obstacle(cls, context: Any) -> str | None:
        return None if image_of("all") else "Render a view first"

    def act(self, context: Any) -> None:
        _show(self.kind)


CLASSES = (Render, ShowPicture)
