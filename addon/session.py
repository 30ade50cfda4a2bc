"""What the panel is working on, and the loop that keeps the preview in step with it.

A control only notes what is wanted. A timer sends that to the desk, and when the answer comes, the recipe's text and
the preview change together, as one step of undo.
"""

import json
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import bpy

from posefall.desk.client import Desk
from posefall.errors import InputError

from . import blocks, preview
from .job import Job
from .recipe_file import RecipeFile
from .settings import KEYS
from .viewport import Viewports, areas

_TICK_S, _TICKS_PER_LOOK_AT_DISK = 0.04, 25
# A slider that is being dragged sends nothing until it has paused for this long.
_PAUSE_S = 0.15


@dataclass
class Draft:
    """All that undo brings back."""

    path: str
    text: str
    # How often another program had changed the file when this text was derived from it.
    revision: int = 0
    place: dict[str, Any] = field(default_factory=lambda: {"split": "train", "number": 0, "view": 0, "camera": 0})
    values: dict[str, Any] = field(default_factory=dict)
    facts: dict[str, Any] | None = None
    error: str = ""


class Session:
    def __init__(self) -> None:
        self.draft: Draft | None = None
        self.controls: dict[str, Any] = {}
        self.on_controls: Callable[[], None] = lambda: None
        self.jobs: dict[str, Job] = {}
        self.status, self.last_path, self.out = "", "", ""
        self.viewports = Viewports()
        self._files: dict[str, RecipeFile] = {}
        self._folder: tempfile.TemporaryDirectory | None = None
        self._desk: Desk | None = None
        # Edits as YAML by key: those not yet sent, and those of the request that the desk is working on.
        self._edits: dict[str, str] = {}
        self._sent: dict[str, str] = {}
        self._answer: dict[str, Any] | None = None
        self._is_wanted = self._is_stale = self._afresh = self._forward = False
        self._due, self._ticks = 0.0, 0
        self._committed: str | None = None
        # Blender knows a timer by identity, and a bound method is a new object each time.
        self._timer = self._tick

    @property
    def file(self) -> RecipeFile:
        assert self.draft
        return self._files[self.draft.path]

    @property
    def facts(self) -> dict[str, Any] | None:
        """What the desk said of the preview that is shown."""
        return self.draft.facts if self.draft else None

    @property
    def is_busy(self) -> bool:
        return self._is_wanted or self._answer is not None

    @property
    def has_edits_under_way(self) -> bool:
        return bool(self._edits or self._sent)

    @property
    def is_modified(self) -> bool:
        return self.draft is not None and (self.has_edits_under_way or self.draft.text != self.file.text)

    @property
    def is_behind_disk(self) -> bool:
        """Also after an undo has gone back to before a change that the panel had followed."""
        return self.draft is not None and (self.draft.revision != self.file.revision or self.file.changed_on_disk)

    def open(self, path: Path) -> None:
        """Opening the same file again reads it and its models afresh, and stays in the same scene."""
        file = RecipeFile.read(path)
        if known := self._files.get(str(path)):
            file.revision = known.revision + (known.text != file.text)
        self._files[str(path)] = file
        if self.draft and self.draft.path == str(path):
            self.draft.text, self.draft.revision = file.text, file.revision
        else:
            self.draft, self.out = Draft(str(path), file.text, file.revision), ""
            self.jobs = {name: job for name, job in self.jobs.items() if job.is_running}
        self._abandon()
        self.last_path, self._afresh = str(path), True
        self.refresh()

    def save(self, overwrite: bool = False) -> None:
        assert self.draft
        if self.is_behind_disk and not overwrite:
            raise InputError(f"{self.file.path.name} was changed by another program; reload it, or save over that")
        self.file.write(self.draft.text)
        self.draft.revision = self.file.revision

    def edit(self, key: str, yaml: str, value: Any) -> None:
        """`value` is what the control shows until the desk has spoken."""
        assert self.draft
        self._edits.pop(key, None)
        self._edits[key], self.draft.values[key] = yaml, value
        self.refresh(_PAUSE_S)

    def go_to(self, **place: Any) -> None:
        assert self.draft
        self.draft.place = self.draft.place | place
        self.refresh()

    def refresh(self, pause_s: float = 0) -> None:
        self._is_wanted, self._due = True, time.monotonic() + pause_s
        self.keep_ticking()

    def bring_forward(self, afresh: bool = False) -> None:
        """The window changes to the preview, when that is ready. `afresh` reads the recipe's files again."""
        self._forward, self._afresh = True, self._afresh or afresh
        self.refresh()

    def new_folder(self) -> Path:
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="posefall-", ignore_cleanup_errors=True)
        return Path(tempfile.mkdtemp(dir=self._folder.name))

    def start_job(
        self, name: str, on_success: Callable[[dict[str, Any]], None], folder: Path | None = None, **arguments: Any
    ) -> None:
        if earlier := self.jobs.get(name):
            earlier.stop()
        desk = Desk(bpy.app.binary_path, folder or self.new_folder())
        desk.ask(name, **arguments)
        self.jobs[name] = Job(desk, on_success)
        self.keep_ticking()

    def wait(self, for_datasets: bool = True) -> None:
        """For scripts, under which no timer runs."""
        while self.is_busy or any(
            job.is_running and (for_datasets or name != "generate") for name, job in self.jobs.items()
        ):
            self._tick()
            time.sleep(_TICK_S / 4)

    def note_state(self) -> None:
        """Before an undo. The user may have deleted the preview, and that is not to close the recipe."""
        self._committed = preview.stored_state()

    def follow_undo(self) -> None:
        """Unless that undo concerned only the user's own work."""
        if (stored := preview.stored_state()) != self._committed:
            self._abandon()
            self._committed, self.draft = stored, Draft(**json.loads(stored)) if stored else None
            self.keep_ticking()

    def show(self) -> None:
        """Puts the draft into Blender's data."""
        assert self.draft
        self._committed = json.dumps(asdict(self.draft))
        preview.show(self.draft.facts, self._committed)

    def clear(self) -> None:
        """A dataset that is being generated goes on."""
        self._abandon()
        for name in [name for name in self.jobs if name != "generate"]:
            self.jobs.pop(name).stop()
        if self._desk:
            self._desk.stop()
        self.draft, self._desk, self._answer, self._committed = None, None, None, None
        self.viewports.follow(None, None)
        self.viewports = Viewports()
        preview.remove()
        blocks.remove()
        if self.controls:
            bpy.context.window_manager.property_unset("posefall")

    def end(self) -> None:
        self.clear()
        for job in self.jobs.values():
            job.stop()
        if bpy.app.timers.is_registered(self._timer):
            bpy.app.timers.unregister(self._timer)
        if self._folder:
            self._folder.cleanup()
        self.jobs, self.controls, self._folder, self._files = {}, {}, None, {}

    def keep_ticking(self) -> None:
        if not bpy.app.timers.is_registered(self._timer):
            bpy.app.timers.register(self._timer, persistent=True)

    def _abandon(self) -> None:
        self._edits, self._sent, self._is_wanted, self._forward = {}, {}, False, False
        self._is_stale = self._answer is not None

    def _tick(self) -> float | None:
        may_change = _may_change_data()
        news = [job.listen(may_change) for job in list(self.jobs.values())]
        news.append(self._listen(may_change))
        self._ticks += 1
        if self.draft and not self.is_busy and not self._ticks % _TICKS_PER_LOOK_AT_DISK:
            self._follow_disk()
        if self._is_wanted and self._answer is None and time.monotonic() >= self._due:
            self._ask()
            news.append(True)
        self.viewports.follow(preview.scene(), self.facts)
        for _, area in areas("VIEW_3D") if any(news) else ():
            area.tag_redraw()
        return _TICK_S if self.draft or self.is_busy or any(job.is_running for job in self.jobs.values()) else None

    def _follow_disk(self) -> None:
        if not self.is_modified and self.file.changed_on_disk:
            try:
                self.open(self.file.path)
            except InputError:
                return  # perhaps half written; Reload says what is wrong

    def _ask(self) -> None:
        assert self.draft
        if not (self._desk and self._desk.is_alive):
            self._desk, self.status = Desk(bpy.app.binary_path, self.new_folder()), "Starting"
        draft, self._sent, self._edits = self.draft, self._edits, {}
        self._desk.ask(
            "plan",
            path=draft.path,
            text=draft.text,
            edits=self._sent,
            keys=KEYS,
            place=draft.place,
            afresh=self._afresh,
        )
        self._answer, self._is_wanted, self._is_stale, self._afresh = {}, False, False, False

    def _listen(self, may_change: bool) -> bool:
        if self._answer is None or self._desk is None:
            return False
        news = self._desk.news() if "done" not in self._answer else []
        for message in news:
            self._answer |= message
            self._take(message)
        if "done" not in self._answer or not may_change:
            return bool(news)
        answer, self._answer, self._sent, self.status = self._answer, None, {}, ""
        if self.draft and not self._is_stale:
            self._commit(self.draft, answer)
        return True

    def _take(self, message: dict[str, Any]) -> None:
        self.status = message.get("status", self.status)
        if "controls" in message and not self.controls:
            self.controls = message["controls"]
            self.on_controls()
        if self.draft and not self._is_stale:
            if "text" in message:
                self.draft.text, self._sent = message["text"], {}
            if "values" in message:
                self.draft.values = message["values"] | {key: self.draft.values[key] for key in self._edits}

    def _commit(self, draft: Draft, answer: dict[str, Any]) -> None:
        draft.error, draft.facts = answer.get("error", ""), answer.get("preview", draft.facts)
        if "preview" in answer and not self._is_wanted:
            draft.place = answer["preview"]["place"]
        earlier = self._committed
        self.show()
        if self._forward and "preview" in answer:
            preview.enter(bpy.context.window or next(iter(bpy.context.window_manager.windows), None))
            self._forward = False
        if self._committed != earlier:
            push_undo("Posefall Preview")


def push_undo(message: str) -> None:
    """Blender's undo takes data that changed without a step of its own for unchanged, and may then crash."""
    for window in bpy.context.window_manager.windows[:1]:
        with bpy.context.temp_override(window=window):
            bpy.ops.ed.undo_push(message=message)


def _may_change_data() -> bool:
    """Not in the midst of the user's own move or render, nor in a mode that has an undo of its own."""
    windows = bpy.context.window_manager.windows
    moving = any("UNDO" in operator.bl_options for window in windows for operator in window.modal_operators if operator)
    editing = any(getattr(window.view_layer.objects.active, "mode", "OBJECT") != "OBJECT" for window in windows)
    return not (moving or editing or bpy.app.is_job_running("RENDER"))


session = Session()
