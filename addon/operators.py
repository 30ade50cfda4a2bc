"""Opening, saving, stepping through and generating a recipe."""

import itertools
import os
import random
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty

from posefall import bundle
from posefall.errors import InputError

from . import pictures, preview
from .action import Action, DiscardingAction, unsettled
from .session import session

_TEMPLATES = [
    (
        path.stem,
        path.stem.replace("_", " ").title().replace("Bop Pbr", "BOP PBR"),
        path.read_text(encoding="utf-8").partition("\n")[0].strip("# "),
    )
    for path in sorted(bundle.RECIPES.glob("*.yaml"), key=lambda path: (path.stem != "quickstart", path.stem))
]


class _ChoosesFile(Action):
    filepath: StringProperty(subtype="FILE_PATH", options={"SKIP_SAVE"})
    filter_glob: StringProperty(default="*.yaml;*.yml", options={"HIDDEN"})

    @classmethod
    def obstacle(cls, context: Any) -> str | None:
        return "Save, reload or clear the open recipe first" if session.is_modified else None

    @property
    def path(self) -> Path:
        return Path(os.path.abspath(bpy.path.abspath(self.filepath)))  # noqa: PTH100


class Open(_ChoosesFile):
    """Open a recipe, and preview its first scene"""

    bl_idname, bl_label = "posefall.open", "Open Recipe"

    def invoke(self, context: Any, _: Any) -> set[str]:
        if self.filepath:
            return self.execute(context)
        self.filepath = session.last_path
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def act(self, context: Any) -> None:
        session.open(self.path)
        session.bring_forward()


class New(_ChoosesFile):
    """Start a recipe from one of those that come with Posefall"""

    bl_idname, bl_label = "posefall.new", "Create Recipe"
    template: EnumProperty(name="Template", items=_TEMPLATES)

    def invoke(self, context: Any, _: Any) -> set[str]:
        near = session.last_path or bpy.data.filepath
        folder = Path(near).parent if near else Path.home()
        paths = (folder / f"{self.template}{f'_{k}' * (k > 1)}.yaml" for k in itertools.count(1))
        self.filepath = str(next(path for path in paths if not path.exists()))
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def act(self, context: Any) -> None:
        path = self.path if self.path.suffix.lower() in (".yaml", ".yml") else Path(f"{self.path}.yaml")
        try:
            with path.open("xb") as file:
                file.write((bundle.RECIPES / f"{self.template}.yaml").read_bytes())
        except OSError as error:
            raise InputError(f"cannot create {path}: {error.strerror}; choose another name") from error
        session.open(path)
        session.bring_forward()


class Drop(bpy.types.FileHandler):
    bl_idname, bl_label = "POSEFALL_FH_recipe", "Posefall Recipe"
    bl_import_operator, bl_file_extensions = Open.bl_idname, ".yaml;.yml"

    @classmethod
    def poll_drop(cls, context: Any) -> bool:
        return context.area is not None and context.area.type == "VIEW_3D"


class Reload(DiscardingAction):
    """Read the recipe and its models from disk again"""

    bl_idname, bl_label = "posefall.reload", "Reload Recipe"

    def act(self, context: Any) -> None:
        session.open(session.file.path)


class Save(Action):
    """Write the edits into the recipe's file. Its comments and order are kept"""

    bl_idname, bl_label = "posefall.save", "Save Recipe"
    overwrite: BoolProperty(options={"HIDDEN", "SKIP_SAVE"})

    @classmethod
    def obstacle(cls, context: Any) -> str | None:
        return "An edit is still under way" if session.has_edits_under_way else super().obstacle(context)

    def invoke(self, context: Any, event: Any) -> set[str]:
        if not session.is_behind_disk:
            return self.execute(context)
        self.overwrite, message = True, "Another program has changed the file. Its changes will be lost."
        return context.window_manager.invoke_confirm(
            self, event, message=message, confirm_text="Overwrite", icon="WARNING"
        )

    def act(self, context: Any) -> None:
        session.save(self.overwrite)
        self.report({"INFO"}, f"Saved {session.file.path.name}")


class Clear(DiscardingAction):
    """Close the recipe, and remove all that Posefall has put into this Blender"""

    bl_idname, bl_label, bl_options = "posefall.clear", "Clear", {"UNDO"}

    def act(self, context: Any) -> None:
        pictures.close_editor()
        session.clear()


class Preview(Action):
    """Show the preview, in a scene of its own"""

    bl_idname, bl_label = "posefall.preview", "Preview"
    split: StringProperty(options={"SKIP_SAVE"})
    number: IntProperty(options={"SKIP_SAVE"})
    view: IntProperty(options={"SKIP_SAVE"})

    def act(self, context: Any) -> None:
        given = [name for name in ("split", "number", "view") if self.properties.is_property_set(name)]
        session.go_to(**{name: getattr(self, name) for name in given})
        session.bring_forward()


class Leave(Action):
    """Go back to your own scene. The preview stays"""

    bl_idname, bl_label = "posefall.leave", "My Scene"

    def act(self, context: Any) -> None:
        context.window.scene = preview.home_scene()


class Reroll(Action):
    """Give the recipe another seed"""

    bl_idname, bl_label = "posefall.reroll", "Re-roll"

    def act(self, context: Any) -> None:
        seed = random.randrange(1, 1_000_000)
        session.edit("seed", str(seed), seed)


def dataset_folder() -> Path:
    recipe = session.file.path
    return recipe.parent / (session.out or Path("datasets", recipe.stem))


class Generate(Action):
    """Save the recipe, and make its dataset in the background. What is finished is kept, so this also resumes"""

    bl_idname, bl_label = "posefall.generate", "Generate"
    replace: BoolProperty(options={"HIDDEN", "SKIP_SAVE"})

    @classmethod
    def obstacle(cls, context: Any) -> str | None:
        running = "generate" in session.jobs and session.jobs["generate"].is_running
        return "A dataset is being generated" if running else unsettled()

    def invoke(self, context: Any, event: Any) -> set[str]:
        if not self.replace:
            return self.execute(context)
        message = f"The dataset in {dataset_folder()} will be deleted."
        return context.window_manager.invoke_confirm(
            self, event, message=message, confirm_text="Replace", icon="WARNING"
        )

    def act(self, context: Any) -> None:
        if session.is_modified or session.is_behind_disk or not session.file.path.exists():
            session.save()
        arguments = {"path": str(session.file.path), "out": str(dataset_folder()), "replace": self.replace}
        session.start_job("generate", lambda _: None, **arguments)


class Cancel(Action):
    """Stop generating. Finished chunks are kept, and Resume goes on from them"""

    bl_idname, bl_label = "posefall.cancel", "Cancel"

    @classmethod
    def obstacle(cls, context: Any) -> str | None:
        return None if "generate" in session.jobs else "No dataset is being generated"

    def act(self, context: Any) -> None:
        session.jobs.pop("generate").stop()


class Report(Action):
    """Write the dataset's page of pictures and statistics, and open it in the browser"""

    bl_idname, bl_label = "posefall.report", "Report"

    def act(self, context: Any) -> None:
        def show(said: dict[str, Any]) -> None:
            if not bpy.app.background:
                bpy.ops.wm.path_open(filepath=said["report"])

        session.start_job("report", show, out=str(dataset_folder()))


CLASSES = (Open, New, Drop, Reload, Save, Clear, Preview, Leave, Reroll, Generate, Cancel, Report)
