"""A desk's main loop. Requests are lines of JSON on standard input, and replies are lines of JSON in a file.

The add-on can poll a file on every platform without a thread, which Blender does not support.
"""

import json
import os
import queue
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from ..errors import InputError, RunError

FOLDER_VARIABLE, REPLIES = "POSEFALL_DESK", "replies.jsonl"


@dataclass(frozen=True)
class Office:
    """What every request has to work with."""

    folder: Path  # its own, which the add-on deletes
    worker_command: Sequence[str]
    tell: Callable[..., None]  # sends its keywords to the add-on at once


def serve(worker_command: Sequence[str]) -> NoReturn:
    folder = Path(os.environ[FOLDER_VARIABLE])
    requests: queue.Queue[dict[str, Any]] = queue.Queue()
    speaking = threading.Lock()

    def tell(**news: Any) -> None:
        with speaking, (folder / REPLIES).open("a", encoding="utf-8") as file:
            file.write(
                json.dumps(news, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))
                + "\n"
            )

    def listen() -> None:
        """The pipe closes when the user's Blender ends, in whatever way, and then so does this process."""
        for line in sys.stdin.buffer:
            requests.put(json.loads(line))
        os._exit(0)

    from . import jobs
    from .planner import Planner

    threading.Thread(target=listen, daemon=True).start()
    office = Office(folder, worker_command, tell)
    planner = Planner(office)
    while True:
        request = requests.get()
        try:
            if (name := request.pop("do")) == "plan":
                planner.plan(**request)
            else:
                getattr(jobs, name)(office, **request)
        except (InputError, RunError) as error:
            tell(error=str(error))
        except OSError as error:
            tell(error=f"cannot write {error.filename or 'a file'}: {error.strerror or error}")
        except Exception:
            tell(error=f"Posefall failed:\n{traceback.format_exc()}")
        tell(done=True)
