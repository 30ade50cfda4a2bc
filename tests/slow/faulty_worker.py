"""A worker that meets with faults. Its argument is a folder of files named FAULT-SCENE; `once` ones go when used."""

import os
import signal
import sys
import time
from pathlib import Path

from posefall.runner import studio, worker

compose_scene, hoard = studio.compose_scene, []


def faulty(recipe, assets, split, number, physics):
    for path in Path(sys.argv[1]).glob(f"*-{number}"):
        if path.read_text() == "once":
            path.unlink()
        match path.name.partition("-")[0]:
            case "crash":
                os.abort()
            case "error":
                raise ZeroDivisionError("as planned")
            case "freeze":
                os.kill(os.getpid(), signal.SIGSTOP)
            case "leak":
                hoard.append(b"x" * 800_000_000)
            case "balloon":
                hoard.append(b"x" * 3_000_000_000)
                time.sleep(600)
    with Path(sys.argv[1], "pids").open("a") as pids:
        print(number, os.getpid(), file=pids)
    return compose_scene(recipe, assets, split, number, physics)


studio.compose_scene = faulty
worker.serve()
