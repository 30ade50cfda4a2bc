"""The Posefall tab of the 3D view's sidebar."""

import os
import textwrap
from pathlib import Path
from typing import Any

import bpy

from . import controls, pictures, preview
from .operators import dataset_folder
from .session import session
from .settings import PAGES, SEED

_MOST_LINES, _MOST_OBJECTS_LISTED = 14, 12
_PX_PER_LETTER = 6.4


def _paragraph(layout: Any, context: Any, text: str, icon: str = "NONE") -> None:
    """Blender's labels do not wrap."""
    width = int((context.region.width / context.preferences.system.ui_scale - 70) / _PX_PER_LETTER)
    lines = [line for part in text.splitlines() for line in textwrap.wrap(part, max(width, 12))]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES // 2 : -_MOST_LINES // 2] = ["..."]
    column = layout.column(align=True)
    column.scale_y = 0.8
    for number, line in enumerate(lines):
        column.label(text=line, translate=False, icon=icon if number == 0 or icon == "NONE" else "BLANK1")


def _error(layout: Any, context: Any, text: str) -> None:
    folder = f"{Path(session.draft.path).parent}{os.sep}" if session.draft else ""
    box = layout.box()
    box.alert = True
    _paragraph(box, context, text.replace(folder, "") if len(folder) > 1 else text, "ERROR")


def _job(layout: Any, context: Any, name: str, doing: str) -> None:
    if job := session.jobs.get(name):
        if job.is_running and doing:
            layout.label(text=doing, icon="SORTTIME")
        elif "error" in job.said:
            _error(layout, context, job.said["error"])


class _Panel(bpy.types.Panel):
    bl_space_type, bl_region_type, bl_category = "VIEW_3D", "UI", "Posefall"


class Main(_Panel):
    bl_idname, bl_label = "POSEFALL_PT_main", "Recipe"

    def draw(self, context: Any) -> None:
        layout, draft = self.layout, session.draft
        if draft is None:
            layout.operator_menu_enum("posefall.new", "template", text="New from Template", icon="FILE_NEW")
            layout.operator("posefall.open", text="Open...", icon="FILEBROWSER")
            if last := session.last_path:
                button = layout.operator("posefall.open", text=Path(last).name, icon="RECOVER_LAST", translate=False)
                button.filepath = last
            _progress(layout)
            return
        row = layout.row(align=True)
        name = "*" * session.is_modified + Path(draft.path).name
        row.label(text=name, translate=False)
        row.operator("posefall.save", text="", icon="FILE_TICK")
        row.operator("posefall.reload", text="", icon="FILE_REFRESH")
        row.operator("posefall.open", text="", icon="FILEBROWSER")
        row.operator("posefall.clear", text="", icon="X")
        if draft.error:
            _error(layout, context, draft.error)
        if draft.facts is None and session.is_busy:
            layout.label(text=session.status or "Starting", icon="SORTTIME")
            _paragraph(layout, context, "The first time with new models, this takes up to a minute.")


class Preview(_Panel):
    bl_idname, bl_label = "POSEFALL_PT_preview", "Preview"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(session.facts and session.controls)

    def draw_header_preset(self, context: Any) -> None:
        if session.is_busy:
            self.layout.label(text=session.status or "Updating", icon="SORTTIME")
        elif "render" in session.jobs and session.jobs["render"].is_running:
            self.layout.label(text="Rendering", icon="SORTTIME")

    def draw(self, context: Any) -> None:
        assert session.draft
        assert session.facts
        layout, facts, group = self.layout, session.facts, context.window_manager.posefall
        if not preview.is_shown(context):
            layout.operator("posefall.preview", text="Show Preview", icon="HIDE_OFF")
            return
        column = layout.column(align=True)
        if len(facts["counts"]) > 1:
            column.row(align=True).prop(group, "split", expand=True)
        column.prop(group, "number", text=f"Scene, 0 to {facts['counts'][facts['place']['split']] - 1:,}")
        if facts["views"] > 1:
            column.prop(group, "view", text=f"View, 0 to {facts['views'] - 1:,}")
        if len(facts["cameras"]) > 1:
            column.row(align=True).prop(group, "camera", expand=True)
        row = column.row(align=True)
        row.prop(group, "seed" if session.draft.values.get(SEED.key, 0) < 2**31 else "seed_text")
        row.operator("posefall.reroll", text="", icon="FILE_REFRESH")
        if facts["location"]:
            layout.label(text=facts["location"], icon="PINNED", translate=False)

        through_camera = context.space_data.region_3d.view_perspective == "CAMERA"
        column = layout.column(align=True)
        row = column.row(align=True)
        row.operator("view3d.view_camera", text="Camera", icon="VIEW_CAMERA", depress=through_camera)
        drop = row.row(align=True)
        drop.enabled = context.scene.frame_end > 1
        if context.screen.is_animation_playing:
            drop.operator("screen.animation_cancel", text="Stop", icon="PAUSE", depress=True).restore_frame = True
        else:
            drop.operator("screen.animation_play", text="Drop", icon="PLAY")
        column.grid_flow(columns=2, row_major=True, even_columns=True, align=True).prop(group, "guides")
        if through_camera and facts["distorted"]:
            _paragraph(layout, context, "Only a render shows the lens's distortion.", "INFO")

        column = layout.column(align=True)
        row = column.row(align=True)
        row.label(text="Render")
        for engine, title in (("cycles", "Cycles"), ("eevee", "EEVEE")):
            row.operator("posefall.render", text=title).engine = engine
        row, shown = column.row(align=True), pictures.shown_kind()
        for kind, title, _ in pictures.KINDS:
            row.operator("posefall.show_picture", text=title, depress=kind == shown).kind = kind
        _job(layout, context, "render", "")
        layout.operator("posefall.leave", text="Back to My Scene", icon="LOOP_BACK")


class _Page(_Panel):
    """One page of the settings, which its label names."""

    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(session.draft and session.draft.values and session.controls)

    def draw(self, context: Any) -> None:
        column = self.layout.column()
        for setting in PAGES[self.bl_label]:
            controls.draw(column, setting)
            # Again, since the top of the panel may be scrolled out of sight.
            if session.draft and f": {setting.key}: " in session.draft.error:
                _error(column, context, session.draft.error.partition(f": {setting.key}: ")[2])
        self.draw_more(context)

    def draw_more(self, context: Any) -> None:
        pass


class Objects(_Page):
    bl_idname, bl_label = "POSEFALL_PT_objects", "Objects"

    def draw_more(self, context: Any) -> None:
        self.layout.operator("posefall.use_selected", icon="RESTRICT_SELECT_OFF")
        _job(self.layout, context, "take_models", "Copying the objects")
        listed = session.facts["objects"] if session.facts else []
        column = self.layout.box().column(align=True) if listed else self.layout
        for one in listed[:_MOST_OBJECTS_LISTED]:
            column.label(text=f"{one['id']}  {one['name']}", translate=False)
            size = " x ".join(f"{side:.0f}" if side >= 10 else f"{side:.1f}" for side in one["size_mm"])
            faint = column.column()
            faint.active = False
            _paragraph(faint, context, f"{size} mm" + f", {one['symmetry']}" * (one["symmetry"] != "none"), "BLANK1")
        if len(listed) > _MOST_OBJECTS_LISTED:
            column.label(text=f"and {len(listed) - _MOST_OBJECTS_LISTED} more")


class Background(_Page):
    bl_idname, bl_label = "POSEFALL_PT_background", "Background"

    def draw_more(self, context: Any) -> None:
        self.layout.operator("posefall.use_scene", icon="PIVOT_CURSOR")
        _job(self.layout, context, "take_background", "Copying the scene")


class Generate(_Panel):
    bl_idname, bl_label = "POSEFALL_PT_generate", "Generate"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return _Page.poll(context)

    def draw(self, context: Any) -> None:
        assert session.draft
        layout, folder, job = self.layout, dataset_folder(), session.jobs.get("generate")
        layout.prop(context.window_manager.posefall, "out", text="", placeholder=f"datasets/{session.file.path.stem}")
        if session.facts:
            _paragraph(layout, context, session.facts["estimate"])
        if _progress(layout):
            return
        begun, error = (folder / "manifest.json").exists(), job.said.get("error", "") if job else ""
        finished = job is not None and not error
        row = layout.row(align=True)
        row.scale_y = 1.4
        title = "Resume" if begun and not finished else "Generate"
        row.operator("posefall.generate", text=f"Save and {title}" if session.is_modified else title, icon="PLAY")
        if begun:
            row.operator("posefall.generate", text="", icon="TRASH").replace = True
        if error:
            _error(layout, context, error.replace("--replace", "the bin button").replace("--out", "folder"))
        elif finished:
            layout.label(text="Finished", icon="CHECKMARK")
        if begun:
            row = layout.row(align=True)
            row.operator("wm.path_open", text="Folder", icon="FILE_FOLDER").filepath = str(folder)
            row.operator("posefall.report", icon="URL")
            _job(layout, context, "report", "Writing the report")


def _progress(layout: Any) -> bool:
    """Returns whether a dataset is being generated."""
    job = session.jobs.get("generate")
    if not job or not job.is_running:
        return False
    (done, total), left_s = job.said.get("progress", (0, 0)), job.seconds_left
    words = f"{done:,} of {total:,}" if total else "Starting"
    if left_s is not None:
        left = (
            f"{left_s / 3600:.1f} h"
            if left_s > 5400
            else f"{left_s / 60:.0f} min"
            if left_s > 90
            else f"{left_s:.0f} s"
        )
        words += f", {left} left"
    row = layout.row(align=True)
    row.scale_y = 1.4
    row.progress(text=words, factor=done / max(total, 1))
    row.operator("posefall.cancel", text="", icon="CANCEL")
    return True


def _plain_page(title: str) -> type:
    return type(title, (_Page,), {"bl_idname": f"POSEFALL_PT_{title.lower()}", "bl_label": title})


_OWN_PAGES = {page.bl_label: page for page in (Objects, Background)}
CLASSES = (Main, Preview, *(_OWN_PAGES.get(title) or _plain_page(title) for title in PAGES), Generate)
