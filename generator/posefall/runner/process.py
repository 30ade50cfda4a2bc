"""A worker, as its parent sees it."""

import importlib.util
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from ..errors import RunError
from .protocol import FRAME_DONE, GREETING, SCRATCH_VARIABLE, Request, send

_LOG_LINES_SHOWN = 6


class WorkerDied(RunError):
    def __init__(self, code: int, log: str) -> None:
        lines = [f"  {line}" for line in log.splitlines() if line.strip()]
        self.last_words = "\n".join(lines[-_LOG_LINES_SHOWN:])
        super().__init__(f"Blender stopped with code {code}. Its last words:\n{self.last_words}")


def wheel_command() -> list[str]:
    """Starts a worker on the bpy wheel of this Python."""
    if importlib.util.find_spec("bpy") is None:
        raise RunError(
            f"rendering needs the bpy package, which Python {sys.version_info.major}.{sys.version_info.minor} "
            "here lacks. Install Posefall under Python 3.11 or 3.13, the two for which Blender publishes it."
        )
    # -P keeps the working directory, which may hold anything, off the import path.
    return [sys.executable, "-P", "-m", f"{__package__}.worker"]


def child_environment(scratch: Path) -> dict[str, str]:
    return {
        SCRATCH_VARIABLE: str(scratch),
        "TMPDIR": str(scratch),
        # The user's extensions would bring their own versions of our packages.
        "BLENDER_USER_RESOURCES": str(scratch),
        # Frames finish in threads already; BLAS's own would only spin beside Cycles.
        "OPENBLAS_NUM_THREADS": "1",
        # Otherwise each thread keeps a heap of its own, as large as the most that it ever held.
        "MALLOC_ARENA_MAX": "2",
    }


class Worker:
    """Starts at once, so that Blender loads while the parent does something else."""

    def __init__(self, command: Sequence[str] | None = None) -> None:
        command = command or wheel_command()
        self._scratch = Path(tempfile.mkdtemp(prefix="posefall-"))
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._greeted = False
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | child_environment(self._scratch),
            start_new_session=True,
        )

    def call(self, method: str, *arguments: Any, on_frame: Callable[[], None] = lambda: None) -> Any:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests
        assert replies
        # A worker that cannot start may have said why before it closed the pipe.
        with suppress(BrokenPipeError):
            send(requests, Request(method, arguments))
        if not self._greeted:
            self._greeted = GREETING in iter(replies.readline, b"")
        try:
            while (reply := pickle.load(replies)) == FRAME_DONE:
                on_frame()
        except (EOFError, pickle.UnpicklingError):
            raise WorkerDied(self._process.wait(), self.log()) from None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def log(self) -> str:
        """All that Blender has printed. Stop the worker first."""
        self._log.seek(0)
        return self._log.read().decode(errors="replace")

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        for file in (self._process.stdin, self._process.stdout, self._log):
            with suppress(BrokenPipeError):
                if file:
                    file.close()
        shutil.rmtree(self._scratch, ignore_errors=True)
