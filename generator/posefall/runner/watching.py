"""Stops a worker that hangs or outgrows its memory."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from ..errors import InputError
from .process import Worker

PATIENCE_VARIABLE = "POSEFALL_PATIENCE"
_PATIENCE_S, _LOOK_EVERY_S = 120, 0.5
# One that computes and says nothing gets this many times the patience, or as many times its longest silence so far.
_BUSY_FACTOR = 15


def patience_s() -> float:
    """How long a worker may neither compute nor say anything."""
    written = os.environ.get(PATIENCE_VARIABLE) or str(_PATIENCE_S)
    if not written.replace(".", "", 1).isdecimal() or not float(written):
        raise InputError(f"{PATIENCE_VARIABLE} is a number of seconds, and not {written!r}")
    return float(written)


def usage(worker: Worker) -> tuple[float, int]:
    """Processor seconds and resident bytes. A Blender executable may be the child of a launcher."""
    seconds, size = 0.0, 0
    with suppress(psutil.Error):
        for process in (own := psutil.Process(worker.pid), *own.children(recursive=True)):
            seconds, size = seconds + sum(process.cpu_times()[:2]), size + process.memory_info().rss
    return seconds, size


class Watch:
    """It counts its own looks and not the clock's time, so that a run which was suspended is not taken for hung."""

    def __init__(self) -> None:
        self.complaint: str | None = None
        self.found_too_large = False
        self._silent_s = self._longest_silence_s = 0.0

    def hear(self) -> None:
        self._longest_silence_s, self._silent_s = max(self._longest_silence_s, self._silent_s), 0

    @contextmanager
    def over(self, worker: Worker, most_bytes: float, leniency: float) -> Iterator[None]:
        self.complaint, self.found_too_large, self._silent_s = None, False, 0
        arguments = (worker, most_bytes, patience_s() * leniency, done := threading.Event())
        (thread := threading.Thread(target=self._keep, args=arguments, daemon=True)).start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def _keep(self, worker: Worker, most_bytes: float, patience: float, done: threading.Event) -> None:
        idle_s, busy_until = 0.0, 0.0
        while not self.complaint and not done.wait(_LOOK_EVERY_S):
            seconds, size = usage(worker)
            self._silent_s += _LOOK_EVERY_S
            # Waiting threads use a little time too.
            idle_s, busy_until = (
                (0, seconds) if seconds > busy_until + 0.01 * patience else (idle_s + _LOOK_EVERY_S, busy_until)
            )
            if size > most_bytes:
                self.complaint, self.found_too_large = f"it grew to {size / 1e9:.1f} GB", True
            elif min(idle_s, self._silent_s) > patience:
                self.complaint = f"it did nothing for {idle_s:.0f} s"
            elif self._silent_s > _BUSY_FACTOR * max(patience, self._longest_silence_s):
                self.complaint = f"it finished no frame in {self._silent_s:.0f} s"
        if self.complaint:
            worker.stop()
