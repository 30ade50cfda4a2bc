"""One piece of work in a process of its own: a render, a dataset, a report."""

import shutil
import time
from collections.abc import Callable
from typing import Any

from posefall.desk.client import Desk


class Job:
    def __init__(self, desk: Desk, on_success: Callable[[dict[str, Any]], None]) -> None:
        self.said: dict[str, Any] = {}
        self._desk: Desk | None = desk
        self._on_success, self._started, self._seconds_each = on_success, 0.0, 0.0

    @property
    def is_running(self) -> bool:
        return self._desk is not None

    @property
    def seconds_left(self) -> float | None:
        done, total = self.said.get("progress", (0, 0))
        return self._seconds_each * (total - done) if self._seconds_each else None

    def listen(self, may_finish: bool) -> bool:
        """Returns whether there was news. Finishing may change Blender's data, which has its times."""
        news = self._desk.news() if self._desk and "done" not in self.said else []
        for message in news:
            self.said |= message
            if "progress" in message:
                done = message["progress"][0]
                self._started = self._started if done else time.monotonic()
                self._seconds_each = (time.monotonic() - self._started) / done if done else 0
        if self._desk and "done" in self.said and may_finish:
            try:
                if "error" not in self.said:
                    self._on_success(self.said)
            finally:
                self.stop()
            return True
        return bool(news)

    def stop(self) -> None:
        if self._desk:
            self._desk.stop()
            shutil.rmtree(self._desk.folder, ignore_errors=True)
        self._desk = None
