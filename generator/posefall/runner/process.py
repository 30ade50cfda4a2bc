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

import psutil

from ..errors import RunError
from .protocol import GREETING, SCRATCH_VARIABLE, Request, Sign, send

_LOG_LINES_SHOWN = 6


class WorkerDied(RunError):
    def __init__(self, code: int, log: str) -> None:
        lines = [f"  {line}" for line in log.splitlines() if line.strip()]
        self.last_words = "\n".join(lines[-_LOG_LINES_SHOWN:])
        self.was_killed = code == -9
        words = f" Its last words:\n{self.last_words}" if lines else ""
        super().__init__(f"Blender stopped with code {code}.{words}")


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
        (log_path := self._scratch / "worker.log").touch()
        self._log = log_path.open("rb")
        self._greeted = False
        with log_path.open("ab") as log:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | child_environment(self._scratch),
                start_new_session=True,
            )
        self.pid = self._process.pid

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def call(self, method: str, *arguments: Any, on_sign: Callable[[int | None], None] = lambda scene: None) -> Any:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests
        assert replies
        # A worker that cannot start may have said why before it closed the pipe.
        with suppress(BrokenPipeError):
            send(requests, Request(method, arguments))
        if not self._greeted:
            self._greeted = GREETING in iter(replies.readline, b"")
        try:
            while isinstance(reply := pickle.load(replies), Sign):
                on_sign(reply.scene)
        except (EOFError, pickle.UnpicklingError):
            code, place = self._process.wait(), self._log.tell()
            words = self.new_words()
            self._log.seek(place)
            raise WorkerDied(code, words) from None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def new_words(self) -> str:
        """What Blender has printed since this was last asked."""
        return self._log.read().decode(errors="replace")

    def stop(self) -> None:
        # A Blender executable may be the child of a launcher.
        with suppress(psutil.Error):
            for child in psutil.Process(self.pid).children(recursive=True) if self.is_alive else ():
                child.kill()
        self._process.kill()
        self._process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.stop()
        for file in (self._process.stdin, self._process.stdout, self._log):
            with suppress(BrokenPipeError):
                if file:
                    file.close()
        shutil.rmtree(self._scratch, ignore_errors=True)
