"""A desk, as the add-on sees it. Nothing here waits for it, and nothing heavy is imported."""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..runner.process import WorkerDied, child_environment
from .launch import command
from .server import FOLDER_VARIABLE, REPLIES


class Desk:
    def __init__(self, blender: str, folder: Path) -> None:
        """`folder` is empty, and the desk's own."""
        self.folder, self._read = folder, 0
        (folder / REPLIES).touch()
        with (folder / "log").open("wb") as log:
            self._process = subprocess.Popen(
                command(blender, "desk"),
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=os.environ | child_environment(folder) | {FOLDER_VARIABLE: str(folder)},
                start_new_session=True,
            )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, do: str, **arguments: Any) -> None:
        assert self._process.stdin
        # If it has died, `news` says so.
        with suppress(OSError):
            self._process.stdin.write(json.dumps({"do": do, **arguments}).encode() + b"\n")
            self._process.stdin.flush()

    def news(self) -> list[dict[str, Any]]:
        """What it has said since the last call. The last word on each request is `done`."""
        code = self._process.poll()
        with (self.folder / REPLIES).open("rb") as file:
            file.seek(self._read)
            whole, newline, _ = file.read().rpartition(b"\n")
        self._read += len(whole + newline)
        news = [json.loads(line) for line in whole.splitlines()]
        if code is not None:
            log = (self.folder / "log").read_text(encoding="utf-8", errors="replace")
            news.append({"error": str(WorkerDied(code, log)), "done": True})
        return news

    def stop(self) -> None:
        """Its workers end as their pipes close."""
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            if self._process.stdin:
                self._process.stdin.close()
