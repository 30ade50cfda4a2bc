"""The worker process's main loop."""

import os
import pickle
import queue
import shutil
import sys
import threading
import traceback
from pathlib import Path
from typing import NoReturn

from ..errors import InputError, RunError, writing
from .protocol import GREETING, SCRATCH_VARIABLE, Request, Sign, send

_LIBRARIES = "libx11-6 libxrender1 libxfixes3 libxi6 libxkbcommon0 libsm6 libgl1"


def serve() -> NoReturn:
    # Whatever Blender prints from here on goes to standard error, which is the log.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    replies.write(b"\n" + GREETING)
    replies.flush()
    scratch = Path(os.environ[SCRATCH_VARIABLE])
    requests: queue.Queue[Request] = queue.Queue()
    speaking = threading.Lock()

    def reply(message: object) -> None:
        with speaking:
            try:
                send(replies, message)
            except BrokenPipeError:
                leave()

    def leave() -> NoReturn:
        shutil.rmtree(scratch, ignore_errors=True)
        # Blender's own shutdown is slow and can hang.
        os._exit(0)

    def listen() -> None:
        """The pipe closes when the parent ends, in whatever way, and then so does this process."""
        try:
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        except EOFError:
            pass
        except Exception:
            traceback.print_exc()
        leave()

    try:
        from .studio import Studio
    except ImportError as error:
        remedy = f"On Debian or Ubuntu: apt-get install {_LIBRARIES}" if ".so" in str(error) else "Reinstall Posefall."
        reply(RunError(f"Blender cannot be loaded: {error}. {remedy}"))
        leave()
    threading.Thread(target=listen, daemon=True).start()
    studio = Studio(scratch, on_sign=lambda scene: reply(Sign(scene)))
    while True:
        request = requests.get()
        try:
            with writing("a file"):
                answer = getattr(studio, request.method)(*request.arguments)
            reply(answer)
        except (InputError, RunError) as error:
            reply(error)
        except Exception:
            reply(RunError(f"a worker failed:\n{traceback.format_exc()}"))


if __name__ == "__main__":
    serve()
